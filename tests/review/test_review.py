"""Recording by hand, the walk in a real terminal, checking, pruning and reports."""

import json

import pytest
from support import transcripts as t
from support.folder import Folder, repository
from support.terminal import editor, terminal

from memkb.lesson import formats

REAL = {
    "title": "Migrate before seeding",
    "expectation": "seed works",
    "mismatch": "it crashed",
    "impact": "every clone",
    "cause": "no schema",
    "prevention": "migrate first",
}


def press(screen, prompt, key):
    screen.expect_exact(prompt)
    screen.waitnoecho()
    screen.send(key)
    return screen.before


@pytest.mark.parametrize(
    ("change", "decision", "kind"),
    [
        ({}, "proposed", "real_failure"),
        ({"cause": "unknown"}, "deferred", "uncertain"),
        ({"classification": "mixed"}, "deferred", "mixed"),
        ({"classification": "Requirement update"}, "rejected", "requirement_update"),
    ],
)
def test_only_a_real_failure_is_proposed_and_every_evaluation_is_kept(shop, change, decision, kind):
    result = shop.json("add", "-", stdin=json.dumps(REAL | change))
    assert (result["decision"], result["classification"]) == (decision, kind)
    assert len(shop.ids("proposed")) == (decision == "proposed")
    assert [row["decision"] for row in shop.json("add", "--history")["evaluations"]] == [decision]


def test_add_shows_related_lessons_and_merges_none(taught):
    fields = REAL | {"title": "kubectl get pods misses other namespaces"}
    result = taught.json(
        "add", *(word for name, value in fields.items() for word in (f"--{name}", value))
    )
    assert [each["id"] for each in result["related"]] == [taught.id] and taught.ids("proposed") == [
        result["id"]
    ]
    taught.memkb("approve", result["id"])
    assert taught.json("check")["problems"] == []


def test_add_opens_the_editor(shop):
    screen = terminal(
        shop, "memkb add", **editor(shop, "## expectation", "From the editor\n## expectation")
    )
    assert "Deferred" in screen.read()
    assert "From the editor" in shop.memkb("add", "--history")


def test_a_walk_through_review(taught):
    pods = [(c.replace("get", "top"), o.replace("get", "top"), s) for c, o, s in t.PODS]
    rg = [("rg TODO src", "bash: rg: command not found", 127), ("grep -r TODO src", "x", 0)]
    for n, calls in enumerate([(*t.DIFF, *t.SUDO, *pods, *t.YAML, *rg), t.DIFF], 1):
        taught.learn(*calls, name=f"s{n}", day=n)
    screen = terminal(taught, "memkb review", **editor(taught, "title: gh", "title: Edited gh"))
    first = press(screen, "[q]uit", "e")
    assert all(
        part in first
        for part in (*(call[0] for call in t.DIFF), "2 sessions", "would have stopped")
    )
    assert "Edited gh" in press(screen, "[q]uit", "w")
    screen.expect("Scope")
    screen.sendline("global")
    press(screen, "[q]uit", "a")
    assert "raises privileges" in press(screen, "[q]uit", "r")
    press(screen, "or Esc", "2")
    assert "Like [1]" in press(screen, "[q]uit", "m")
    press(screen, "distinct?", "1")
    press(screen, "editor?", "r")
    press(screen, "[q]uit", "s")
    press(screen, "[q]uit", "p")
    assert "1 approved, 1 rejected, 1 merged, 1 skipped, 1 made personal." in screen.read()

    approved = {
        each["title"].split(";")[0]: each
        for each in taught.json("list", "--status", "approved")["lessons"]
    }
    assert approved["Edited gh pr diff has no --stat"]["scope"] == "global"
    assert not approved["rg is not available"]["path"].startswith(str(taught.path))
    assert len(list(taught.path.glob(f"kb/evidence/{taught.id}/*"))) == 2
    again = taught.learn(*t.DIFF, *t.SUDO, *pods, *rg, name="later", day=9)
    assert again["lessons"] == [] and taught.id in [each["lesson"] for each in again["incidents"]]
    assert "Edited gh" in taught.memkb("list")
    assert "needs a terminal" in taught.error("review")


def test_generalising_makes_a_new_version(taught):
    taught.learn(
        *[(c.replace("get", "top"), o.replace("get", "top"), s) for c, o, s in t.PODS], name="two"
    )
    screen = terminal(
        taught, "memkb review", **editor(taught, "title: kubectl get", "title: kubectl")
    )
    for prompt, key in (("[q]uit", "m"), ("distinct?", "1"), ("editor?", "g")):
        press(screen, prompt, key)
    assert "1 merged" in screen.read()
    lesson = taught.json("show", taught.id)
    assert (lesson["version"], lesson["status"], len(lesson["evidence"])) == (2, "approved", 2)
    assert lesson["title"].startswith("kubectl has no") and "To cover" not in lesson["text"]
    assert [event["action"] for event in taught.json("log", taught.id)["events"]][-1] == "changed"


def test_the_personal_base_can_approve_what_recurs(tmp_path):
    app = repository(tmp_path / "app")
    settings = Folder(app.learn(*t.PODS, *t.SUDO, day=1)["lessons"][0]["base"]).path / "memkb.toml"
    settings.write_text(settings.read_text() + 'approve = "recurring"\n')
    for day, approved in ((2, 0), (3, 1)):
        app.learn(*t.PODS, *t.SUDO, name=str(day), day=day)
        assert len(app.ids()) == approved


