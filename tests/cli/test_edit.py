"""`memkb edit`: correcting a lesson in an editor, or from a file."""

import pytest
from support import transcripts as t
from support.folder import Folder
from support.terminal import editor

from memkb.lesson import evidence


@pytest.mark.parametrize("approved", [False, True])
def test_edit_changes_a_lesson_and_backtests_it(shop, approved):
    good = ("kubectl get nodes", "node-1", 0)
    [lesson] = shop.learn(good, *t.PODS, approve=approved)["lessons"]
    said = shop.memkb("edit", "kubectl", **editor(shop, "title: kubectl", "title: Our kubectl"))
    assert "would have stopped 1 and blocked 0" in said
    shown = shop.json("show", lesson["id"])
    assert shown["title"].startswith("Our kubectl")
    assert shown["status"] == ("approved" if approved else "proposed")
    assert shop.git("status", "--porcelain") == "" and shop.json("check")["problems"] == []
    actions = [event["action"] for event in shop.json("log", lesson["id"])["events"]]
    assert actions == ["proposed", *["approved"] * approved, "changed"]


def test_an_edit_that_fails_the_check_is_kept_for_the_next_try(taught):
    before = taught.json("show", taught.id)["text"]
    broken = editor(taught, "title: kubectl", "title: [Our kubectl")
    assert "your text is kept" in taught.memkb("edit", taught.id, status=1, **broken)
    assert taught.json("show", taught.id)["text"] == before
    taught.memkb("edit", taught.id, **editor(taught, "[Our", "Our"))
    assert taught.json("show", taught.id)["title"].startswith("Our kubectl")
    assert taught.memkb("edit", taught.id, EDITOR="true") == "Nothing was changed.\n"


def test_an_edit_cannot_rewrite_what_failed_but_can_correct_what_worked(taught):
    text = taught.kb.show(taught.id)["text"]
    refused = taught.kb.edit(taught.id, text.replace("pods --all\n```", "jobs --all\n```"))
    assert "Failed command is not in its evidence" in refused["problems"][0]
    crlf = "\ufeff" + text.replace("pods --all-namespaces\n```", "pods -A\n```").replace(
        "\n", "\r\n"
    )
    said = taught.memkb("edit", taught.id, "--from", Folder(taught.path.parent).write("x.md", crlf))
    assert evidence.EDITED in said and evidence.EDITED in taught.memkb("show", taught.id)
    assert taught.kb.check()["problems"] == []


def test_edit_refuses_a_new_id_and_names_a_file_that_cannot_be_read(taught):
    text = taught.kb.show(taught.id)["text"]
    renamed = taught.kb.edit(taught.id, text.replace(f"id: {taught.id}", "id: other"))
    assert "`id` cannot change" in renamed["problems"][0]
    taught.write(f"kb/lessons/{taught.id}.md", text.replace("title: ", "title: a: "))
    assert f"{taught.id}.md cannot be read" in taught.error("edit", taught.id)


def test_an_empty_text_is_refused(taught):
    assert "The new text is empty" in taught.error("edit", taught.id, "--from", "-", stdin="\n")
