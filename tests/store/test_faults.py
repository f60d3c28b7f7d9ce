"""Crashes, rivals and a hostile machine. Afterwards nothing is lost and nothing needs repair."""

import json
import os
import random
import resource
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import transcripts as t
from support.folder import KEY, Folder, idle, repository, state
from support.serving import finished, post, serve

KILLS = int(os.environ.get("TEST_KILLS", "8"))
# memkb, killing itself and its children just before its nth process or file operation.
DOOMED = """
import os, sys
from memkb.cli import main
left = int(sys.argv.pop(1))
def watch(event, arguments):
    global left
    if event in ("subprocess.Popen", "os.rename", "os.remove") and (left := left - 1) < 0:
        os.killpg(0, 9)
sys.addaudithook(watch)
main()
"""


def pitfall(number):
    return (f"tool{number} get --old", "error: unknown flag: --old", 1), (
        f"tool{number} get --new",
        "ok",
        0,
    )


@pytest.fixture
def busy(shop):
    """A repository with work of the user's own in every state."""
    shop.write("app.py", "staged\n")
    shop.git("add", "app.py")
    shop.write("app.py", "unstaged\n")
    shop.write("notes.txt", "untracked\n")
    return shop


def assert_sound(app, lessons, status="MM app.py\n?? notes.txt"):
    app.memkb("approve", "--all")
    app.git("fsck", "--strict")
    assert (
        app.json("check")["problems"] == []
        and len(app.ids()) == lessons
        and app.ids("proposed") == []
    )
    assert len(app.json("search", "--limit", 99, "--", "--old")["hits"]) == lessons
    assert app.git("status", "--porcelain") == status
    assert not status or (app.git("show", ":app.py"), (app.path / "app.py").read_text()) == (
        "staged",
        "unstaged\n",
    )


