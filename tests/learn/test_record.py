"""What becomes of a failure that is recorded with `add`."""

from support import transcripts as t


def test_a_recorded_failure_with_another_fix_is_a_revision_that_shows_both(taught):
    fields = {"title": "No --all", "failed": t.PODS[0][0], "error": t.PODS[0][1]}
    fields |= {"cause": "It has none.", "impact": "It recurs."}
    assert (
        taught.kb.add(fields | {"worked": "kubectl get svc --all-namespaces"})["decision"]
        == "known"
    )
    result = taught.kb.add(fields | {"worked": "kubectl get pods -A"})
    assert (result["decision"], [result["id"]]) == ("proposed", taught.ids("proposed"))
    taught.kb.approve()
    assert taught.kb.show(taught.id)["worked"] == f"{t.PODS[1][0]}\nkubectl get pods -A"
