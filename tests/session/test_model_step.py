"""A model's step of the task bank, from the hook that starts it to the hook that delivers it."""

import json

from support.folder import eventually
from support.models import Model
from support.steps import ADD, FAIL, REMIND, steps, with_model

from memkb.env import jobs
from memkb.session import model_step, telemetry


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


def test_rules_stand_in_for_a_model_that_is_not_there(shop, monkeypatch):
    def run_here(job, session_id, *due):
        model_step.run(session_id, list(due))

    monkeypatch.setattr(jobs, "detach", run_here)
    for _ in range(3):
        shop.after(**FAIL, env={"MEMKB_LLM_MODEL": "no-url"})
    reasons = [reason for *_, reason in steps()]
    assert reasons == ["no_client", "no_repeated_failure", "no_client", "intervened"]
    assert "[failure-1]" in shop.after("ls")
