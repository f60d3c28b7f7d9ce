"""What is kept of a model's reply in a step of the task bank."""

import json

import pytest
from support.models import Model, in_turn
from support.steps import ADD, FAIL, REMIND, with_model

from memkb.llm.client import ModelClient, NoAnswer
from memkb.session import bank, consult
from memkb.session.log import SessionLog

REPLIES = {
    "model_silent": {"operations": [ADD], "reminder": None},
    "uncited": {"operations": [], "reminder": REMIND},
    "over_budget": {"operations": [ADD], "reminder": REMIND | {"text": "word " * 200}},
    "suppressed": {"operations": [ADD], "reminder": REMIND | {"text": "Try sudo make deploy."}},
    "all_operations_invalid": {"operations": [ADD | {"text": "Run `invented`."}], "reminder": None},
    "unparseable": "Hello",
    "client_error": 500,
}


@pytest.fixture
def log():
    """A session in which one command has failed."""
    made = SessionLog("s1")
    made.add_call(hash=1, **FAIL)
    return made


@pytest.fixture
def step(log, monkeypatch):
    """Take a step with a model that gives some reply, and return its reason."""

    def with_reply(reply, **env):
        if isinstance(reply, dict):
            reply = json.dumps(reply)
        with Model(in_turn(reply)) as model:
            for name, value in with_model(model, **env).items():
                monkeypatch.setenv(name, value)
            return consult.step(log, ["manual"])

    return with_reply


@pytest.mark.parametrize("reason", REPLIES)
def test_each_reply_that_leaves_nothing_to_say(log, step, reason):
    assert step(REPLIES[reason]) == reason
    assert log.owed == []


def test_a_step_without_a_models_name_asks_nobody(log, step):
    assert step("Hello", MEMKB_LLM_MODEL="") == "no_client"
    assert log.owed == []


def test_a_model_gets_one_try_under_the_users_deadline(log, step, monkeypatch):
    class Late(ModelClient):
        def __init__(self, endpoint, retries):
            super().__init__(endpoint, retries=retries)
            assert (endpoint.timeout, retries) == (7, 0)

        def ask(self, *question):
            raise NoAnswer("too late", late=True)

    monkeypatch.setattr(consult, "ModelClient", Late)
    assert step("Hello", MEMKB_LLM_DEADLINE="7") == "deadline"
    assert log.owed == []


def test_a_model_may_delete_its_own_entry_but_not_one_that_the_gate_proved(log, step):
    writes = bank.Writes(log)
    writes.put("guessed", "knowledge", "A guess.")
    writes.put("proved", "procedural", "A fix.", card={"title": "A fix"})
    deletions = [{"op": "delete", "id": name} for name in log.bank]
    assert step({"operations": deletions, "reminder": None}) == "model_silent"
    assert list(log.bank) == ["proved"]


def test_the_command_line_takes_a_models_step_and_the_next_hook_delivers_it(shop):
    shop.after(**FAIL)
    with Model(in_turn(json.dumps({"operations": [ADD], "reminder": REMIND}))) as model:
        assert shop.json("bank", "--step", **with_model(model))["step"]["reason"] == "intervened"
    assert "Connect first. [vpn]" in shop.after("ls")


def test_what_hooks_have_said_in_the_meantime_is_not_said_again(log, step):
    SessionLog(log.id).mark("warned", id="vpn")
    assert step({"operations": [ADD], "reminder": REMIND}) == "duplicate_reminder"


def test_a_secret_in_a_models_entry_is_not_kept(log, step):
    token = "ghp_" + "a1B2" * 9
    step({"operations": [ADD | {"text": f"Log in with {token}."}], "reminder": None})
    assert log.bank["vpn"]["text"].startswith("Log in with")
    assert token not in log.bank["vpn"]["text"]
