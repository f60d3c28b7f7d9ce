"""`doctor` proves that each client's hooks work, that they run, and that its sessions can be read."""

import json
import os
import sqlite3
import time
from contextlib import closing

import pytest
from support import transcripts as t
from support.folder import Folder, repository, state

from memkb import clients, install
from memkb.env import journal
from memkb.reports import client_checks


def problems(root=None):
    return [f"{each.state}. {each.remedy}" for each in client_checks.checks(root) if each.remedy]


def later(path):
    """Date a file after the install, however slowly the test runs."""
    os.utime(path, (time.time() + 3600,) * 2)


def days_ago(days, path):
    os.utime(path, (time.time() - days * 86400,) * 2)


def test_every_client_passes_and_no_trace_is_left(shop, home):
    install.install(clients.CLIENTS, None, dry_run=False)
    install.install(["claude-code", "cursor"], shop.path, dry_run=False)
    before = set(home.rglob("*")) | set(shop.path.rglob("*"))
    found = list(client_checks.checks(shop.path))
    assert not any(remedy for _, remedy in found)
    assert sum("stop and explain" in text for text, _ in found) == len(clients.CLIENTS) + 2
    assert set(home.rglob("*")) | set(shop.path.rglob("*")) == before
    assert not state("hooks").exists()


def test_a_hook_that_does_not_answer_is_a_problem(shop, tmp_path, monkeypatch):
    install.install(["gemini"], shop.path, dry_run=False)
    for name in ("memkb-hook", "memkb-front"):
        Folder(tmp_path).write(f"bin/{name}", "#!/bin/sh\nexit 1\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    [problem] = problems(shop.path)
    assert (
        "BeforeTool hook gave no advice" in problem
        and "memkb install gemini --level project" in problem
    )


def test_a_command_that_a_project_has_changed_is_not_run(shop):
    install.install(["cursor"], shop.path, dry_run=False)
    path = shop.path / ".cursor/hooks.json"
    path.write_text(path.read_text().replace("set payload", f"touch '{shop.path}/ran'"))
    [problem] = problems(shop.path)
    assert "differ" in problem and not (shop.path / "ran").exists()


@pytest.mark.usefixtures("no_trial")
def test_the_last_run_of_a_hook_is_shown(user):
    install.install(["claude-code"], None, dry_run=False)
    assert "claude-code (user): has not run yet" in user.memkb("doctor")
    user.hook("Stop")
    assert "last ran: stop" in user.memkb("doctor")


@pytest.mark.usefixtures("no_trial")
def test_a_client_that_was_used_while_no_hook_ran(user):
    session = user.write(".codex/sessions/rollout-1.jsonl", t.codex_items(t.PODS))
    os.utime(session, (1, 1))
    install.install(["codex"], None, dry_run=False)
    assert problems() == []
    later(session)
    [problem] = problems()
    assert "used since the install, and no hook ran" in problem and "trust" in problem
    journal.touch("hooks/codex.start")
    assert problems() == []


@pytest.mark.usefixtures("no_trial")
def test_a_projects_hooks_are_not_blamed_for_a_session_elsewhere(shop, user):
    install.install(["claude-code"], shop.path, dry_run=False)
    later(user.write(".claude/projects/a/1.jsonl", t.claude(t.PODS, cwd="/work/other")))
    assert problems(shop.path) == []
    later(user.write(".claude/projects/b/2.jsonl", t.claude(t.PODS, cwd=str(shop.path))))
    assert "no hook ran" in problems(shop.path)[0]


@pytest.mark.usefixtures("no_trial")
def test_hooks_that_have_stopped_running(user, home):
    install.install(["claude-code"], None, dry_run=False)
    user.hook("SessionStart")
    user.write(".claude/projects/a/1.jsonl", t.claude(t.PODS))
    days_ago(60, home / ".claude/settings.json")
    days_ago(0.1, state("hooks", "claude-code.start"))
    assert problems() == []
    days_ago(59, state("hooks", "claude-code.start"))
    [problem] = problems()
    assert "no hook has run since" in problem and "turn hooks off" in problem


@pytest.mark.usefixtures("no_trial")
def test_a_hook_in_another_project_does_not_vouch_for_this_one(shop, user, tmp_path):
    install.install(["claude-code"], shop.path, dry_run=False)
    days_ago(1, shop.path / ".claude/settings.json")
    user.write(".claude/projects/a/1.jsonl", t.claude(t.PODS, cwd=str(shop.path)))
    repository(tmp_path / "other").hook("SessionStart")
    assert "no hook ran" in problems(shop.path)[0]
    shop.hook("SessionStart")
    assert problems(shop.path) == []


@pytest.mark.usefixtures("no_trial")
def test_a_project_with_a_longer_name_is_another_one(shop, user):
    install.install(["cursor"], shop.path, dry_run=False)
    row = json.dumps({"role": "assistant", "message": {"content": [{"type": "tool_use"}]}})
    name = "-".join(shop.path.parts[1:])
    later(user.write(f".cursor/projects/{name}-admin/agent-transcripts/c1/c1.jsonl", row))
    assert problems(shop.path) == []
    later(user.write(f".cursor/projects/{name}/agent-transcripts/c2/c2.jsonl", row))
    never_ran, unrecorded = problems(shop.path)
    assert "no hook ran" in never_ran and "no hook recorded them" in unrecorded


@pytest.mark.usefixtures("no_trial")
def test_sessions_that_yield_no_calls(user):
    install.install(["claude-code"], None, dry_run=False)
    journal.touch("hooks/claude-code.start")
    user.write(".claude/projects/a/1.jsonl", t.claude(t.PODS))
    assert "claude-code's newest session gives 2 calls" in user.memkb("doctor")
    user.write(
        ".claude/projects/a/1.jsonl", t.claude(t.PODS).replace("tool_use", "tool_invocation")
    )
    assert "holds calls, and memkb can read none" in user.memkb("doctor", status=1)


@pytest.mark.usefixtures("no_trial")
def test_cursor_calls_that_no_hook_recorded(user):
    install.install(["cursor"], None, dry_run=False)
    journal.touch("hooks/cursor.start")
    row = {"role": "assistant", "message": {"content": [{"type": "tool_use", "name": "Shell"}]}}
    later(user.write(".cursor/projects/p/agent-transcripts/c1/c1.jsonl", json.dumps(row)))
    [problem] = problems()
    assert "no hook recorded them" in problem


@pytest.mark.usefixtures("no_trial")
def test_a_database_in_an_unknown_form(shop, home, monkeypatch):
    install.install(["opencode"], None, dry_run=False)
    monkeypatch.setenv("OPENCODE_DB", str(home / "own.db"))
    with closing(sqlite3.connect(home / "own.db")) as db:
        db.execute("create table session_v9 (id)")
    [problem], [skipped] = problems(), shop.kb.ingest()["skipped"]
    assert "no table of sessions" in problem and "no table of sessions" in skipped["reason"]


def test_a_projects_hooks_need_memkb_on_the_path(tmp_path, monkeypatch):
    install.install(["gemini"], tmp_path / "app", dry_run=False)
    monkeypatch.setenv("PATH", str(tmp_path / "empty"))
    [problem] = problems(tmp_path / "app")
    assert "memkb-hook is not on PATH" in problem
