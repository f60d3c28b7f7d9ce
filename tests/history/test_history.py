"""The history of calls: what it keeps, what it never keeps, and its families of failures."""

import gzip
import json
import os
import random
import shutil
import stat

import pytest
from support import transcripts as t
from support.folder import KEY, repository, state

from memkb import KnowledgeBase, MemkbError
from memkb.history import families
from memkb.history.archive import History
from memkb.lesson import marker

TOKEN = "ghp_" + "a1B2" * 9
HOOK = "Hook PreToolUse:Bash denied this tool"


def stored():
    return "".join(gzip.decompress(p.read_bytes()).decode() for p in state("history").rglob("*.gz"))


def calls_of(tmp_path, *sessions, write=t.claude):
    """With no repository, and so quickly."""
    kb = KnowledgeBase(project=KEY)
    for day, calls in enumerate(sessions, 1):
        text = write(calls, session=str(day), day=day) if write is t.claude else write(calls)
        (path := tmp_path / f"{day}.jsonl").write_text(text)
        kb.ingest(path)
    return History(KEY).calls()


@pytest.mark.parametrize(
    ("call", "outcome", "error"),
    [
        (("make", "done", 0), "good", ""),
        (("make 2>/dev/null", "", 0), "unsure", ""),
        (("make || true", "", 0), "unsure", ""),
        (("grep x a.py", "", 1), "void", ""),
        (("make", "The user doesn't want to proceed with this tool use.", None), "void", ""),
        (("make", "<tool_use_error>Sibling tool call errored</tool_use_error>", None), "void", ""),
        (("make", marker.wrap(f"{marker.DENIAL} it has failed before."), None), "void", ""),
        ((("Edit", {"file_path": "a"}), "String to replace not found in file.", None), "void", ""),
        (("cat log.txt", "Error: an old error", 0), "good", ""),
        (("git merge main", HOOK, None), "blocked", HOOK),
        (("make", "Command timed out after 2m", None), "timeout", "timed out"),
        (
            (
                "make",
                "Command did not complete within its 9s timeout and was moved to the background",
                0,
            ),
            "timeout",
            "timed out",
        ),
        (
            ("ls a | head", "ls: a: No such file or directory", 0),
            "hidden",
            "ls: a: No such file or directory",
        ),
        (
            (("mcp__x__y", {}), "MCP error -32602: no note", None),
            "failed",
            "MCP error -32602: no note",
        ),
        ((("Wait", {"time_ms": 1}), "time_ms is too low", 0), "hidden", "time_ms is too low"),
        (
            ("git commit", "[SKIPPED] no files\na.md:3 MD040 needs a language\nscript failed", 1),
            "failed",
            "a.md:3 MD040 needs a language",
        ),
        (
            ("x", "~/.zshenv:3: no such file\n12 | throw error\nno space left", 1),
            "failed",
            "no space left",
        ),
    ],
)
def test_each_call_is_kept_with_its_outcome(tmp_path, call, outcome, error):
    assert [(each.outcome, each.error) for each in calls_of(tmp_path, [call])] == [(outcome, error)]


@pytest.mark.parametrize("write", t.FORMATS)
def test_every_format_reaches_the_history(tmp_path, write):
    failed, worked = calls_of(tmp_path, t.PODS, write=write)
    assert (failed.error, worked.outcome) == ("error: unknown flag: --all", "good")


def test_a_line_that_every_command_prints_is_no_error(tmp_path):
    noise = "bash: line 1: nvm: command not found\n"
    calls = [(line, noise, 0) for line in ("ls", "pwd", "make", "date")] + [
        ("go x", noise + "error: bad x", 2)
    ]
    assert [each.error for each in calls_of(tmp_path, calls)] == [""] * 4 + ["error: bad x"]


