"""What a lesson's page says, and in which order."""

import re

import pytest
from support import transcripts as t
from support.site import pages_of, quoting, texts_in, words_of, write_lesson

COMMANDS = quoting("make a", "no rule for a", "make b")


def test_a_learned_lesson_shows_its_guard_its_sightings_and_its_history(shop):
    [lesson] = shop.live(t.PODS, t.PODS)["lessons"]
    shop.live(t.PODS, day=20, approve=True)
    shop.kb.approve()
    page = pages_of(shop)[f"lesson/{lesson['id']}"]
    assert texts_in("dt", page)[:2] == ["Cause", "Fix"]
    assert "stops kubectl get with --all" in words_of(page)
    assert 'aria-label="2026-07-27: 2, 2026-08-03: 0, 2026-08-10: 0, 2026-08-17: 1"' in page
    assert "Seen in 3 sessions, from 2026-08-01 to 2026-08-20" in words_of(page)
    assert "approved" in texts_in("td", page)


@pytest.mark.parametrize(
    ("cause", "front_matter", "headings"),
    [
        ("Short.", {}, ["Failed", "Error", "Worked", "Context"]),
        ("Long. " * 100, {}, ["Failed", "Error", "Worked", "Context", "Root cause"]),
        ("Short.", {"origin": "NOTES.md"}, ["Context", "Failed", "Error", "Worked"]),
    ],
    ids=["commands first", "a long cause stays below", "a note keeps its order"],
)
def test_the_order_of_sections(shop, cause, front_matter, headings):
    body = f"# make\n\n## Context\n\nOnce.\n\n{COMMANDS}\n\n## Root cause\n\n{cause}"
    write_lesson(shop, "make", body, **front_matter)
    page = pages_of(shop)["lesson/make"]
    assert texts_in("h2", page) == headings
    assert words_of(page).count(cause.strip()) == 1


def test_a_tip_leads_only_if_the_text_does_not_say_it_anyway(shop):
    write_lesson(shop, "plain", "Pin the image.")
    write_lesson(shop, "tipped", "It drifted.", tip="Pin the image.")
    pages = pages_of(shop)
    assert "kb-lead" not in pages["lesson/plain"]
    assert "Fix Pin the image. It drifted." in words_of(pages["lesson/tipped"])


def test_a_link_is_kept_only_if_it_leads_to_a_lesson_or_to_the_web(shop):
    links = "[a](helm.md) [b](gone.md) [c](https://example.test/) [d](/etc/passwd)"
    write_lesson(shop, "guide", links)
    write_lesson(shop, "helm")
    page = pages_of(shop)["lesson/guide"]
    kept = re.findall(r'<a href="([^"]*)"[^>]*>(\w)</a>', page)
    assert kept == [("../lesson/helm.html", "a"), ("https://example.test/", "c")]
    assert "a b c d Related lessons helm" in words_of(page)


def test_related_lessons_share_a_tag_and_the_rarest_counts_most(shop):
    write_lesson(shop, "this", tags=["common", "rare", "own"])
    write_lesson(shop, "a-common", tags=["common"])
    write_lesson(shop, "b-common", tags=["common"])
    write_lesson(shop, "z-rare", tags=["rare"])
    write_lesson(shop, "stranger", tags=["other"])
    page = pages_of(shop)["lesson/this"]
    assert texts_in("li", page) == ["z-rare", "a-common", "b-common"]
    # The page of a tag that only this lesson has would lead straight back.
    assert '<span class="kb-chip">own</span>' in page
    assert 'href="../tag/rare.html"' in page


def test_a_command_that_no_evidence_shows_comes_with_a_warning(taught):
    assert "edited by hand" not in pages_of(taught)[f"lesson/{taught.id}"]
    lesson = taught.path / f"kb/lessons/{taught.id}.md"
    lesson.write_text(lesson.read_text().replace(t.PODS[1][0], "kubectl get pods -A"))
    assert "edited by hand" in pages_of(taught)[f"lesson/{taught.id}"]


def test_a_proposal_says_so_and_has_no_link_to_an_editor(shop):
    [lesson] = shop.learn(*t.PODS)["lessons"]
    page = pages_of(shop, proposed=True)[f"lesson/{lesson['id']}"]
    assert "new Proposed, and not yet approved." in words_of(page)
    assert "Edit this lesson" not in page


def test_a_lesson_is_advice_again_once_its_successor_is_retired(shop):
    write_lesson(shop, "old")
    write_lesson(shop, "new", supersedes=["old"])
    assert "It is superseded" in pages_of(shop)["lesson/old"]
    shop.git("add", ".")
    shop.git("commit", "-qm", "Lessons")
    shop.kb.retire("new", "it was wrong")
    assert "superseded" not in pages_of(shop)["lesson/old"]


def test_a_retired_lesson_is_no_advice_and_names_its_successor(taught):
    write_lesson(taught, "wrapper", title="Use the wrapper", supersedes=[taught.id])
    taught.kb.retire(taught.id, "we have a wrapper")
    pages = pages_of(taught)
    page = pages[f"lesson/{taught.id}"]
    assert texts_in("p", page)[0] == (
        "retired superseded Do not follow it. It was retired: we have a wrapper. "
        "It is superseded by Use the wrapper"
    )
    assert 'href="../lesson/wrapper.html"' in page
    assert texts_in("dt", page)[:2] == ["Cause", "It said"]
    assert "Guard" not in texts_in("h2", page)
    assert texts_in("td", pages["retired"])[1:] == ["we have a wrapper", "Use the wrapper"]
    assert taught.id not in pages["all"]
