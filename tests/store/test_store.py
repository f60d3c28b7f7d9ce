"""Approval and the files, in every state that a repository can be in."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import transcripts as t
from support.folder import KEY, Folder, repository, state
from support.samples import HAND

from memkb.env import project
from memkb.lesson import formats
from memkb.util import markdown
from memkb.util.text import decode, visible


def plain(tmp_path):
    return repository(tmp_path / "app")


def detached(tmp_path):
    folder = plain(tmp_path)
    folder.git("checkout", "-q", "--detach")
    return folder


def worktree(tmp_path):
    plain(tmp_path).git("worktree", "add", "-qb", "fix", "../app fix")
    return Folder(tmp_path / "app fix")


def unborn(tmp_path):
    return repository(tmp_path / "app", remote="", commit=False)


@pytest.mark.parametrize("make", [plain, detached, worktree, unborn])
def test_approval_leaves_the_users_work_alone(tmp_path, make):
    app = make(tmp_path)
    app.write("staged.py", "one\n")
    app.git("add", "staged.py")
    app.write("staged.py", "two\n")
    app.write("notes.txt", "mine\n")
    app.memkb("init")
    app.learn(*t.PODS)
    app.memkb("approve", "--all")
    assert app.git("status", "--porcelain") == "AM staged.py\n?? notes.txt"
    assert app.git("show", ":staged.py") == "one"
    folders = [path.split("/")[1] for path in app.git("show", "--name-only", "--format=").split()]
    counts = ["team"] if app.git("remote") else []
    assert folders == ["evidence", "lessons", *counts]
    assert app.ids("proposed") == [] and len(app.ids()) == 1


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_approval_refuses_in_the_middle_of(shop, operation):
    shop.learn(*t.PODS)
    for branch in ("other", "main"):
        shop.git("checkout", "-q", "-B", branch, "main")
        shop.write("app.py", branch)
        shop.git("commit", "-qam", branch)
    shop.git(operation, "other", status=1)
    assert f"middle of a {operation}" in shop.error("approve", "--all")
    assert len(shop.ids("proposed")) == 1


def test_proposals_stand_alone_and_outlive_an_abandoned_branch(shop):
    shop.git("checkout", "-qb", "feature")
    shop.git("commit", "-q", "--allow-empty", "-m", "Secret work")
    [lesson] = shop.learn(*t.PODS, approve=True)["lessons"]
    assert shop.git("rev-list", "--count", "memkb/proposals") == "1"
    assert "Source: claude-code one.jsonl:2-5" in shop.git("log", "-1", "memkb/proposals")
    assert shop.ids("proposed") == []
    shop.git("checkout", "-q", "main")
    assert shop.ids("proposed") == [lesson["id"]]


def test_a_proposal_from_a_removed_worktree_is_still_there(shop, tmp_path):
    shop.git("worktree", "add", "-q", "../fix")
    Folder(tmp_path / "fix").learn(*[(f"cd {tmp_path}/fix && {c}", o, s) for c, o, s in t.PODS])
    shop.git("worktree", "remove", "../fix")
    lesson = shop.json("show", shop.ids("proposed")[0])
    assert lesson["key"] == KEY and str(tmp_path) not in lesson["text"]


def test_the_proposals_branch_is_not_moved_while_checked_out(shop):
    shop.learn(*t.PODS)
    shop.git("worktree", "add", "-q", "../look", "memkb/proposals")
    assert "is checked out" in shop.error("ingest", shop.transcript(*t.DIFF, name="two"))


def test_a_rejected_lesson_never_returns_and_the_log_says_why(shop):
    pods, diff = (each["id"] for each in shop.learn(*t.PODS, *t.DIFF)["lessons"])
    shop.memkb("reject", pods, "--reason", "obvious: see #12")
    assert shop.learn(*t.PODS, name="two", day=23)["rejected"] == {"rejected_before": 1}
    shop.git("config", "user.name", "Approver")
    shop.git("config", "user.email", "approver@example.com")
    shop.memkb("approve", diff)
    assert (shop.path / f"kb/rejected/{pods}.md").exists() and shop.ids("rejected") == [pods]
    assert shop.json("show", pods)["reason"] == "obvious: see #12"
    path = shop.path / f"kb/lessons/{diff}.md"
    path.write_text(path.read_text() + "\nMore.\n")
    shop.git("commit", "-qam", "Explain more")
    shop.memkb("retire", diff, "--reason", "gh has it now")
    events = [
        (e["action"], e["who"].split()[0], e["why"]) for e in shop.json("log", diff)["events"]
    ]
    assert [event[:2] for event in events] == [
        ("proposed", "memkb"),
        ("approved", "Approver"),
        ("changed", "Test"),
        ("retired", "Approver"),
    ]
    assert [why for *_, why in events[2:]] == ["Explain more", "gh has it now"]
    assert [(e["action"], e["why"]) for e in shop.json("log", pods)["events"]] == [
        ("proposed", ""),
        ("rejected", "obvious: see #12"),
    ]
    assert shop.memkb("context", t.DIFF[0][1]) == "" and shop.json("check")["problems"] == []


def test_risky_lessons_wait_unless_asked_for(shop):
    shop.learn(*t.SUDO)
    assert [each["risk"] for each in shop.json("approve", "--all")["held"]] == ["raises privileges"]
    assert len(shop.json("approve", "--all", "--risky")["lessons"]) == 1


def test_a_broken_lesson_is_named_and_hides_no_other(taught):
    taught.write("kb/lessons/bad.md", "---\ntitle: a\ntags: [x\n---\n")
    for command in (["list"], ["context", t.PODS[0][1]]):
        done = taught.run("memkb", *command)
        assert taught.id in done.stdout and "kb/lessons/bad.md:" in done.stderr


@pytest.mark.parametrize(
    "url",
    [
        "git@github.com:acme/shop.git",
        "https://u:p@github.com/Acme/shop",
        "ssh://git@github.com:22/acme/shop.git/",
    ],
)
def test_every_spelling_of_a_remote_is_one_key(url):
    assert project.normalise_remote(url) == KEY


def test_the_key_is_the_root_commit_without_a_remote_and_init_pins_it(tmp_path):
    app = repository(tmp_path / "app", remote="")
    key = app.json("init")["project"]
    assert app.git("rev-list", "--max-parents=0", "HEAD").startswith(key)
    app.git("remote", "add", "origin", "git@github.com:fork/app.git")
    assert app.learn(*t.PODS)["lessons"][0]["project"] == key
    assert app.json("init")["created"] == []


@pytest.mark.parametrize(
    "data",
    [
        HAND.encode(),
        HAND.replace("\n", "\r\n").encode("utf-8-sig"),
        HAND.encode("utf-16"),
        b"\n\n" + HAND.encode(),
    ],
)
def test_a_hand_written_lesson_reads_as_typed(data):
    lesson = formats.parse_lesson(decode(data), "lessons/ops/mine.md")
    assert (lesson.id, lesson.title, lesson.tags, lesson.created) == (
        "mine",
        "fix #12",
        ["no", "1.10"],
        "2026-08-22",
    )
    assert (lesson.platform, lesson.error, lesson.scope) == (["macos"], "boom", "global")


TEXT = (
    st.one_of(
        st.text(min_size=1, max_size=40),
        st.sampled_from(
            ["`make` failed", "error: see #12", "no", "2026-01-02", "a\n---\nb", "```\n## Worked"]
        ),
    )
    .map(visible)
    .filter(str.strip)
)


@given(TEXT, TEXT)
def test_any_text_survives_the_round_trip(title, error):
    title = " ".join(title.split())
    text = markdown.compose(
        {"title": title, "mine": {"a": [title]}},
        f"## Error\n\n{markdown.fenced(error)}\n\n## Ours\n\nKept.",
    )
    lesson = formats.parse_lesson(markdown.with_keys(text, seen=4), "lessons/x.md")
    assert (lesson.title, lesson.error, lesson.seen) == (title, error, 4)
    assert markdown.with_keys(lesson.text, seen="") == text


def test_check_names_unknown_settings_unreadable_dates_and_the_queries_file(shop):
    shop.write("kb/memkb.toml", 'format = 1\nreveiw = "pr"\n')
    (shop.path / "kb/lessons/a.md").write_text("---\ntitle: A\ncreated: 03/04/2025\n---\n")
    shop.write("kb/queries/shop.yaml", "queries: [")
    found = [
        (each["path"].rpartition("kb/")[2], each["line"])
        for each in shop.json("check", status=1)["problems"]
    ]
    assert found == [("lessons/a.md", 3), ("memkb.toml", 2), ("queries/shop.yaml", 1)]


def test_a_lesson_names_neither_a_linked_worktree_nor_an_unusual_home(shop, home):
    shop.git("worktree", "add", "-q", "../shop-fix")
    linked = Folder(shop.path.parent / "shop-fix")
    file = linked.path / "app.py"
    linked.learn(
        (f"wc --rows {file}", "wc: unrecognized option '--rows'", 1), (f"wc --lines {file}", "3", 0)
    )
    assert shop.json("show", "wc-rows")["worked"] == "wc --lines $REPO/app.py"
    shop.memkb("capture", "--cmd", f"ls {home}/a", "--exit", "2")
    [captured] = state("journal").rglob("*shop*.jsonl")
    assert "ls ~/a" in captured.read_text()
