"""A place to run memkb and git in.

`Folder.memkb`, `json`, `error` and `hook` run memkb in this process, which is many times quicker.
`Folder.run` starts a real one, for what depends on that: signals, limits, terminals and start-up.
"""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import pytest
from click.testing import CliRunner

from memkb import KnowledgeBase, cli, hooks
from memkb.env import journal, paths
from support import transcripts as t

BIN = Path(sys.executable).parent


ROOT = Path(__file__).parents[2]


CORPUS = ROOT.parent / "shared/corpus"


KEY = "github.com/acme/shop"


class Folder:
    """A place to run memkb and git in."""

    has_real_hooks = False  # the fixture `real_hooks` changes this

    def __init__(self, path, **env):
        self.path, self.env = Path(path), env
        self.path.mkdir(parents=True, exist_ok=True)

    def run(self, *argv, stdin="", status=0, **env):
        done = subprocess.run(
            [str(word) for word in argv],
            cwd=self.path,
            env=os.environ | self.env | env,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert "Traceback (most recent" not in done.stderr or argv[0] != "memkb", done.stderr
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    @contextlib.contextmanager
    def entered(self, **env):
        """This process, in the folder and with its variables."""
        with contextlib.chdir(self.path), mock.patch.dict(os.environ, self.env | env):
            yield

    def call(self, *argv, stdin="", status=0, **env):
        """Like `run("memkb", ...)`."""
        words = [str(word) for word in argv]
        with self.entered(**env), CliRunner().isolation(input=stdin) as streams:
            with pytest.raises(SystemExit) as ended:
                cli.run(words)
            sys.stdout.flush()
            sys.stderr.flush()
            out, err = (stream.getvalue().decode() for stream in streams[:2])
        done = subprocess.CompletedProcess(words, ended.value.code or 0, out, err)
        assert status is None or done.returncode == status, out + err
        return done

    def memkb(self, *argv, **options):
        return self.call(*argv, **options).stdout

    def error(self, *argv, status=1, **options):
        return self.call(*argv, status=status, **options).stderr

    def json(self, *argv, **options):
        words = list(argv)
        words.insert(2 if argv[0] in ("site", "reference") else 1, "--json")
        return json.loads(self.memkb(*words, **options))

    def git(self, *argv, **options):
        who = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
        return self.run("git", *who, *argv, **options).stdout.strip()

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def ids(self, status="approved"):
        return [each["id"] for each in self.json("list", "--status", status)["lessons"]]

    def transcript(self, *calls, name="one", day=22):
        """A Claude Code session in this folder. The file lies outside it."""
        path = Path.home().parent / "sessions" / f"{name}.jsonl"
        path.parent.mkdir(exist_ok=True)
        path.write_text(t.claude(calls, cwd=str(self.path), session=name, day=day), "utf-8")
        return path

    def learn(self, *calls, approve=False, **options):
        flags = ["--approve", "--risky"] * approve
        return self.json("ingest", self.transcript(*calls, **options), *flags)

    def hook(self, event, command="", client="claude-code", session="s1", env=None, **fields):
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(self.path)}
        if command:
            payload |= {"tool_name": "Bash", "tool_input": {"command": command}}
        data = json.dumps(payload | fields)
        if self.has_real_hooks:
            return json.loads(
                self.run("memkb-hook", client, stdin=data, **(env or {})).stdout or "{}"
            )
        with self.entered(**(env or {})), mock.patch.object(journal, "is_hurried", True):
            return json.loads(hooks.respond(client, "", data.encode()) or "{}")

    def denial(self, command, **options):
        reply = self.hook("PreToolUse", command, **options).get("hookSpecificOutput", {})
        return reply.get("permissionDecisionReason", "")

    def tool(self, name, arguments, error=None, **options):
        """What a hook says before a call of another tool, or with `error` after it has failed."""
        event, key = (
            ("PreToolUse", "permissionDecisionReason")
            if error is None
            else ("PostToolUseFailure", "additionalContext")
        )
        reply = self.hook(event, tool_name=name, tool_input=arguments, error=error, **options)
        return reply.get("hookSpecificOutput", {}).get(key, "")

    @property
    def kb(self):
        """The same place, in this process."""
        return KnowledgeBase(cwd=self.path)

    def live(self, *sessions, day=1, **options):
        """Ingest some sessions, each on a day of its own."""
        paths = [
            self.transcript(*calls, name=f"day-{n}", day=n) for n, calls in enumerate(sessions, day)
        ]
        return self.kb.ingest(paths, **options)

    def family(self, words):
        """The id of the backlog's one family whose sightings hold some words."""
        [found] = [
            each["id"] for each in self.kb.backlog()["families"] if words in json.dumps(each)
        ]
        return found

    def after(self, command, output="", failed=False, **options):
        if failed:
            reply = self.hook(
                "PostToolUseFailure", command, error=f"Exit code 1\n{output}", **options
            )
        else:
            reply = self.hook("PostToolUse", command, tool_response={"stdout": output}, **options)
        return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def repository(path, remote="git@github.com:acme/shop.git", commit=True):
    folder = Folder(path)
    folder.git("init", "-q", "-b", "main")
    if remote:
        folder.git("remote", "add", "origin", remote)
    if commit:
        folder.write("app.py", "print('shop')\n")
        folder.git("add", ".")
        folder.git("commit", "-qm", "Start")
    return folder


def reviewed_remote(place):
    """remote.git in a folder: a project whose base is reviewed by pull request."""
    Folder(place).git("init", "-q", "--bare", "-b", "main", "remote.git")
    first = repository(place / "first", str(place / "remote.git"))
    first.memkb("init", "--review", "pr", "--project", KEY)
    first.git("push", "-q", "origin", "main")


def eventually(condition, seconds=60):
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.1)
    return result


def state(*parts):
    return Path(paths.user_dir("state", *parts))


def idle():
    """Wait until the hooks' background worker has nothing left to do."""
    eventually(lambda: not list(state("jobs").glob("[!.]*")))
