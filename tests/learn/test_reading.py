"""A transcript is read on from where the last run stopped."""

from support import transcripts as t


def test_a_grown_transcript_is_resumed_without_losing_an_open_failure(shop):
    filler = [(f"echo {n}", "ok", 0) for n in range(50)]
    assert len(shop.learn(*t.DIFF, *filler, t.PODS[0])["lessons"]) == 1
    report = shop.learn(*t.DIFF, *filler, *t.PODS)
    assert [incident["lines"] for incident in report["incidents"]] == [[106, 109]]
    assert len(shop.ids("proposed")) == 2
