"""The body of a request."""

import re

from support import transcripts as t

from memkb.lesson.model import Lesson
from memkb.review.summary import Case, as_markdown

LESSON = Lesson("a", "Title", cause="It is old.", tip="Use `b`.", scope="repo")


def facts_of(body):
    """Those of a body's last lesson, by name."""
    return dict(re.findall(r"(?m)^- ([\w ]+): (.*)", body.split("#### ")[-1]))


def test_the_body_has_all_that_a_reviewer_needs_and_mentions_nobody(team):
    author = team.author
    pods, _ = author.propose(*t.PODS, *t.SUDO)
    author.edit(pods, "title: kubectl", "title: Ask @ops | kubectl")
    request = author.publish()
    facts = facts_of(request["body"])
    assert facts["Failed"] == "`kubectl get pods --all`"
    assert facts["Error"] == "`error: unknown flag: --all`"
    assert facts["Worked"] == "`kubectl get pods --all-namespaces`"
    assert facts["Guard"] == (
        "stops `kubectl get` with `--all`; would have stopped 1 failure and blocked 0 good calls"
    )
    assert facts["Cause"]
    assert "--all-namespaces" in facts["Fix"]
    assert facts["Risk"] == "none found"
    assert "- Risk: **raises privileges**" in request["body"]
    assert "@ops" not in request["body"]
    assert "\\| kubectl" in request["body"]

    paths = [each["path"] for each in request["files"]]
    marks = author.git("check-attr", "linguist-generated", "--", *paths).splitlines()
    folded = {line.split("/")[1] for line in marks if line.endswith(("set", "true"))}
    assert folded == {"evidence", "team"}


def test_the_lines_of_a_command_stay_lines():
    lesson = LESSON._replace(worked="pip install pyyaml\npython3 tools/lint.py")
    facts = facts_of(as_markdown([Case(lesson, "new", 1)]))
    assert facts["Worked"] == "`pip install pyyaml`<br>`python3 tools/lint.py`"


def test_a_revision_shows_what_it_replaces_and_nothing_that_stays():
    was = LESSON._replace(tip="Use `a`.", trigger={"program": "ls"})
    facts = facts_of(as_markdown([Case(LESSON, "revise", 1, was=was)]))
    earlier = {name: text for name, text in facts.items() if name.endswith("before")}
    assert earlier == {"Fix before": "Use `a`.", "Guard before": "stops `ls`"}
    assert "Failed" not in facts


def test_quotes_are_shortened_before_a_lesson_is_left_out():
    cases = [Case(LESSON._replace(cause="word " * 100), "new", 1, links=["a.md"])] * 10
    whole = as_markdown(cases)
    assert "[lesson](a.md)" in whole

    shortened = as_markdown(cases, len(whole) - 1)
    assert shortened.count("#### ") == 10
    assert "[lesson]" not in shortened

    cut = as_markdown(cases, 1000)
    shown = cut.count("#### ")
    assert 0 < shown < 10
    assert f"{10 - shown} more do not fit" in cut
