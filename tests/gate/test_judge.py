"""Why a failure gives no lesson."""

import pytest
from support import transcripts as t
from support.rule_cases import REFUSALS
from support.rules import EDIT, learn

from memkb.gate import REASONS


@pytest.mark.parametrize("reason", REASONS)
def test_refusals(reason):
    assert learn(REFUSALS[reason]).reasons == [reason]


def test_an_error_that_is_only_quoted_is_no_failure():
    log = "ci.log:4: bash: jq: command not found\nci.log:9: error: unknown flag: --all"
    assert learn([("grep -n : ci.log | tail", log, 0), t.PODS[1]]).verdicts == []


def test_after_three_wrong_forms_the_lesson_names_the_one_that_worked():
    flags = ("--all", "--every", "--global")
    wrong = [(f"kubectl get pods {flag}", f"error: unknown flag: {flag}", 1) for flag in flags]
    learned = learn([*wrong, t.PODS[1]])
    assert [call.text for call in learned.verdicts[0].sighting.failed] == [c[0] for c in wrong]
    assert learned.lesson.worked == t.PODS[1][0]


def test_a_flag_that_the_session_was_building_is_no_lesson():
    failed = ("./cli sync --fast", "error: unknown option '--fast'", 2)
    calls = [failed, ("./cli sync", "ok", 0), EDIT, ("./cli sync --fast", "ok", 0)]
    assert learn(calls).reasons == ["expected"]
