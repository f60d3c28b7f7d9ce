"""What `--approve` approves without a reviewer, and what it leaves."""

from support import transcripts as t


def test_a_lesson_with_a_risk_is_approved_only_if_that_is_asked_for(shop):
    path = shop.transcript(*t.SUDO)
    [lesson] = shop.kb.ingest(path, approve=True)["lessons"]
    assert lesson["risk"] and lesson["status"] == "proposed"
    shop.kb.ingest(path, approve=True, risky=True, fresh=True)
    assert shop.ids() == [lesson["id"]]


def test_a_revision_that_someone_else_proposed_stays_waiting(taught):
    failed, error, _ = t.PODS[0]
    taught.kb.add({"failed": failed, "error": error, "worked": "kubectl get pods -A"})
    assert taught.live(t.PODS, day=25, approve=True)["evidence"] == 1
    assert taught.ids("proposed") == [taught.id]
