"""`memkb-hook` as a process: it is quick, it never fails, and it answers in time."""

import json
import subprocess
import sys

import pytest
from filelock import FileLock
from support.folder import Folder
from support.recalling import (
    BAD,
    GOOD,
)

from memkb.env import journal

HEAVY = {"click", "yaml", "git", "dataclasses", "tree_sitter", "subprocess"}


def imported_by(folder, **payload):
    """The modules that a real hook imports for a payload."""
    python = [sys.executable, "-X", "importtime", "-c", "from memkb.hooks import main; main()"]
    log = folder.run(*python, "claude-code", stdin=json.dumps(payload)).stderr
    return {line.rpartition("|")[2].strip() for line in log.partition("| site\n")[2].splitlines()}


@pytest.mark.parametrize("event", ["PreToolUse", "PostToolUse"])
def test_the_usual_path_imports_nothing_heavy(taught, event):
    call = {"tool_input": {"command": "ls | wc"}, "tool_response": {"stdout": "3"}}
    loaded = imported_by(taught, hook_event_name=event, **call)
    assert "memkb.hooks.guard" in loaded
    assert not loaded & {*HEAVY, "whoosh", "pathlib", "typing"}


def test_a_prompt_imports_of_whoosh_only_what_reads_an_index(taught):
    taught.memkb("context", "pods")
    loaded = imported_by(taught, hook_event_name="UserPromptSubmit", prompt="list the pods")
    assert "whoosh.reading" in loaded
    assert not loaded & {*HEAVY, "whoosh.searching", "urllib.request"}


@pytest.mark.parametrize(
    ("arguments", "stdin"),
    [
        (["claude-code"], ""),
        (["claude-code"], "{"),
        (["claude-code"], "[]"),
        (["claude-code"], "null"),
        (["claude-code"], "[" * 100_000),
        (["--what"], "{}"),
        ([], "{}"),
    ],
    ids=range(7),
)
def test_a_broken_call_is_silent_and_journalled(tmp_path, arguments, stdin):
    done = Folder(tmp_path).run("memkb-hook", *arguments, stdin=stdin)
    assert (done.stdout, done.stderr) == ("", "")
    [problem] = journal.read("problems")
    assert problem["where"] == " ".join(["memkb-hook", *arguments])


def test_values_of_the_wrong_kind_are_passed_over(tmp_path):
    assert Folder(tmp_path).hook("PreToolUse", tool_input=3, cwd=7) == {}


@pytest.mark.parametrize("env", [{}, {"MEMKB_DISABLE": "1"}])
def test_a_client_that_needs_a_reply_always_gets_a_valid_pass(tmp_path, env):
    done = Folder(tmp_path).run("memkb-hook", "cursor", "beforeShellExecution", stdin="{", **env)
    assert done.stdout == "{}"


def test_a_hook_that_hangs_gives_up_with_a_pass():
    script = "from memkb import hooks; hooks.DEADLINE = 0.01; hooks.main()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    # Its input is never closed, so it waits for the payload.
    with subprocess.Popen([sys.executable, "-c", script, "cursor"], **pipes) as hook:
        assert hook.wait(60) == 0 and hook.stdout.read() == b"{}"
    assert "gave up" in journal.read("problems")[0]["problem"]


def test_it_can_be_disabled_and_answers_under_a_held_lock(taught, real_hooks):
    assert taught.denial(BAD, env={"MEMKB_DISABLE": "1"}) == ""
    with FileLock(taught.path / ".git/memkb/lock"):
        assert GOOD in taught.denial(BAD)
