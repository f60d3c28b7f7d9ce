"""The failure report, and its Markdown."""

from collections import Counter

import pytest
from support.folder import Folder

from memkb.lesson.model import Lesson
from memkb.reports import failures, failures_text
from memkb.review.counts import Figures

TODAY = "2026-08-22"
TEAM = dict.fromkeys(("lessons", "people", "failures", "recurred", "stopped", "repaired"), 0)


def row(name, seen=2, status="approved", days=(), **fields):
    lesson = Lesson(name, name.title(), tip="Do this.", **fields)
    return failures.ReportRow(lesson, status, Figures(seen, days=Counter(days)))


def test_only_live_lessons_count_and_only_repeated_ones_are_patterns():
    rows = [
        row("once", seen=1, category="build"),
        row("twice", category="data"),
        row("often", seen=5, status="proposed", category="data"),
        row("gone", seen=9, status="rejected", category="build"),
    ]
    report = failures.report(rows, "", TODAY)
    assert [each["id"] for each in report["patterns"]] == ["often", "twice"]
    assert [each["since"] is None for each in report["patterns"]] == [True, False]
    assert (report["top_category"], report["categories"]) == ("data", {"data": 7, "build": 1})
    assert (report["totals"]["failures"], report["totals"]["rejected"]) == (8, 1)


def test_the_last_seven_days_include_today():
    days = ["2026-08-15", "2026-08-16", TODAY, "2026-08-23"]
    [recent] = failures.report([row("a", days=days)], "", TODAY)["last_7_days"]
    assert recent["times"] == 2


@pytest.mark.parametrize(
    ("fields", "fix"),
    [
        ({}, "Say in AGENTS.md: Do this."),
        ({"prevention": "Pin it."}, "Pin it."),
        ({"change": {"kind": "first"}}, "Make this part of the project's set-up script"),
        ({"trigger": {"program": "rg", "missing": True}}, "Install rg in the development"),
        ({"failed": "make al"}, "Correct AGENTS.md:3, which teaches the failing command."),
    ],
)
def test_the_systemic_fix(tmp_path, fields, fix):
    Folder(tmp_path).write("AGENTS.md", "# Rules\n\nRun `make al` first.\n")
    [pattern] = failures.report([row("a", **fields)], str(tmp_path), TODAY)["patterns"]
    assert pattern["systemic_fix"].startswith(fix)


def test_the_markdown_groups_failures_by_category():
    rows = [row("seed", category="data", cause="No schema."), row("flag", error="bad flag")]
    text = failures_text.as_markdown(
        failures.report(rows, "", TODAY) | {"team": TEAM | {"recurring": []}}
    )
    assert "### Data\n\n#### Seed" in text and "- Cause: No schema." in text
    assert "### Other\n\n#### Flag" in text and "- Error: `bad flag`" in text
    assert text.endswith("## The last seven days\n\nNo failures.\n")
