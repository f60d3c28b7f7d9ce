"""What the history keeps of each call, and what it never keeps."""

import gzip
import json
import os
import stat

import pytest
from support import transcripts as t
from support.folder import state
from support.history import HOOK, calls_of, stored

from memkb.lesson import marker

TOKEN = "ghp_" + "a1B2" * 9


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