def test_it_holds_no_secret_home_or_body_and_is_its_owners_alone(tmp_path):
    os.umask(0o022)
    calls = [
        (f"curl -H 'Authorization: {TOKEN}' /home/ann/x", f"error: bad token {TOKEN}", 1),
        f"The token {TOKEN} is wrong.\n```\nBODY\n```",
        ("export DB_PASSWORD=Tr0ub4dor", "", 0),
        ("psql", "error: Tr0ub4dor was refused", 1),
        ("cat > a.py <<'EOF'\nBODY\nEOF", "", 0),
        ("cat a.py b.py", "BODY is not here\ncat: b.py: No such file or directory", 1),
        ("cat a.py", "BODY failed", 0),
        (("Write", {"file_path": "a.py", "content": "BODY"}), "Wrote BODY", 0),
        (
            ("Edit", {"file_path": "a.py", "old_string": "BODY"}),
            "String to replace not found: BODY",
            None,
        ),
        (("Read", {"file_path": "a.py"}), "1 BODY error", 0),
        (("mcp__fs__save", {"path": "a.py", "content": "BODY"}), "ok", 0),
        (("mcp__ide__replace", {"needle": "BODY", "repl": "BODY"}), "ok", 0),
        (
            ("Write", {"file_path": "a", "content": "BODY = 3"}),
            "Refused by a linter:\n 1 BODY = 3",
            None,
        ),
        ("apply_patch '*** Begin Patch\n+BODY\n*** End Patch'", "", 0),
        (("mcp__web__type", {"element": "Password field", "text": "Tr1al"}), "ok", 0),
        (
            (
                "mcp__run__job",
                {"env": [{"name": "DB_PASSWORD", "value": "Tr1al"}], "cookie": "Tr1al"},
            ),
            "ok",
            0,
        ),
    ]
    assert len(calls_of(tmp_path, calls)) == 15
    assert [word for word in ("BODY", TOKEN, "Tr0ub4dor", "Tr1al", "ann") if word in stored()] == []
    modes = {
        stat.S_IMODE(p.stat().st_mode) for p in (state("history"), *state("history").rglob("*"))
    }
    assert modes == {0o700, 0o600}


def test_it_is_redacted_again_when_it_is_read(shop):
    shop.live(
        [("deploy --as PLACE", "error: bad key PLACE", 1), ("deploy PLACE", "ok", 0), "Use PLACE."]
    )
    [path] = state("history").rglob("*.gz")
    path.write_bytes(gzip.compress(stored().replace("PLACE", TOKEN).encode()))
    page = shop.kb.backlog()
    lesson = {"families": [page["families"][0]["id"]], "title": "deploy", "cause": "c", "tip": "t"}
    shown = json.dumps([page, shop.kb.teach([lesson | {"trigger": {"program": "deploy"}}])])
    assert "[REDACTED:github-token]" in shown and TOKEN not in shown + shop.git(
        "log", "-p", "--all"
    )


def test_it_outlives_its_transcripts_and_serves_replay(shop, tmp_path):
    shop.live(t.PODS, t.PODS, approve=True)
    shutil.rmtree(tmp_path / "sessions")
    replayed = shop.kb.replay()
    assert (replayed["calls"], replayed["lessons"][0]["stopped"]) == (4, 2)


def test_a_growing_or_forked_transcript_counts_each_call_once(shop):
    calls = [("ls", "", 0), t.SUDO[0], "It needs a group.", ("pwd", "", 0), *t.PODS]
    for end in range(1, len(calls) + 1):
        shop.kb.ingest(shop.transcript(*calls[:end]))
    shop.kb.ingest(shop.transcript(*calls, name="fork"))
    kept = History(KEY).calls()
    assert [call.text for call in kept] == [call[0] for call in calls if isinstance(call, tuple)]
    assert kept[1].said == "It needs a group."


def test_the_oldest_sessions_leave_at_the_limit(shop, monkeypatch):
    rng = random.Random(0)
    monkeypatch.setenv("MEMKB_HISTORY_MEGABYTES", "0.003")
    shop.live(*([(f"echo {rng.randbytes(400).hex()}", "", 0)] for _ in range(9)))
    [summary] = shop.kb.history()["projects"]
    assert (
        summary["bytes"] <= 3000
        and summary["first"] > "2026-08-03"
        and summary["last"] == "2026-08-09"
    )


