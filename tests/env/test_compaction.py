"""A compacted journal says what the whole one did."""

import json
import os
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import transcripts as t
from support.folder import KEY, eventually, idle, state

from memkb.env import compaction, journal, streams
from memkb.lesson import trust
from memkb.store.base import Base
from memkb.store.catalog import Catalog

OUTCOMES = "useful false-positive worked verified regression stale recurred too-broad upheld misrepaired denied"


ROWS = st.lists(
    st.tuples(st.sampled_from("ab"), st.sampled_from(OUTCOMES.split()), st.sampled_from("xyz")),
    max_size=40,
)


@pytest.fixture
def no_grace(monkeypatch):
    """With no other writer, there is nobody to wait for."""
    monkeypatch.setattr(compaction, "_GRACE_SECONDS", 0)


def standings():
    found = trust.of("a", "b").values()
    return [(s.guards, bool(s.doubt), s.verified, round(s.boost, 6)) for s in found]


@pytest.mark.usefixtures("no_grace")
@given(ROWS, ROWS)
def test_a_lessons_standing_is_the_same_after_compaction(earlier, later):
    def standings_with(compact):
        state("journal", "outcomes.jsonl").unlink(missing_ok=True)
        for year, rows in enumerate((earlier, later), 2000):
            timed = (
                {"at": f"{year}-01-01T00:00:{n:02}Z", "lesson": a, "outcome": b, "session": c}
                for n, (a, b, c) in enumerate(rows)
            )
            journal.append("outcomes", timed)
            if compact and year == 2000:
                compaction.compact("outcomes")
        return standings()

    assert standings_with(compact=True) == standings_with(compact=False)


@pytest.mark.usefixtures("no_grace")
def test_counts_outlast_compaction_and_the_journal_stays_small(taught):
    base = Base(str(taught.path / "kb"))
    for chunk in range(20):
        numbers = range(1000 * chunk, 1000 * (chunk + 1))
        journal.append("outcomes", ({"lesson": taught.id, "outcome": "denied"} for _ in numbers))
        recalls = ({"project": KEY, "selected": [taught.id] * (n % 2)} for n in numbers)
        journal.append("recalls", recalls)
        seen = {"base": base.identity, "lesson": taught.id, "after_approval": True}
        journal.append(
            "sightings",
            (
                seen | {"session": f"s{n}", "evidence": f"e{n}", "happened": f"2026-09-01T{n:05}"}
                for n in numbers
            ),
        )
    stats = taught.json("stats")
    assert (stats["denied"], stats["recalls"], stats["answered"]) == (20_000, 20_000, 10_000)
    assert sum(path.stat().st_size for path in state("journal").glob("*.jsonl")) < 800_000
    taught.memkb("ingest", "--fresh", taught.transcript(*t.PODS))
    catalog = Catalog(base)
    assert catalog.seen(catalog.approved.find(taught.id)) == 20_001


def test_no_row_is_lost_to_a_compaction_beside_it():
    def write():
        for _ in range(2000):
            journal.note("outcomes", lesson="a", outcome="denied")

    writer = threading.Thread(target=write)
    writer.start()
    while writer.is_alive():
        compaction.compact("outcomes")
    assert sum(map(journal.times, journal.read("outcomes"))) == 2000


def test_a_hook_leaves_compaction_to_the_worker(taught):
    row = json.dumps({"at": "2026-01-01T00:00:00Z", "lesson": "other", "outcome": "denied"})
    state("journal", "outcomes.jsonl").write_text(f"{row}\n" * 10_000)
    assert taught.denial(t.PODS[0][0])
    eventually(lambda: os.path.getsize(journal.path("outcomes")) < 1000)
    idle()


@pytest.mark.parametrize(("days_ago", "chunks"), [(1, [2, 4]), (1000, [7])])
def test_a_transcript_read_afresh_is_counted_once_while_it_has_a_row_of_its_own(days_ago, chunks):
    rows = [
        {"session": "a", "chunks": 1},
        {"session": "a", "chunks": 2, "afresh": True},
        {"session": "b", "chunks": 4},
    ]
    folded = compaction.decisions(row | {"at": streams.now(days_ago)} for row in rows)
    assert [row["chunks"] for row in folded] == chunks


@pytest.mark.usefixtures("no_grace")
def test_a_session_with_sightings_both_dropped_and_kept_is_not_counted_as_earlier():
    sessions = ["short", *["long"] * 150]
    rows = ({"session": name, "happened": f"{n:03}"} for n, name in enumerate(sessions))
    journal.append("sightings", rows)
    compaction.compact("sightings")
    [row] = journal.read("sightings")
    assert compaction.Earlier(*row["earlier"]) == (1, 0, "050")
