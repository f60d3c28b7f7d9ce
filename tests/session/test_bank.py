"""Memory within a session, by rules."""

from support import transcripts as t
from support.folder import state
from support.steps import FAIL, steps

from memkb.session import bank, telemetry
from memkb.session.log import SessionLog


def test_rules_remind_once_of_a_repeated_failure_and_telemetry_has_no_text(shop):
    said = [shop.after(**FAIL) for _ in range(4)]
    assert [bool(text) for text in said] == [False, False, True, False] and "[failure-1]" in said[2]
    assert steps() == [
        (["repeated_failure"], "silent", "no_repeated_failure"),
        (["repeated_failure", "tool_error_streak", "loop_signal"], "injected", "intervened"),
        (["repeated_failure", "loop_signal"], "gated", "duplicate_reminder"),
    ]
    assert [row["bank"]["knowledge"] for row in telemetry.read()[:2]] == [
        {"added": 1, "updated": 0, "deleted": 0},
        {"added": 0, "updated": 1, "deleted": 0},
    ]
    assert not any(
        word in state("journal/steps.jsonl").read_text() for word in ("deploy", "secret-word")
    )
    assert shop.json("stats")["steps"]["decisions"]["gated"] == {"duplicate_reminder": 1}


def test_a_fix_is_a_procedural_entry_and_a_manual_step_reaches_the_next_hook(shop):
    for command, output, status in t.PODS:
        shop.after(command, output, failed=bool(status))
    shop.hook("Stop")
    result = shop.json("bank", "--step")
    assert [entry["class"] for entry in result["entries"]] == ["procedural"]
    assert [triggers for triggers, *_ in steps()] == [["turn_end"], ["manual"]]
    assert result["step"]["bank"]["procedural"]["added"] == 0 and result["step"]["cited"] == 1
    assert t.PODS[1][0] in shop.after("ls")


def test_polling_is_a_loop_but_needs_no_reminder():
    log = SessionLog("s1")
    for _ in range(3):
        log.add_call(hash=1, failed=False)
    assert bank.triggers(log.calls) == ["loop_signal"]
    assert bank.step(log, ["loop_signal"]) == ""
    assert list(log.bank) == ["loop"]


def test_a_reminder_is_not_spent_on_an_agent_that_has_stopped():
    log = SessionLog("s1")
    for _ in range(3):
        log.add_call(hash=1, failed=True)
    assert bank.step(log, ["turn_end"]) == ""
    assert steps() == [(["turn_end"], "dropped", "no_consumer")]
    assert "[loop]" in bank.step(log, ["loop_signal"])
