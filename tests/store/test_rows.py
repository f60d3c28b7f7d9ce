"""What is worked out of a lesson for the table."""

import json

import pytest

from memkb.lesson.model import Lesson
from memkb.store import rows

ALL = {"program": "kubectl", "has": ["--all"]}


@pytest.mark.parametrize(
    ("tip", "trigger", "change"),
    [
        ("Use `-A` instead of `--all`.", ALL, {"kind": "replace", "old": "--all", "new": "-A"}),
        ("Use `-A` instead of `--every`.", ALL, None),
        ("Leave out `--all`.", ALL, {"kind": "drop", "old": "--all"}),
        ("Leave out `--every`.", ALL, None),
        ("First run `make`.", ALL, {"kind": "first", "new": "make"}),
        (
            "Use `py3 -V`.",
            {"program": "py", "missing": True},
            {"kind": "replace", "old": "py", "new": "py3"},
        ),
        ("Use `py3 -V`.", {"program": "py"}, None),
    ],
)
def test_a_lesson_of_format_1_has_the_change_that_its_tip_states(tip, trigger, change):
    assert rows.as_indexed(Lesson("a", "A", tip=tip, trigger=trigger), "").change == change


@pytest.mark.parametrize(
    ("worked", "form"),
    [
        ("kubectl get pods -A", {"program": "kubectl", "has": ["-A"]}),
        ("kubectl get pods", {"program": "kubectl", "has": [], "lacks": ["--all"]}),
        ("cd ops && make login && kubectl get pods --all", {"program": "make"}),
    ],
)
def test_the_working_form_is_what_the_fix_does_differently(worked, form):
    lesson = Lesson("a", "A", failed="kubectl get pods --all", worked=worked, trigger=ALL)
    [spec] = [watch.spec for watch in rows.watches(lesson) if watch.role == "works"]
    assert form.items() <= json.loads(spec).items()
