"""Memory within a session, and its telemetry."""

import json

import pytest
from support import transcripts as t
from support.folder import eventually, state
from support.models import HANG, Model, in_turn

from memkb.env import journal
from memkb.session import telemetry

FAIL = {
    "command": "make deploy",
    "output": "error: the cluster refused secret-word",
    "failed": True,
}
ADD = {"op": "add", "id": "vpn", "class": "knowledge", "text": "`make deploy` needs the VPN."}
REMIND = {"text": "Connect first.", "cites": ["vpn"]}


def steps():
    return [(row["triggers"], row["decision"], row["reason"]) for row in telemetry.read()]


def with_model(model, **more):
    return {"MEMKB_LLM_URL": f"{model.url}/v1", "MEMKB_LLM_MODEL": "mock", **more}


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


def test_a_model_step_is_detached_alone_and_delivered_at_the_next_hook(shop):
    def script(request):
        eventually(steps)  # until another step has been turned away
        return json.dumps({"operations": [ADD, {"op": "drop"}], "reminder": REMIND})

    with Model(script) as model:
        assert [shop.after(**FAIL, env=with_model(model)) for _ in range(3)] == ["", "", ""]
        eventually(lambda: len(steps()) == 2)
    assert [reason for *_, reason in steps()] == ["step_in_flight", "intervened"]
    assert [
        telemetry.read()[1][key] for key in ("tier", "accepted", "dropped", "cited", "tokens")
    ] == ["llm", 1, 1, 1, 15]
    assert "Connect first. [vpn]" in shop.after("ls") and shop.after("pwd") == ""


REPLIES = {
    "model_silent": {"operations": [ADD], "reminder": None},
    "uncited": {"operations": [], "reminder": REMIND},
    "over_budget": {"operations": [ADD], "reminder": REMIND | {"text": "word " * 200}},
    "suppressed": {"operations": [ADD], "reminder": REMIND | {"text": "Try sudo make deploy."}},
    "all_operations_invalid": {"operations": [ADD | {"text": "Run `invented`."}], "reminder": None},
    "unparseable": "Hello",
    "client_error": 500,
    "deadline": HANG,
    "no_client": None,
}


@pytest.mark.parametrize("reason", REPLIES)
def test_each_way_in_which_a_model_step_says_nothing(shop, reason):
    shop.after(**FAIL)
    reply = REPLIES[reason]
    with Model(in_turn(json.dumps(reply) if isinstance(reply, dict) else reply)) as model:
        env = with_model(
            model, MEMKB_LLM_DEADLINE="1", **({} if reply else {"MEMKB_LLM_MODEL": ""})
        )
        assert shop.json("bank", "--step", **env)["step"]["reason"] == reason
    assert shop.after("ls") == ""


def test_telemetry_rotates_rejects_other_rows_and_may_fail(monkeypatch, tmp_path):
    row = telemetry.record(["manual"], "rules", "bank_empty")
    odd = [
        {"version": 2},
        {"text": "x"},
        {"triggers": []},
        {"reason": "deadline"},
        {"tokens": -1},
        {"at": "2026-01-01 10:00"},
        {"bank": {}},
    ]
    journal.append("steps", [row | change for change in odd])
    assert len(telemetry.read()) == 1
    journal.append("steps", [{"padding": "x" * (1 << 20)}])
    telemetry.record(["interval"], "rules", "bank_empty")
    assert state("journal/steps.jsonl").stat().st_size < 1000 and len(telemetry.read()) == 2
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    assert telemetry.record(["manual"], "rules", "bank_empty") == row


def test_rules_stand_in_for_a_model_that_is_not_there(shop):
    for turn in (0, 1, 2):
        shop.after(**FAIL, env={"MEMKB_LLM_MODEL": "no-url"})
        eventually(lambda turn=turn: len(steps()) == 2 * turn and not list(state().rglob("*.step")))
    assert "[failure-1]" in shop.after("ls")
