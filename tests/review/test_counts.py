"""Counts travel through git without any text, and add up alike for everybody."""

import html
import re

import pytest
from support import transcripts as t
from support.team import shared_counts

from memkb.review import counts


def after_approval(person, name, day):
    """A session with the failure, on a day that is after any on which the tests run."""
    path = person.transcript(*t.PODS, name=name, day=day)
    path.write_text(path.read_text().replace("2026-08-", "2099-08-"))
    return path


def text_of(page):
    return html.unescape(re.sub(r"<[^>]*>", "", page.read_text()))


def test_counts_of_two_people_merge_without_text_and_all_three_views_agree(landed):
    author = landed.author
    branches = []
    for number, person in enumerate((author, landed.other)):
        assert person.denial(t.PODS[0][0], session=f"stopped-{number}")
        person.memkb("ingest", after_approval(person, f"private-{number}", 25 + number))
        request = person.publish("--counts")
        assert {type(n) for n in shared_counts(request, landed.pods).values()} == {int}
        branches.append(request["branch"])
    for branch in branches:
        landed.reviewer.land(branch, "squash")
    author.learn(*t.PODS, name="unshared", day=27)
    author.sync()

    totals = landed.reviewer.json("stats")["team"]
    assert [totals[key] for key in ("people", "failures", "recurred", "stopped")] == [2, 3, 2, 2]
    assert author.json("report")["team"] == author.json("stats")["team"] == totals
    assert counts.in_words(totals) in author.memkb("report")
    site = author.site()
    assert counts.in_words(totals) in text_of(site / "report.html")
    page = site / f"lesson/{landed.pods}.html"
    assert re.search(r"Since approval\s*2 sessions", text_of(page))
    assert "2099-08: 2" in page.read_text()


@pytest.mark.parametrize("damaged", ['{"lessons": [', '{"lessons": {"a": {"seen": "3"}}}'])
def test_a_damaged_count_is_named_and_passed_over(landed, damaged):
    reviewer = landed.reviewer
    reviewer.write("kb/team/counts-0.json", damaged)
    reviewer.push("Damage")
    [problem] = reviewer.json("check", status=1)["problems"]
    assert problem["path"].endswith("counts-0.json")
    assert "damaged" in problem["message"]
    assert reviewer.json("stats")["team"]["failures"] == 1


def test_sessions_that_a_new_machine_reads_again_count_once(landed, tmp_path):
    author = landed.author
    sessions = [after_approval(author, f"s{day}", day) for day in range(1, 9)]
    new_machine = {"XDG_STATE_HOME": str(tmp_path / "new-state")}
    for machine in ({}, new_machine):
        author.memkb("ingest", "--fresh", *sessions, **machine)
        landed.reviewer.land(author.publish("--counts", **machine)["branch"])
        author.sync()
        totals = landed.reviewer.json("stats")["team"]
        assert [totals[key] for key in ("people", "failures", "recurred")] == [1, 9, 8]
