"""Crashes, rivals and a hostile machine. Afterwards nothing is lost and nothing needs repair."""

import os
import random
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from support import transcripts as t
from support.folder import KEY, Folder, idle, state
from support.serving import finished, post, serve
from support.soundness import assert_sound, pitfall

from memkb.env.paths import user_dir

KILLS = int(os.environ.get("TEST_KILLS", "4"))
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


def kill_during(app, rng, *argv):
    """Kill memkb at a counted operation, or by the clock, which can also strike within git."""
    by_clock = rng.random() < 0.3
    operations = rng.randrange(12 if argv[0] == "rebuild" else 60)
    if by_clock:
        operations = 10**6
    with subprocess.Popen(
        [sys.executable, "-c", DOOMED, str(operations), *map(str, argv)],
        cwd=app.path,
        env=os.environ | app.env,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        if by_clock:
            time.sleep(rng.uniform(0.2, 1))
            os.killpg(process.pid, 9)
    assert process.returncode in (0, -9)


@pytest.fixture(params=range(1, 1 + KILLS // 4))
def rng(request):
    """One for each round of the four tests of kills."""
    return random.Random(f"{request.node.originalname} {request.param}")


def test_a_killed_ingest(busy, rng):
    busy.learn(*pitfall(0), name="acknowledged")
    path = busy.transcript(*pitfall(1))
    kill_during(busy, rng, "ingest", "--approve", path)
    busy.memkb("ingest", path)
    assert_sound(busy, 2)


def test_a_killed_approval(busy, rng):
    busy.learn(*pitfall(0), name="acknowledged")
    kill_during(busy, rng, "approve", "--all")
    busy.learn(*pitfall(1))
    assert_sound(busy, 2)


def test_a_killed_rebuild(busy, rng):
    busy.learn(*pitfall(0), approve=True, name="acknowledged")
    kill_during(busy, rng, "rebuild")
    busy.learn(*pitfall(1))
    assert_sound(busy, 2)


def test_a_killed_sync(tmp_path, rng):
    top = Folder(tmp_path)
    top.git("init", "-q", "--bare", "-b", "main", "remote.git")
    top.memkb("init", "other")
    other = Folder(tmp_path / "other")
    other.git("remote", "add", "origin", tmp_path / "remote.git")
    other.memkb("sync")
    top.git("clone", "-q", "remote.git", "app")
    app = Folder(tmp_path / "app")
    for number, clone in enumerate((other, app)):
        clone.env["MEMKB_PROJECT"] = KEY
        clone.learn(*pitfall(number), approve=True, name=str(number))
    other.memkb("sync")
    kill_during(app, rng, "sync")
    app.memkb("sync")
    assert_sound(app, 2, status="")
    assert app.git("rev-parse", "HEAD") == app.git("ls-remote", "origin", "main").split()[0]


@pytest.mark.usefixtures("real_hooks")
def test_eight_writers_at_once(busy):
    paths = [busy.transcript(*pitfall(n), *pitfall(99), name=str(n), day=n + 1) for n in range(8)]
    with serve(busy) as client, ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(lambda: finished(client, post(client, paths[0].read_text())))]
        for path in paths[1:3]:
            writers.append(pool.submit(busy.hook, "Stop", transcript_path=str(path)))
        for path in paths[3:]:
            writers.append(pool.submit(busy.run, "memkb", "ingest", "--approve", path))
        for writer in writers:
            writer.result()
    idle()
    assert_sound(busy, 9)
    assert max(each["seen"] for each in busy.json("list")["lessons"]) == 8


@pytest.mark.parametrize("command", ["ingest", "approve"])
def test_a_full_disk(busy, command):
    """A limit on file size fails writes as a full disk does, and needs no privilege."""
    busy.learn(*pitfall(0), name="acknowledged")
    path = busy.transcript(*pitfall(1))
    arguments = {"ingest": ["--approve", path], "approve": ["--all"]}[command]
    for room in (0, 300, 3000):
        done = subprocess.run(
            ["memkb", command, *arguments],
            cwd=busy.path,
            capture_output=True,
            text=True,
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room)),
        )
        assert "Traceback" not in done.stderr
        has_failed = (done.returncode, done.stderr[:6]) == (1, "Error:")
        assert has_failed or (room and (done.returncode, done.stderr) == (0, ""))
    busy.memkb("ingest", path)
    assert_sound(busy, 2)


def test_stale_locks_and_corrupt_caches(busy):
    busy.learn(*pitfall(0), approve=True)
    busy.learn(*pitfall(1), name="two")
    busy.memkb("context", "tool0")
    for folder in (busy.path / ".git/memkb", state(), Path(user_dir("cache"))):
        for path in folder.rglob("*"):
            if path.is_file() and path.name != "clone-id":
                path.write_bytes(path.read_bytes()[:-20] + b'\xff{"at": 1}\n[3]\n{"at"')
    os.utime(busy.write(".git/refs/heads/memkb/proposals.lock", ""), (0, 0))
    busy.learn(*pitfall(2), name="three")
    assert_sound(busy, 3)
    busy.memkb("stats")
    assert "damaged" in busy.memkb("doctor", status=None)


@pytest.mark.parametrize("option", ["--depth=1", "--config=core.autocrlf=true"])
def test_an_unusual_clone(shop, tmp_path, option):
    shop.learn(*pitfall(0), approve=True)
    Folder(tmp_path).git("clone", "-q", option, shop.path.as_uri(), "clone")
    clone = Folder(tmp_path / "clone")
    clone.learn(*pitfall(0), *pitfall(1), name="two", day=23)
    assert_sound(clone, 2, status="")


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


def test_a_file_where_the_lessons_belong(shop):
    (shop.path / "kb/lessons").rmdir()
    shop.write("kb/lessons", "oops")
    assert shop.hook("Stop", transcript_path=str(shop.transcript(*t.PODS))) == {}
    idle()
    assert "must be a real folder" in shop.memkb("check", status=1) and "kb/lessons" in shop.error(
        "approve", "--all"
    )
