"""One request to a scripted endpoint, in both dialects: its limits, and each way in which it fails."""

import dataclasses
import os
from types import SimpleNamespace

import pytest
from support.models import HANG, Model, in_turn

from memkb import MemkbError
from memkb.llm import client, sdk
from memkb.llm.client import Endpoint, ModelClient, NoAnswer
from memkb.util.text import tokens

both_apis = pytest.mark.parametrize("api", ["openai", "anthropic"])


@pytest.fixture
def endpoint(monkeypatch):
    """Gives the endpoint that memkb reads from the variables for a model."""

    def configured(model, api="openai", **settings):
        for name, value in model.variables(api, **settings).items():
            monkeypatch.setenv(name, value)
        return Endpoint.configured()

    return configured


def ask(model_client):
    return model_client.ask("system", "user", 100)


@both_apis
def test_a_busy_endpoint_is_tried_again_and_its_own_count_of_tokens_is_used(endpoint, api):
    with Model(in_turn(429, "Done.")) as model:
        asker = ModelClient(endpoint(model, api))
        assert ask(asker) == "Done."
    assert len(model.requests) == 2
    assert asker.spending() == {"model": "mock", "requests": 1, "tokens": 15}


@both_apis
@pytest.mark.parametrize(
    ("reply", "reason"), [({"cut": "Do"}, "cut short"), (429, "endpoint failed")]
)
def test_a_failure_is_named(endpoint, api, reply, reason):
    with Model(in_turn(reply)) as model, pytest.raises(NoAnswer, match=reason):
        ask(ModelClient(endpoint(model, api)))


@both_apis
def test_a_hang_is_a_late_answer(endpoint, api):
    with Model(in_turn(HANG)) as model:
        impatient = dataclasses.replace(endpoint(model, api), timeout=0.05)
        with pytest.raises(NoAnswer, match=r"no reply within 0\.05 s") as failure:
            ask(ModelClient(impatient, retries=0))
    assert failure.value.late


def test_a_dead_endpoint_is_given_up_after_five_failures_in_a_row(endpoint):
    with Model(in_turn(*[500] * 4, "Done.", 500)) as model:
        asker = ModelClient(endpoint(model), retries=0)
        for _ in range(12):
            try:
                ask(asker)
            except NoAnswer as failure:
                reason = str(failure)
    assert len(model.requests) == 10
    assert "five times in a row" in reason


def test_requests_keep_to_the_rate_limit(endpoint, monkeypatch):
    waits = []
    monkeypatch.setattr(client, "time", SimpleNamespace(monotonic=lambda: 0, sleep=waits.append))
    with Model(in_turn("Done.")) as model:
        asker = ModelClient(endpoint(model, rpm=30))
        for _ in range(3):
            ask(asker)
    assert waits == [0, 2, 4]


def test_no_secret_is_sent_and_no_error_quotes_the_key(endpoint):
    token = "ghp_" + "a1B2" * 9
    with Model(in_turn({"refuse": "opensesame is wrong"})) as model:
        with pytest.raises(NoAnswer, match=r"\[key\] is wrong"):
            ModelClient(endpoint(model, key="opensesame")).ask("system", f"use {token}", 100)
        assert token not in str(model.requests[0])


@both_apis
def test_an_sdks_own_variables_do_not_reach_the_endpoint(endpoint, api, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway: private")
    monkeypatch.setenv("OPENAI_ORG_ID", "private")
    with Model(in_turn("Done.")) as model:
        ask(ModelClient(endpoint(model, api)))
    assert "Host" in model.headers
    assert "private" not in model.headers
    assert os.environ["OPENAI_ORG_ID"] == "private"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"api": "other"}, "Use openai or anthropic"),
        ({"chunk": 0}, "MEMKB_LLM_CHUNK .* above 0"),
        ({"timeout": "soon"}, "MEMKB_LLM_TIMEOUT .* not 'soon'"),
    ],
)
def test_a_bad_setting_is_named(endpoint, settings, message):
    with Model(in_turn("")) as model, pytest.raises(MemkbError, match=message):
        endpoint(model, **settings)


def reasoning(thought, is_strict):
    """A model that spends some tokens before it answers. A strict one refuses the older parameters."""

    def script(request):
        if is_strict and request.keys() & {"max_tokens", "temperature"}:
            return {
                "refuse": "Unsupported parameter: 'max_tokens' is not supported with this model."
            }
        if (request.get("max_completion_tokens") or request["max_tokens"]) > thought:
            return "Done."
        return {"cut": ""}

    return script


@pytest.mark.parametrize("is_strict", [True, False])
def test_a_reasoning_model_gets_room_to_think(endpoint, is_strict):
    with Model(reasoning(3000, is_strict)) as model:
        asker = ModelClient(endpoint(model))
        assert [ask(asker), ask(asker)] == ["Done.", "Done."]
    assert len(model.requests) == 3  # it is found out once


def test_the_room_to_think_is_a_setting(endpoint):
    with Model(reasoning(20_000, is_strict=True)) as model:
        with pytest.raises(NoAnswer, match="MEMKB_LLM_THINKING_TOKENS"):
            ask(ModelClient(endpoint(model)))
        assert ask(ModelClient(endpoint(model, thinking_tokens=20_000))) == "Done."


def test_another_refusal_is_not_taken_for_a_reasoning_model(endpoint):
    with Model(in_turn({"refuse": "max_tokens is too large"})) as model, pytest.raises(NoAnswer):
        ask(ModelClient(endpoint(model)))
    assert len(model.requests) == 1


def test_a_failed_request_is_not_charged_for_its_answer(endpoint):
    with Model(in_turn(500)) as model:
        asker = ModelClient(endpoint(model), retries=0)
        with pytest.raises(NoAnswer):
            ask(asker)
    assert asker.spent == tokens("systemuser")


@pytest.mark.parametrize("ending", ["refusal", "content_filter"])
def test_a_refusal_is_no_answer(endpoint, monkeypatch, ending):
    monkeypatch.setattr(
        sdk.Connection, "send", lambda *request: sdk.ModelReply("I cannot.", ending)
    )
    with Model(in_turn("")) as model, pytest.raises(NoAnswer, match="the model refused"):
        ask(ModelClient(endpoint(model)))
