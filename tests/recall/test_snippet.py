"""The line that a search shows, and its highlights."""

import pytest

from memkb.index import analyzer
from memkb.lesson.model import Lesson
from memkb.recall import snippet


@pytest.mark.parametrize(
    ("line", "query", "wanted"),
    [
        ("Pass --no-cache when building", "cache build", ["--no-cache", "building"]),
        ("Im Café bleiben", "cafe", ["Café"]),
        ("构建时数据库连接超时", "连接", ["连接"]),
    ],
)
def test_the_terms_of_a_query_are_highlighted(line, query, wanted):
    spans = snippet.highlights(line, set(analyzer.terms(query)))
    assert [line[start:end] for start, end in spans] == wanted


def test_the_line_with_most_terms_is_cut_around_the_first():
    line = "word " * 50 + "helm rollback " + "word " * 50
    text = f"# helm rollback\nhelm\n{line}\n\n## Source\nhelm rollback webhook"
    shown = snippet.of(Lesson("x", "X", text), {"helm", "rollback", "webhook"})
    assert shown.startswith("…word") and shown.endswith("…") and "helm rollback" in shown
    assert len(shown) == 162
