"""Deciding on lessons and correcting them, alone at a terminal."""

import pytest
from support import transcripts as t
from support.folder import Folder, repository
from support.terminal import answering, editor

from memkb.lesson import evidence, guard_words
from memkb.shell import marks


def test_start_shows_each_lesson_and_enter_approves_no_one_off(tmp_path, home):
    app = repository(tmp_path / "app")
    (folder := home / ".claude/projects/app").mkdir(parents=True)
    for day, calls in enumerate([t.PODS + t.DIFF, t.PODS], 1):
        session = t.claude(calls, cwd=str(app.path), session=f"s{day}", day=day)
        (folder / f"s{day}.jsonl").write_text(session)
    repeated, once, *_ = answering(app, "memkb start", "]: ", ["", "", "n"])
    assert all(text in repeated for text in (t.PODS[0][0], t.PODS[1][0], "would have stopped 2"))
    assert t.DIFF[0][0] in once and "seen only once" in once
    assert [name[:2] for name in app.ids() + app.ids("proposed")] == ["ku", "gh"]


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


def test_reject_takes_several_ids_and_none_if_one_is_wrong(shop):
    pods, diff, yaml = (each["id"] for each in shop.learn(*t.PODS, *t.DIFF, *t.YAML)["lessons"])
    assert "nope" in shop.error("reject", pods, "nope", "--reason", "mine alone")
    assert shop.ids("rejected") == []
    assert shop.memkb("reject", pods, diff, "--reason", "mine alone").count("Rejected") == 2
    assert (shop.ids("rejected"), shop.ids("proposed")) == (sorted([pods, diff]), [yaml])


def test_list_log_and_stats_keep_to_this_project_unless_asked(tmp_path):
    shop = repository(tmp_path / "shop")
    blog = repository(tmp_path / "blog", "git@github.com:acme/blog.git")
    [pods] = shop.learn(*t.PODS, approve=True)["lessons"]
    [diff] = blog.learn(*t.DIFF, approve=True, name="two")["lessons"]
    assert blog.denial(t.DIFF[0][0])
    assert "acme/" not in shop.memkb("list")
    assert "  (github.com/acme/blog)" in shop.memkb("list", "--all-projects")
    for options, ids in (((), {pods["id"]}), (("--all-projects",), {pods["id"], diff["id"]})):
        assert {event["id"] for event in shop.json("log", *options)["events"]} == ids
        stats = shop.json("stats", *options)
        assert {each["id"] for each in stats["failures"]} == ids
        assert (stats["denied"], stats["team"]["lessons"]) == (len(ids) - 1, len(ids))


def test_add_needs_only_the_failed_command_its_error_and_the_working_one(shop):
    (failed, error, _), (worked, *_) = t.PODS
    ruled = shop.json("add", "--failed", failed, "--error", error, "--worked", worked)
    other = ("--failed", "make seed", "--error", "no such table: users")
    plain = shop.json("add", *other, "--worked", "./reset-db")
    shop.memkb("approve", "--all")
    assert shop.json("show", ruled["id"])["title"].startswith("kubectl get has no --all")
    assert "--all-namespaces" in shop.denial("kubectl get jobs --all")
    assert shop.json("show", plain["id"])["title"] == "make seed fails: no such table: users"
    assert "./reset-db" in shop.after("make seed", "no such table: users", failed=True)
    assert shop.json("check")["problems"] == []


@pytest.mark.parametrize(
    ("options", "missing"),
    [
        (("--failed", "make seed", "--error", "no table"), "give --worked (another command"),
        (("--title", "Seed", "--cause", "no schema"), "give --expectation (what should have"),
    ],
)
def test_a_deferral_names_the_options_that_are_missing(shop, options, missing):
    assert missing in shop.memkb("add", *options)


def test_feedback_takes_a_note_and_keeps_no_secret_of_it(taught):
    taught.memkb("feedback", "missed", "nothing warned of psql postgres://app:hunter2xyz@db/app")
    taught.memkb("feedback", "false-positive", taught.id, "only on the old cluster")
    first, second = taught.json("stats")["notes"]
    assert first["note"].startswith("nothing warned") and "hunter2xyz" not in first["note"]
    assert (second["lesson"], second["note"]) == (taught.id, "only on the old cluster")


def test_edit_refuses_a_new_id_and_names_a_file_that_cannot_be_read(taught):
    text = taught.kb.show(taught.id)["text"]
    renamed = taught.kb.edit(taught.id, text.replace(f"id: {taught.id}", "id: other"))
    assert "`id` cannot change" in renamed["problems"][0]
    taught.write(f"kb/lessons/{taught.id}.md", text.replace("title: ", "title: a: "))
    assert f"{taught.id}.md cannot be read" in taught.error("edit", taught.id)


@pytest.mark.parametrize(
    ("form", "words"),
    [
        (
            {"tool": "*", "paths": ["strategy"], "missing": True},
            "any call on `strategy` while that is missing",
        ),
        (
            {"program": "go", "args": ["test"], "lacks": ["-tags"], "cwd": "."},
            "`go test` without `-tags` in the root folder",
        ),
        ({"marks": ["heredoc"], "shell": "zsh"}, "a command with a heredoc under zsh"),
    ],
)
def test_a_guard_is_said_in_words(form, words):
    assert guard_words.phrase(form) == words


def test_every_mark_of_syntax_has_words():
    phrases = {guard_words.phrase({"marks": [mark]}) for mark in marks.NEEDLES}
    assert len(phrases) == len(marks.NEEDLES)


def test_a_refused_push_is_quoted_and_not_the_commit_before_it(shop):
    commit = "git commit -m \"$(cat <<'EOF'\nFix it\nEOF\n)\""
    refused = (f"{commit} && git push", " ! [rejected]  main -> main (fetch first)", 1)
    shop.live([refused], [refused])
    [lesson] = shop.ids("proposed")
    assert shop.kb.show(lesson)["failed"] == "git push"
