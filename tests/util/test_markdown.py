"""Front matter and Markdown, read as typed and written the same every time."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.samples import HAND

from memkb.errors import FormatError, TooDeepError
from memkb.lesson import formats
from memkb.util import markdown
from memkb.util.encoding import decode
from memkb.util.text import visible


@pytest.mark.parametrize(
    "data",
    [
        HAND.encode(),
        HAND.replace("\n", "\r\n").encode("utf-8-sig"),
        HAND.encode("utf-16"),
        b"\n\n" + HAND.encode(),
    ],
)
def test_a_hand_written_lesson_reads_as_typed(data):
    lesson = formats.parse_lesson(decode(data), "lessons/ops/mine.md")
    assert (lesson.id, lesson.title, lesson.tags, lesson.created) == (
        "mine",
        "fix #12",
        ["no", "1.10"],
        "2026-08-22",
    )
    assert (lesson.platform, lesson.error, lesson.scope) == (["macos"], "boom", "global")


TEXT = (
    st.one_of(
        st.text(min_size=1, max_size=40),
        st.sampled_from(
            ["`make` failed", "error: see #12", "no", "2026-01-02", "a\n---\nb", "```\n## Worked"]
        ),
    )
    .map(visible)
    .filter(str.strip)
)


@given(TEXT, TEXT)
def test_any_text_survives_the_round_trip(title, error):
    title = " ".join(title.split())
    text = markdown.compose(
        {"title": title, "mine": {"a": [title]}},
        f"## Error\n\n{markdown.fenced(error)}\n\n## Ours\n\nKept.",
    )
    lesson = formats.parse_lesson(markdown.with_keys(text, seen=4), "lessons/x.md")
    assert (lesson.title, lesson.error, lesson.seen) == (title, error, 4)
    assert markdown.with_keys(lesson.text, seen="") == text


@pytest.mark.parametrize(
    ("text", "meta", "body"),
    [
        ("---\nAvoid-When: no\n---\n\n    code\n---\n", {"avoid_when": "no"}, "\n    code\n---\n"),
        ("\n--- \ncontent: 1.10\n...", {"content": "1.10"}, ""),
        ("---\n---\nText", {}, "Text"),
        ("---\nA rule", {}, "---\nA rule"),
        ("Text\n---\na: b\n---\n", {}, "Text\n---\na: b\n---\n"),
    ],
)
def test_front_matter_is_split_from_an_untouched_body(text, meta, body):
    assert markdown.parse(text) == (meta, body)


@pytest.mark.parametrize(
    ("text", "message", "line"),
    [
        ("---\ntitle: A\n\nText", "never ends", 1),
        ("---\n- a\n---\n", "no list of `key: value`", 2),
        ("---\na: b\nc: d: e\n---\n", "YAML is invalid", 3),
    ],
)
def test_bad_front_matter_is_named_with_its_line(text, message, line):
    with pytest.raises(FormatError, match=message) as caught:
        markdown.parse(text)
    assert caught.value.line == line


def test_too_deep_nesting_has_a_class_of_its_own():
    assert markdown.load_yaml("[" * 200 + "]" * 200)
    with pytest.raises(TooDeepError):
        markdown.load_yaml("[" * 201 + "]" * 201)


def test_the_bytes_of_a_written_file():
    meta = {"title": "no", "tags": ["é"], "empty": [], "content": "2026-01-02"}
    expected = "---\ntitle: 'no'\ntags: [é]\ncontent: 2026-01-02\n---\n\nText\n"
    assert markdown.compose(meta, "\nText\n\n") == expected
    assert markdown.compose({}, "") == "---\n---\n\n\n"


def test_setting_keys_leaves_the_rest_as_typed():
    text = "---\nAvoid-When:\n  - a\n# Mine\nseen: 2\n---\nText"
    changed = markdown.with_keys(text, avoid_when=["b"], seen=0, version=2)
    assert changed == "---\navoid_when: [b]\n# Mine\nversion: 2\n---\nText"


def test_blocks_know_their_lines():
    found = markdown.blocks("## A\n\n```\n# no heading\n```\n> # quoted\n")
    assert [(each.kind, each.line, each.end) for each in found] == [
        ("heading", 0, 1),
        ("code", 2, 5),
    ]


def test_code_with_backticks_stays_one_piece():
    pieces = markdown.code_and_text(f"Run {markdown.code('echo `id`')}.")
    assert pieces == [("Run ", False), ("echo `id`", True), (".", False)]