def test_it_can_be_turned_off_and_a_dry_run_keeps_nothing(shop, monkeypatch):
    shop.live(t.PODS, dry_run=True)
    monkeypatch.setenv("MEMKB_HISTORY_MEGABYTES", "0")
    assert len(shop.live(t.PODS)["lessons"]) == 1 and not state("history").exists()
    monkeypatch.setenv("MEMKB_HISTORY_MEGABYTES", "lots")
    with pytest.raises(MemkbError, match="must be a number"):
        shop.live(t.PODS)


def test_it_is_erased_for_one_project_or_all_and_stays_erased(shop, tmp_path):
    other = repository(tmp_path / "other", "git@github.com:acme/other.git")
    shop.live([t.SUDO[0]])
    other.live(t.DIFF, day=5)
    assert f"Erased {KEY}: 1 call" in shop.memkb("history", "--erase")
    shop.live([t.SUDO[0], ("ls", "", 0)])
    assert "docker" not in stored() and "gh pr diff" in stored()
    shop.memkb("history", "--erase", "--all-projects")
    (folder := tmp_path / "home/.claude/projects").mkdir(parents=True)
    shutil.copy(shop.transcript(*t.PODS), folder)
    assert not state("history").exists() and shop.kb.replay()["calls"] == 0
    shop.live([t.SUDO[0]], fresh=True)
    assert "docker" in stored()


@pytest.mark.parametrize("command", ["backlog", "ingest", "replay"])
def test_what_an_earlier_release_has_read_is_taken_in(shop, command):
    shop.live(t.PODS, t.DIFF, [t.SUDO[0]])
    shutil.rmtree(state("history"))
    (shop.path / ".git/memkb/read").rename(shop.path / ".git/memkb/cursors")
    shop.transcript(name="day-3").unlink()
    shop.memkb(command)
    assert len(History(KEY).calls()) == 4 and not (shop.path / ".git/memkb/cursors").exists()
    assert shop.kb.ingest(shop.path.parent / "sessions")["files"] == {"read": 0, "unchanged": 2}


def test_a_damaged_file_costs_only_its_own_session(shop):
    shop.live(t.PODS[:1], t.DIFF[:1])
    path = min(state("history").rglob("*.gz"))
    path.write_bytes(path.read_bytes()[:50])
    assert len(shop.kb.backlog()["families"]) == 1 and "damaged" in shop.memkb("doctor", status=1)


def missing(path, *folder):
    return (f"cat {path}", f"cat: {path}: No such file or directory", 1, *folder)


@pytest.mark.parametrize(
    ("one", "other", "is_one_cause"),
    [
        (
            ("ls *.a", "zsh:1: no matches found: *.a", 1),
            ("rm b/*", "(eval):2: no matches found: b/*", 1),
            True,
        ),
        (
            ("rg a", "bash: rg: command not found", 127),
            ("rg b", "zsh: command not found: rg", 127),
            True,
        ),
        (
            ("rg a", "bash: rg: command not found", 127),
            ("fd b", "bash: fd: command not found", 127),
            False,
        ),
        (("gh x --a", "unknown flag: --a", 1), ("gh x --b", "unknown flag: --b", 1), False),
        (("git merge a", HOOK, None), ("cd x && git merge b", HOOK, None), True),
        (("git merge a", HOOK, None), ("rm -r b", HOOK, None), False),
        (
            missing("cmd/a.go"),
            (("Read", {"file_path": "cmd/b.go"}), "File does not exist.", None),
            True,
        ),
        (missing("cmd/a.go"), missing("lib/b.go"), False),
        (missing("src/a.go"), missing("src/b.go"), False),
        (missing("web/a.js", "web"), missing("api/b.go", "api"), True),
    ],
)
def test_a_family_is_failures_with_one_cause(tmp_path, one, other, is_one_cause):
    calls = calls_of(tmp_path, [("cat src/main.go", "", 0), one], [("ls", "", 0), other])
    assert len(families.group(calls)) == (1 if is_one_cause else 2)
