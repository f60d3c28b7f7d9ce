"""A transcript is read on from where the last run stopped."""

from support import transcripts as t

from memkb.history.intake import Intake
from memkb.known_errors import patterns
from memkb.learn.reading import Reading
from memkb.transcripts.reader import Transcript


def filler(number):
    return [(f"echo {n}", "ok", 0) for n in range(number)]


def test_a_grown_transcript_is_resumed_without_losing_an_open_failure(shop):
    assert len(shop.learn(*t.DIFF, *filler(50), t.PODS[0])["lessons"]) == 1
    report = shop.learn(*t.DIFF, *filler(50), *t.PODS)
    assert [incident["lines"] for incident in report["incidents"]] == [[106, 109]]
    assert len(shop.ids("proposed")) == 2


def test_a_transcript_that_was_replaced_is_read_from_its_start(shop):
    shop.learn(*filler(20))
    assert len(shop.learn(*t.PODS, *filler(40))["lessons"]) == 1


def test_a_bookmark_never_lies_inside_an_incident(tmp_path):
    path = tmp_path / "one.jsonl"
    path.write_text(t.claude(filler(10)))
    transcript = Transcript(path)
    events, _ = transcript.located_events()
    reading = Reading(transcript, Intake(transcript, "shop", patterns.load()), "one", "stamp")
    reading.read(events)
    assert reading.bookmark().offset == path.stat().st_size
    assert reading.bookmark(unfixed=[14]).line == 14
    assert reading.bookmark(unfixed=[14], incidents=[(2, 3), (6, 11), (10, 17)]).line == 6
