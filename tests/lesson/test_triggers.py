"""Triggers for any tool: what they fit, how they are read, and that hooks act on them."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkb import MemkbError
from memkb.lesson import formats, pattern, trigger
from memkb.lesson.action import Action, Root
from memkb.shell.words import without_heredocs

ROOT = Root("/srv/shop")
SLOW = "^(a|aa)+$"
PATCH = "*** Begin Patch\n*** Update File: vendor/x.sh\n@@\n-a\n+b\n*** End Patch"
VENDOR = {"tool": "edit", "paths": ["vendor"]}
ISSUE = {"tool": "mcp__tracker__create_issue", "matches": '"note":'}


def sh(line, cwd=""):
    return ROOT.command(line, f"/srv/shop/{cwd}")


def tool(name, **arguments):
    return ROOT.call(name, arguments, "/srv/shop")


@pytest.mark.parametrize(
    ("form", "action", "fits"),
    [
        (VENDOR, tool("Edit", file_path="/srv/shop/vendor/x.sh"), True),
        (VENDOR, tool("write_file", file_path="vendor/deep/x.sh"), True),
        (VENDOR, tool("apply_patch", command=PATCH), True),
        (VENDOR, tool("edit", filePath="./src/../vendor/x.sh"), True),
        (VENDOR, tool("Read", file_path="vendor/x.sh"), False),
        (VENDOR, tool("Edit", file_path="vendored/x.sh"), False),
        (VENDOR, tool("Edit", file_path="/srv/shop-old/vendor/x.sh"), False),
        (VENDOR, tool("Edit", file_path="a.sh", new_string="vendor/x.sh"), False),
        (VENDOR, Root("D:\\shop").call("Edit", {"file_path": "d:\\shop\\vendor\\x"}), True),
        ({"tool": "search", "paths": ["**/app.yml"]}, tool("Glob", pattern="**/app.yml"), True),
        ({"tool": "read", "paths": ["*.env"]}, tool("view", path="deep/a.env"), False),
        ({"tool": "*", "paths": ["app/[id]"]}, sh("cat 'app/[id]/page.ts'"), True),
        ({"paths": ["web/*.lock"]}, sh("rm yarn.lock", "web"), True),
        ({"paths": ["web/*.lock"]}, sh("cd web && echo > a.lock"), True),
        ({"paths": ["web/*.lock"]}, sh("rm yarn.lock"), False),
        (ISSUE, tool("mcp__tracker__create_issue", note="x"), True),
        (ISSUE, tool("tracker-create_issue", note="x"), True),
        (ISSUE, tool("mcp_tracker_create_issue", note="x"), True),
        (ISSUE, tool("mcp__tracker__create_issue", title="note"), False),
        ({"tool": "*create_*"}, tool("MCP:create_issue"), True),
        ({"matches": r"push .*\bmain"}, sh("make && git push origin main"), True),
        ({"matches": r"push .*\bmain"}, sh("cat > a <<EOF\ngit push origin main\nEOF"), False),
        ({"matches": "main"}, tool("Read", file_path="main"), False),
        ({"program": "git", "matches": "main"}, sh("git push; echo main"), False),
        ({"program": "git", "matches": "main$"}, sh("git push o main; ls"), True),
        ({"matches": r"cd \$REPO"}, sh("cd /srv/shop && ls"), True),
        ({"matches": "cd $REPO"}, sh("cd /srv/shop && ls"), True),
        ({"program": "./gradlew clean"}, sh("./gradlew clean"), True),
        ({"program": "npm install"}, sh("npm test"), False),
        ({"marks": ["root-path"]}, sh("git -C .. add web/a.js", "web"), False),
        ({"tool": "Read"}, tool("Grep", pattern="x"), False),
        ({"matches": "npm ", "cwd": "."}, sh("npm test"), True),
        ({"matches": "npm ", "cwd": "."}, sh("cd web && npm test"), False),
        ({"matches": "npm ", "cwd": "."}, sh("cd /srv/shop && npm test", "web"), True),
        ({"matches": "cd web", "cwd": "**"}, sh("cd web", "web"), True),
        ({"matches": "cd web", "cwd": "**"}, sh("cd web"), False),
    ],
)
def test_what_a_trigger_fits(form, action, fits):
    form = formats.read_trigger(form)
    assert trigger.fits(form, action) == fits
    assert not fits or any(needle in action.haystack for needle in trigger.needles(form))


@pytest.mark.parametrize(
    ("mark", "marked", "plain"),
    [
        ("root-path", "git add web/a.js", "cd .. && git add web/a.js"),
        ("root-path", "cd web && ls", "echo web/a.js"),
        ("root-path", "grep -r x web", "grep -r web ."),
        ("literal-glob", "grep -r x --include=*.py .", "grep -r x --include='*.py' ."),
        ("literal-glob", "gh api a/b?ref=main", "ls *.md"),
        ("literal-glob", "git add app/[id]/a.ts", "echo $? ${a[0]}"),
        ("literal-glob", "find . -name *.py", "noglob find . -name *.py"),
        ("equals-word", "echo ====", "echo '====' a=b"),
        ("backticks", 'rg "use `x`"', "rg 'use `x`'"),
        ("backslash-path", "cd C:\\code", "cd 'C:\\code'"),
        ("and-or", "a && b", "echo 'a && b'"),
        ("heredoc", "python - <<PY\n1\nPY", "echo '<<'"),
        ("multiline", 'python -c "\n1"', "a\nb"),
    ],
)
def test_a_mark_is_seen_only_where_the_shell_sees_it(mark, marked, plain):
    form = {"marks": [mark]}
    assert trigger.fits(form, sh(marked, "web")) and not trigger.fits(form, sh(plain, "web"))


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("git push", "must be a mapping"),
        ({"regex": "x"}, "no key `regex`"),
        ({"cwd": "web"}, "needs a `program`"),
        ({"tool": "*"}, "needs a `program`"),
        ({"has": ["-x"], "matches": "a"}, "to go with `has`"),
        ({"tool": "edit", "program": "sed"}, "for shell commands"),
        ({"matches": "("}, "no regular expression"),
        ({"matches": "(a{9999}){9999}"}, "too large"),
        ({"matches": ["a"]}, "one text"),
        ({"program": "x", "has": [3]}, "list of texts"),
        ({"marks": ["glob"]}, "no mark 'glob'"),
    ],
)
def test_a_trigger_that_makes_no_sense_is_refused(form, message):
    with pytest.raises(MemkbError, match=re.escape(message)):
        formats.read_trigger(form)


PIECES = st.sampled_from(["ab", "B", "c?", "(a|bc)", "(?:ca)+", "[ab]", "a*", "(?!b)", "|", "(b|)"])


@given(st.lists(PIECES, min_size=1, max_size=5), st.text("abcB", max_size=8))
def test_whatever_a_pattern_matches_holds_one_of_its_needles(pieces, text):
    source = "".join(pieces)
    assert not re.search(source, text) or any(n in text.lower() for n in pattern.needles(source))


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("cat > a <<'EOF'\nbody\nEOF\nls", "cat > a <<'EOF'\n…\nEOF\nls"),
        ("cat > a <<EOF\nbody\nnever closed", "cat > a <<EOF\n…\nEOF"),
        ("@'\nbody\n'@ | Set-Content a", "@'\n…\n'@ | Set-Content a"),
        ("echo $((1 << 2))", "echo $((1 << 2))"),
    ],
)
def test_bodies_are_left_out_of_a_line(line, kept):
    assert without_heredocs(line) == kept


def guarded(shop, form, extra=""):
    shop.write(
        "kb/lessons/rule.md",
        f"---\ntitle: Mind the rule\ntrigger: {json.dumps(form)}\n---\n{extra}",
    )
    shop.kb.rebuild()
    return shop


def test_a_pattern_past_its_deadline_lets_the_call_pass_and_fails_check(shop):
    line = "a" * 60 + "!"
    guarded(shop, {"matches": SLOW}, f"## Failed\n```sh\n{line}\n```\n")
    assert not trigger.fits({"matches": SLOW}, Action(line))
    assert shop.denial("aaaa") and not shop.denial(line, session="other")
    assert ["too slow" in each["message"] for each in shop.kb.check()["problems"]] == [True]


def test_a_trigger_for_one_shell_is_silent_under_another(shop):
    guarded(shop, {"marks": ["literal-glob"], "shell": "zsh"})
    line = "grep -r x --include=*.py ."
    assert not shop.denial(line, env={"SHELL": "/bin/bash"})
    assert shop.denial(line, env={"SHELL": "/usr/bin/zsh"})


EDITS = {
    "claude-code": {
        "hook_event_name": "PreToolUse",
        "tool_name": "Edit",
        "tool_input": {"file_path": "vendor/x"},
    },
    "codex": {
        "hook_event_name": "PreToolUse",
        "tool_name": "apply_patch",
        "tool_input": {"command": PATCH},
    },
    "copilot": {"event": "preToolUse", "toolName": "edit", "toolArgs": '{"path": "vendor/x"}'},
    "cursor": {
        "hook_event_name": "preToolUse",
        "tool_name": "Write",
        "tool_input": {"file_path": "vendor/x"},
    },
    "gemini": {
        "hook_event_name": "BeforeTool",
        "tool_name": "replace",
        "tool_input": {"file_path": "vendor/x"},
    },
    "pi": {"event": "before", "tool_name": "edit", "tool_input": {"path": "vendor/x"}},
    "opencode": {"event": "before", "tool_name": "write", "tool_input": {"filePath": "vendor/x"}},
}


@pytest.mark.parametrize("client", EDITS)
def test_every_client_is_denied_an_edit_once(shop, client):
    guarded(shop, VENDOR)
    payload = json.dumps(EDITS[client] | {"cwd": str(shop.path), "session_id": "s"})
    elsewhere = shop.run("memkb-hook", client, stdin=payload.replace("vendor", "src")).stdout
    first, second = (shop.run("memkb-hook", client, stdin=payload).stdout for _ in range(2))
    assert "deny" in first and "Mind the rule" in first
    assert elsewhere == second == ("{}" if client == "cursor" else "")


def test_a_correction_guards_once_approved_though_its_call_works(shop):
    shop.live([("git push origin main", "done", 0)])
    form = "{program: git, args: [push], has: [main]}"
    said = shop.memkb(
        "add", "--title", "Don't push to main; open a pull request", "--trigger", form
    )
    assert "0 failed calls and 1 that worked" in said and not shop.denial("git push origin main")
    shop.memkb("approve", "--all")
    assert shop.kb.check()["problems"] == []
    assert "against a rule" in shop.denial("git push origin main")
    shop.after("git push origin main", "done")
    assert "open a pull request" in shop.denial("git push -u origin main", session="next")
    assert not shop.denial("git push origin topic", session="third")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"trigger": "{program: "}, "The trigger cannot be read"),
        ({"trigger": {"program": "git"}, "failed": "make"}, "does not fit its own failed command"),
        ({"trigger": {"matches": "ghp_" + "a" * 30}}, "looks like a secret"),
    ],
)
def test_add_refuses_a_trigger_that_cannot_serve(shop, fields, message):
    with pytest.raises(MemkbError, match=message):
        shop.kb.add({"title": "A rule", **fields})
    assert shop.ids("proposed") == []


@pytest.mark.parametrize("level", ["user", "project"])
def test_doctor_notices_hooks_for_the_shell_alone_and_install_upgrades_them(shop, home, level):
    hook = {
        "type": "command",
        "command": "memkb-hook claude-code 2>/dev/null || true",
        "timeout": 10,
    }
    own = {"matcher": "Edit", "hooks": [{"type": "command", "command": "./mine.sh"}]}
    path = (home if level == "user" else shop.path) / ".claude/settings.json"
    path.parent.mkdir()
    path.write_text(
        json.dumps(
            {"hooks": {"PreToolUse": [own, {"matcher": "Bash|PowerShell", "hooks": [hook]}]}}
        )
    )
    [problem] = shop.json("doctor", status=1)["problems"]
    shop.run(*re.search("`(.*)`", problem["remedy"])[1].split())
    mine, ours = json.loads(path.read_text())["hooks"]["PreToolUse"]
    assert mine == own and "matcher" not in ours and shop.json("doctor")["problems"] == []


def test_a_correction_may_name_its_path_as_the_agent_saw_it(shop):
    shop.kb.add({"title": "Generated", "trigger": {"tool": "edit", "paths": [f"{shop.path}/gen"]}})
    [lesson] = shop.kb.approve()["lessons"]
    assert shop.kb.show(lesson["id"])["trigger"]["paths"] == ["gen"]
    assert shop.kb.add({"title": "Nothing", "trigger": "{}"})["decision"] == "deferred"
