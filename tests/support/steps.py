"""What the tests of a session's task bank share."""

from memkb.session import telemetry

FAIL = {
    "command": "make deploy",
    "output": "error: the cluster refused secret-word",
    "failed": True,
}
ADD = {"op": "add", "id": "vpn", "class": "knowledge", "text": "`make deploy` needs the VPN."}
REMIND = {"text": "Connect first.", "cites": ["vpn"]}


def steps():
    """The triggers, the decision and the reason of each step so far."""
    return [(row["triggers"], row["decision"], row["reason"]) for row in telemetry.read()]


def with_model(model, **more):
    return {"MEMKB_LLM_URL": f"{model.url}/v1", "MEMKB_LLM_MODEL": "mock", **more}