TOKEN = "ghp_" + "a1B2" * 9
DAMAGE = {
    "`scope` cannot be": ("lessons", "scope: repo", "scope: team"),
    "is missing": ("lessons", "../evidence/", "../evidence/x"),
    "has been altered": ("evidence", "for usage", "for help"),
    "not in its evidence": ("lessons", "pods --all\n", "jobs --all\n"),
    "does not fit its own failed": ("lessons", "args: [get]", "args: [top]"),
    "block its own working": ("lessons", ", has: [--all]", ""),
    "looks like a secret": ("lessons", "## Source", f"{TOKEN}\n## Source"),
    "hidden character U+202E": ("lessons", "## Source", "\u202e\n## Source"),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_check_finds(taught, message):
    folder, old, new = DAMAGE[message]
    [path] = (taught.path / "kb" / folder).rglob("*.md")
    path.write_text(path.read_text().replace(old, new))
    [problem] = taught.json("check", status=1)["problems"]
    assert message in problem["message"] and problem["path"] == str(path)


def test_check_annotates_a_duplicate_id_on_github(taught):
    taught.write("kb/lessons/z.md", f"---\ntitle: Copy\nid: {taught.id}\n---\n")
    assert taught.memkb("check", status=1, GITHUB_ACTIONS="true").startswith(
        "::error file=kb/lessons/z.md,line=3::"
    )


def test_fix_redacts_and_names_the_commits_that_still_hold_the_secret(taught):
    for path in taught.path.glob("kb/[le]*/**/*.md"):
        path.write_text(path.read_text().replace("pods --all\n", f"pods --all {TOKEN}\n"))
    assert "has been altered" in taught.memkb("check", status=1)
    [old] = taught.path.glob("kb/evidence/*/*")
    new = old.rename(old.with_stem(formats.evidence_name(formats.read_evidence(old.read_bytes()))))
    [lesson] = taught.path.glob("kb/lessons/*")
    lesson.write_text(lesson.read_text().replace(old.name, new.name))
    taught.git("add", ".")
    taught.git("commit", "-qm", "Leak")
    result = taught.json("check", "--fix")
    assert (
        result["problems"] == []
        and [each["still_in_commits"] for each in result["fixed"]]
        == [[taught.git("rev-parse", "HEAD")[:10]]] * 2
    )


def test_a_fix_that_fails_later_is_demoted_and_proposed_for_retirement(shop):
    calls = [
        ("setup --dev", "bash: setup: command not found", 127),
        ("./scripts/setup.sh --dev", "ok", 0),
    ]
    [lesson] = shop.learn(*calls, approve=True, day=1)["lessons"]
    before = shop.json("search", "setup")["hits"][0]["score"]
    for day in (2, 3):
        shop.learn(
            (
                "./scripts/setup.sh --dev",
                "bash: ./scripts/setup.sh: No such file or directory",
                127,
            ),
            name=str(day),
            day=day,
        )
    assert shop.json("search", "setup")["hits"][0]["score"] < before
    assert "from 2026-08-01, in doubt: its fix has failed in 2 sessions" in shop.memkb(
        "context", calls[0][1]
    )
    assert len(shop.json("prune", "--dry-run")["retire"]) == 1 and shop.ids("proposed") == []
    shop.memkb("prune")
    assert shop.ids("proposed") == shop.ids() == [lesson["id"]]
    shop.memkb("approve", lesson["id"])
    assert shop.ids("retired") == [lesson["id"]] and shop.memkb("context", calls[0][1]) == ""


def test_prune_lists_the_unverified_and_drops_the_abandoned(shop):
    shop.write("kb/lessons/old.md", "---\ntitle: Old\ncreated: 2020-01-01\n---\nText.\n")
    [pods] = shop.learn(*t.PODS)["lessons"]
    old = shop.git(
        "commit-tree",
        "-m",
        f"Propose\n\nLesson: {pods['id']}",
        "memkb/proposals^{tree}",
        GIT_AUTHOR_DATE="2020-01-01T00:00:00Z",
    )
    shop.git("update-ref", "refs/heads/memkb/proposals", old)
    [diff] = shop.learn(*t.DIFF, name="two")["lessons"]
    result = shop.json("prune")
    assert [[each["id"] for each in result[key]] for key in ("unverified", "dropped")] == [
        ["old"],
        [pods["id"]],
    ]
    assert shop.ids("proposed") == [diff["id"]] and pods["id"] in shop.git(
        "log", "--all", "--name-only"
    )


def test_the_report_names_the_line_that_teaches_the_failure(taught):
    taught.write("AGENTS.md", "# Rules\n\nSee what runs with `kubectl get deploy --all`.\n")
    taught.learn(*t.PODS, name="two", day=23)
    found = taught.json("report")
    assert (found["totals"]["failures"], found["top_category"]) == (2, "config")
    assert "Correct AGENTS.md:3, which teaches the failing command" in taught.memkb("report")


def test_feedback_moves_the_ranking_and_shows_in_stats(taught):
    def score():
        return taught.json("search", "pods")["hits"][0]["score"]

    before = score()
    taught.memkb("context", "pods in every namespace")
    for words in (
        ["false-positive", taught.id],
        ["false-positive", taught.id],
        ["useful", taught.id],
        ["missed"],
    ):
        taught.memkb("feedback", *words)
    assert score() < before
    stats = taught.json("stats")
    assert [
        stats[key]
        for key in ("feedback_coverage", "usefulness", "false_positive_rate", "missed_rate")
    ] == [1, 0.333, 0.667, 0.5]
    assert stats["failures"] == [
        {"id": taught.id, "before": 1, "after": None, "sessions_before": 1, "sessions_after": 0}
    ]
    assert "Repeats denied: 0" in taught.memkb("stats")