def kill_during(app, rng, *argv):
    """At a counted operation, or by the clock, which can also strike while git is at work."""
    by_clock = rng.random() < 0.3
    command = [
        sys.executable,
        "-c",
        DOOMED,
        str(10**6 if by_clock else rng.randrange(60 if argv[0] != "rebuild" else 12)),
        *map(str, argv),
    ]
    with subprocess.Popen(
        command,
        cwd=app.path,
        env=os.environ | app.env,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        if by_clock:
            time.sleep(rng.uniform(0.2, 1))
            os.killpg(process.pid, 9)
    assert process.returncode in (0, -9)


@pytest.mark.parametrize(
    "seed", sorted({*range(KILLS), 33})
)  # 33 strikes between a write and its rename
def test_kill_9(request, tmp_path, seed):
    rng, victim = random.Random(seed), ["ingest", "approve", "sync", "rebuild"][seed % 4]
    if victim == "sync":
        top = Folder(tmp_path)
        top.git("init", "-q", "--bare", "-b", "main", "remote.git")
        top.memkb("init", "other")
        other = Folder(tmp_path / "other")
        other.git("remote", "add", "origin", tmp_path / "remote.git")
        other.memkb("sync")
        top.git("clone", "-q", "remote.git", "app")
        app = Folder(tmp_path / "app")
        for number, each in enumerate((other, app)):
            each.env["MEMKB_PROJECT"] = KEY
            each.learn(*pitfall(number), approve=True, name=str(number))
        other.memkb("sync")
        kill_during(app, rng, "sync")
        app.memkb("sync")
        assert_sound(app, 2, status="")
        assert app.git("rev-parse", "HEAD") == app.git("ls-remote", "origin", "main").split()[0]
        return
    app = request.getfixturevalue("busy")
    app.learn(*pitfall(0), approve=victim == "rebuild", name="acknowledged")
    path = app.transcript(*pitfall(1))
    kill_during(
        app, rng, victim, *{"ingest": ["--approve", path], "approve": ["--all"]}.get(victim, [])
    )
    app.memkb("ingest", path)
    assert_sound(app, 2)


def test_eight_writers_at_once(busy):
    paths = [busy.transcript(*pitfall(n), *pitfall(99), name=str(n), day=n + 1) for n in range(8)]
    with serve(busy) as client, ThreadPoolExecutor(8) as pool:
        writers = [
            *(lambda p=p: busy.hook("Stop", transcript_path=str(p)) for p in paths[:2]),
            lambda: finished(client, post(client, paths[2].read_text())),
            *(lambda p=p: busy.memkb("ingest", "--approve", p) for p in paths[3:]),
        ]
        for future in [pool.submit(writer) for writer in writers]:
            future.result()
    idle()
    assert_sound(busy, 9)
    assert max(each["seen"] for each in busy.json("list")["lessons"]) == 8


@pytest.mark.parametrize("room", [0, 300, 3000])
@pytest.mark.parametrize("command", ["ingest", "approve"])
def test_a_full_disk(busy, command, room):
    """A limit on file size fails writes as a full disk does, and needs no privilege."""
    busy.learn(*pitfall(0), name="acknowledged")
    path = busy.transcript(*pitfall(1))
    argv = ["memkb", command, *(["--approve", path] if command == "ingest" else ["--all"])]
    done = subprocess.run(
        argv,
        cwd=busy.path,
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert "Traceback" not in done.stderr and (done.returncode, done.stderr[:6]) in (
        (0, ""),
        (1, "Error:"),
    )
    busy.memkb("ingest", path)
    assert_sound(busy, 2)


def test_stale_locks_and_corrupt_caches(busy):
    busy.learn(*pitfall(0), approve=True)
    busy.learn(*pitfall(1), name="two")
    busy.memkb("context", "tool0")
    for path in (*(busy.path / ".git/memkb").rglob("*"), *state().rglob("*")):
        if path.is_file() and path.name != "clone-id":
            path.write_bytes(path.read_bytes()[:-20] + b'\xff{"at": 1}\n[3]\n{"at"')
    busy.write(".git/refs/heads/memkb/proposals.lock", "")
    busy.learn(*pitfall(2), name="three")
    assert_sound(busy, 3)
    busy.memkb("stats")
    assert "damaged" in busy.memkb("doctor", status=None)


def test_a_failing_signing_key_changes_nothing_and_commit_hooks_do_not_run(busy, tmp_path):
    busy.learn(*pitfall(0))
    busy.write(".git/hooks/pre-commit", "#!/bin/sh\ngit stash -q\nexit 1\n").chmod(0o755)
    signer = Folder(tmp_path).write("signer", "#!/bin/sh\nexit 2\n")
    signer.chmod(0o755)
    for key, value in {
        "commit.gpgsign": "true",
        "gpg.program": signer,
        "user.name": "T",
        "user.email": "t@example.com",
    }.items():
        busy.git("config", key, value)
    assert (
        "Repair commit signing" in busy.error("approve", "--all") and len(busy.ids("proposed")) == 1
    )
    signer.write_text(
        "#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho SIGNED\n"
    )
    assert_sound(busy, 1)
    assert "gpgsig SIGNED" in busy.git("cat-file", "commit", "HEAD")


def test_the_users_own_index_lock_is_respected(busy):
    busy.learn(*pitfall(0))
    lock = busy.write(".git/index.lock", "")
    assert "Another git command" in busy.error("approve", "--all") and busy.ids() == []
    lock.unlink()
    assert_sound(busy, 1)


@pytest.mark.parametrize("option", ["--depth=1", "--config=core.autocrlf=true"])
def test_an_unusual_clone(shop, tmp_path, option):
    shop.learn(*pitfall(0), approve=True)
    Folder(tmp_path).git("clone", "-q", option, shop.path.as_uri(), "clone")
    clone = Folder(tmp_path / "clone")
    clone.learn(*pitfall(0), *pitfall(1), name="two", day=23)
    assert_sound(clone, 2, status="")


def test_links_out_of_the_base_are_neither_read_nor_written(shop, tmp_path):
    outside = Folder(tmp_path / "outside")
    secret = outside.write("secret.md", "# Private helm notes\n\nText.\n")
    shop.learn(*pitfall(0), approve=True)
    (link := shop.path / "kb/lessons/link.md").symlink_to(secret)
    done = shop.run("memkb", "search", "private helm")
    assert "Private" not in done.stdout and "leads out of the base" in done.stderr
    assert "leads out" in shop.memkb("check", status=1)
    link.unlink()
    [lesson] = shop.learn(*pitfall(1), name="two")["lessons"]
    (link := shop.path / "kb/evidence" / lesson["id"]).symlink_to(outside.path)
    assert "through a link" in shop.error("approve", "--all") and list(outside.path.iterdir()) == [
        secret
    ]
    link.unlink()
    assert_sound(shop, 2, status="")


def test_an_id_or_key_with_dots_stays_inside(shop, tmp_path):
    shop.memkb("ingest", "--approve", "--project", "../../../escape", shop.transcript(*pitfall(0)))
    shop.memkb("capture", "--project", "../../../escape", "--cmd", "ls", "--exit", 0)
    shop.memkb("site", "build")
    assert "No lesson has the id" in shop.error("reject", "../../app.py", "--reason", "x")
    shop.write("kb/lessons/x.md", "---\nid: ../../escape\ntitle: x\n---\n")
    assert "cannot be an id" in shop.memkb("check", status=1)
    assert {path.parent.name for path in tmp_path.rglob("*escape*")} == {
        "captures",
        "history",
        "project",
    }


def test_a_newer_format_is_refused_and_left_as_it_is(taught):
    taught.write("kb/memkb.toml", "format = 2\n")
    refs, path = taught.git("for-each-ref"), taught.transcript(*t.DIFF, name="two")
    for command in (
        ["list"],
        ["ingest", path],
        ["context", "x"],
        ["init"],
        ["rebuild"],
        ["check", "--fix"],
    ):
        assert "Upgrade memkb" in taught.error(*command)
    assert (
        taught.git("for-each-ref") == refs
        and taught.git("status", "--porcelain") == "M kb/memkb.toml"
    )


def test_a_file_where_the_lessons_belong(shop):
    (shop.path / "kb/lessons").rmdir()
    shop.write("kb/lessons", "oops")
    assert shop.hook("Stop", transcript_path=str(shop.transcript(*t.PODS))) == {}
    idle()
    assert "must be a real folder" in shop.memkb("check", status=1) and "kb/lessons" in shop.error(
        "approve", "--all"
    )


LIMITS = {
    "line": ("ingest", "a.jsonl", t.claude(t.PODS) + '{"a": "', 257, "256 MiB"),
    "document": ("ingest", "a.json", '{\n"a": "\n', 257, "256 MiB"),
    "notes": ("import", "a.md", "# Notes\n", 11, "10 MiB"),
    "lesson": ("list", "kb/lessons/a.md", "# Big\n", 300, "10 MiB"),
    "nesting": (
        "list",
        "kb/lessons/a.md",
        "---\ntitle: " + "[" * 100_000 + "\n---\n",
        0,
        "200 deep",
    ),
}


@pytest.mark.parametrize("limit", LIMITS)
def test_each_limit_is_a_refusal_under_a_memory_cap(tmp_path, limit):
    command, name, head, mib, message = LIMITS[limit]
    app = repository(tmp_path / "app")
    app.memkb("init")
    os.truncate(app.write(name, head), max(len(head), mib << 20))
    cap = (200 << 20,) * 2
    done = subprocess.run(
        ["memkb", command, "--json", *[name] * (command != "list")],
        cwd=app.path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, cap),
    )
    assert message in str(json.loads(done.stdout)), done.stderr


def test_a_huge_hook_payload_is_cut_and_not_refused(taught):
    assert t.PODS[1][0] in taught.after(
        t.PODS[0][0], "x" * 20_000_000 + "\n" + t.PODS[0][1], failed=True
    )


def test_an_approval_that_git_refuses_leaves_nothing_for_the_users_next_commit(shop):
    shop.learn(*t.PODS)
    lock = shop.write(f".git/refs/heads/{shop.git('branch', '--show-current')}.lock", "")
    assert ".lock" in shop.error("approve", "--all")
    assert shop.git("status", "--porcelain") == "" and shop.ids() == []
    lock.unlink()
    assert len(shop.json("approve", "--all")["lessons"]) == 1


def test_a_huge_query_is_read_at_its_ends(taught):
    taught.write("../query", "a" * (40 << 20) + "\n" + t.PODS[0][1])
    found = taught.run(
        "sh", "-c", "ulimit -d 300000; cat ../query ../query ../query ../query | memkb context -"
    )
    assert t.PODS[1][0] in found.stdout


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_signing_needs_no_identity(shop, tmp_path):
    shop.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key")
    for key, value in {
        "commit.gpgsign": "true",
        "gpg.format": "ssh",
        "user.signingkey": tmp_path / "key",
    }.items():
        shop.git("config", key, value)
    shop.learn(*t.PODS, approve=True)
    assert "gpgsig" in shop.git("cat-file", "commit", "HEAD")
