"""`memkb-front` starts the hook for every call that a lesson is about, and for few others."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import transcripts as t
from support.folder import BIN, ROOT, Folder, repository, state
from support.recalling import BAD, ERROR, GOOD

from memkb import clients, hooks
from memkb.hooks import moments
from memkb.install.lines import hook_lines
from memkb.util import markdown


class Front:
    """The installed commands. The hook only keeps its payload, and is answered in this process."""

    def __init__(self, folder, tmp_path):
        self.folder = folder
        self._payload = tmp_path / "payload"
        (tmp_path / "bin").mkdir()
        self.script = Path(shutil.copy(ROOT / "bin/memkb-front", tmp_path / "bin"))
        self.hook = Folder(tmp_path).write("bin/memkb-hook", f'#!/bin/sh\ncat >"{self._payload}"\n')
        self.hook.chmod(0o755)
        self.printed = ""  # by the last command line

    def send(self, payload, client="claude-code", event="PreToolUse", **env):
        """The hook's reply, or None if it was not started."""
        self._payload.unlink(missing_ok=True)
        data = payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)
        line = hook_lines(str(self.hook), clients.get(client), event, is_posix_only=True).usual
        self.printed = self.folder.run("sh", "-c", line, stdin=data, **env).stdout
        if not self._payload.exists():
            return None
        assert self._payload.read_bytes() == data.encode()
        with self.folder.entered(**env):
            return hooks.respond(client, event, data.encode())

    def call(self, command, event="PreToolUse", session="s1", cwd="", env=None, **fields):
        payload = {
            "session_id": session,
            "cwd": str(self.folder.path / cwd),
            "hook_event_name": event,
            "tool_name": "Bash",
            "tool_input": {"command": command},
        }
        return self.send(payload | fields, event=event, **(env or {}))

    def after(self, command, output="", **options):
        return self.call(command, "PostToolUse", tool_response={"stdout": output}, **options)

    def settle(self, **options):
        """Until a harmless call starts nothing, which is a moment after any change."""
        end = time.monotonic() + 60
        while self.call("true", **options) is not None:
            assert time.monotonic() < end, "the front still starts the hook"


@pytest.fixture
def front(taught, tmp_path):
    found = Front(taught, tmp_path)
    found.settle()
    return found


def by_hand(folder, *triggers, **meta):
    for number, form in enumerate(triggers):
        text = markdown.compose({"title": f"Lesson {number}", "trigger": form, **meta}, "")
        folder.write(f"kb/lessons/l{number}.md", text)


def test_it_is_installed_beside_the_hook():
    assert (BIN / "memkb-front").read_bytes() == (ROOT / "bin/memkb-front").read_bytes()


def test_a_harmless_call_starts_nothing_and_a_repeat_is_denied(front):
    for command in ("ls -la", "kubectl get pods", "git log --all", 'echo "é" > \\ x\ny'):
        assert front.call(command) is None and front.after(command, "fine") is None
    assert front.call("", tool_name="Read", tool_input={"file_path": "a.py"}) is None
    assert GOOD in front.call(f"cd x &&\n\t{BAD}|head")


def test_a_failure_or_a_hidden_error_starts_the_hook(front):
    assert "--all-namespaces" in front.after("kubectl get pods $FLAG | tail", ERROR)
    assert front.after("make | tail", "make: unknown option", session="a") is not None
    assert front.after("make", "it failed", session="b") is None
    assert front.after("make", "it failed", session="b", turn_id="1") is not None


RESULTS = {
    "copilot postToolUse": lambda code: {
        "toolResult": {"textResultForLlm": f"<with exit code {code}>"}
    },
    "gemini AfterTool": lambda code: {
        "tool_response": {"llmContent": "Output: x" + "\nExit Code: 1" * code}
    },
    "cursor postToolUse": lambda code: {"tool_output": json.dumps({"exitCode": code})},
    "codex PostToolUse": lambda code: {"tool_response": ["ok", "Cannot"][code], "turn_id": "1"},
}


@pytest.mark.parametrize("hook", RESULTS)
def test_it_knows_a_failure_in_each_clients_words(front, hook):
    call = {"sessionId": "s", "cwd": str(front.folder.path), "toolArgs": {"command": "make"}}
    front.send(call | RESULTS[hook](0), *hook.split())
    front.settle()
    assert front.send(call | RESULTS[hook](0), *hook.split()) is None
    assert front.send(call | RESULTS[hook](1), *hook.split()) is not None


def test_a_client_gets_its_own_pass_once_the_hook_has_met_it(front):
    payload = {"conversation_id": "s", "cwd": str(front.folder.path), "command": "ls"}
    assert front.send(payload, "cursor", "beforeShellExecution") == "{}"
    front.settle()
    assert front.printed == ""
    assert front.send(payload, "cursor", "beforeShellExecution") is None
    assert front.printed == "{}\n"


def test_the_real_hooks_reply_comes_through(front):
    front.hook.unlink()
    front.hook.symlink_to(BIN / "memkb-hook")
    front.call(BAD)
    assert GOOD in front.printed


def test_a_result_that_must_be_kept_starts_the_hook(front):
    assert front.after("make", "fine", cursor_version="3.0") is not None
    assert front.after("make", "Output too large to read at once") is not None


def test_a_lesson_guards_straight_after_its_approval_and_its_pull(front, tmp_path):
    shop, command = front.folder, t.DIFF[0][0]
    shop.git("clone", "-q", ".", "../clone")
    clone = Folder(tmp_path / "clone")
    front.settle(cwd=clone.path)
    shop.learn(*t.DIFF, name="two")
    front.settle()
    assert front.call(command) is None
    shop.memkb("approve", "--all")
    assert "--name-only" in front.call(command)
    assert front.call(command, cwd=clone.path, session="s2") is None
    clone.git("pull", "-q")
    assert "--name-only" in front.call(command, cwd=clone.path, session="s2")


def test_a_base_that_appears_is_noticed(tmp_path):
    app = repository(tmp_path / "app")
    front = Front(app, tmp_path)
    front.settle()
    app.learn(*t.PODS, approve=True)
    assert GOOD in front.call(BAD)
    front.settle()
    app.memkb("init")
    app.learn(*t.DIFF, name="two", approve=True)
    assert "--name-only" in front.call(t.DIFF[0][0])


def test_another_base_by_variable_is_noticed(front, tmp_path):
    elsewhere = repository(tmp_path / "elsewhere")
    front.settle(cwd=elsewhere.path)
    env = {"MEMKB_KB": str(front.folder.path / "kb"), "MEMKB_PROJECT": "github.com/acme/shop"}
    assert GOOD in front.call(BAD, cwd=elsewhere.path, env=env)


def test_a_sessions_own_fix_guards_at_once_and_in_that_session_alone(front):
    (bad, error, _), (good, output, _) = t.DIFF
    front.call(bad, "PostToolUseFailure", error=f"Exit code 1\n{error}")
    front.after(good, output)
    assert front.call(bad, session="other") is None
    assert "--name-only" in front.call(bad)


def test_a_note_that_is_owed_is_delivered(front):
    call = {"sessionId": "s", "cwd": str(front.folder.path), "toolArgs": {"command": BAD}}
    assert "modifiedArgs" in front.send(call, "copilot", "preToolUse", MEMKB_GUARD="fix")
    done = {"toolArgs": {"command": "ls"}, "toolResult": {"textResultForLlm": "<with exit code 0>"}}
    assert "Repaired" in front.send(call | done, "copilot", "postToolUse")


@pytest.mark.parametrize(
    "word",
    [
        "$(touch pwned)",
        "`touch pwned`",
        "';touch pwned;'",
        '";touch pwned;"',
        "a\ntouch pwned\n+/b",
        "\\",
        "*",
    ],
)
def test_a_triggers_words_are_data(front, word):
    forms = [{"program": "tool", "has": [word]}, {"program": word}, {"tool": word, "paths": [word]}]
    by_hand(
        front.folder,
        *forms,
        {
            "matches": "x|"
            + "".join(f"[{c}]" if c in "$(*)" else c for c in word.replace("\\", "\\\\"))
        },
    )
    (front.folder.path / word.replace("/", "")).mkdir()
    for _ in range(2):
        front.call(f"tool {word}")
        front.call("ls", cwd=word.replace("/", ""), session=word)
        # A trigger of `*` fits every call, so the front cannot settle. This lets its files age.
        time.sleep(0.03)
    assert GOOD in front.call(BAD) and "Lesson 3" in front.call("x", session="s2")
    assert not list(front.folder.path.parent.rglob("pwned"))


@pytest.mark.parametrize(
    "spell",
    [
        lambda text: text.replace("kubectl", "\\u006bubectl"),
        lambda text: json.dumps(json.loads(text), indent=1).replace("\n", "\r\n"),
        lambda text: "\ufeff" + text.replace("/", "\\/"),
        lambda text: text.replace("{", '{"note": {"command": "ls", "cwd": "/"}, ', 1),
        lambda text: text.replace("--all", f"--all # {'x' * 600_000}"),
    ],
)
def test_any_spelling_of_a_payload_reaches_the_hook_whole(front, spell):
    payload = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(front.folder.path)}
    assert "--all-namespaces" in front.send(
        spell(json.dumps(payload | {"tool_input": {"command": BAD}}))
    )


def test_without_the_front_or_its_files_the_plain_hook_serves(front):
    for path in state("front").glob("rules-*"):
        path.unlink()
    assert GOOD in front.call(BAD)
    front.script.unlink()
    assert GOOD in front.call(BAD, session="s2")


TRIGGERS = [
    {"program": "grep", "has": ["-P"]},
    {"program": "python3.12", "missing": True},
    {"program": "Tool", "args": ["Run"], "has": ["--naïve"]},
    {"program": "make", "inside": "web*"},
    {"marks": ["literal-glob"]},
    {"marks": ["equals-word"]},
    {"marks": ["root-path"]},
    {"matches": '(?i)echo "\\$REPO/report'},
    {"tool": "*", "paths": ["web/gone.md"]},
    {"tool": "edit", "paths": ["vendor/**"]},
    {"tool": "mcp__db__*", "matches": '"limit": 0, "table"'},
]
COMMANDS = [
    *("grep -oP x", "python3.12 a.py", "/opt/Tool.exe Run --naïve", "ssh web1 make"),
    *("find . -name *.py", "echo ===", "ls web/a", 'ECHO "ROOT/report"', "cat ROOT/web/gone.md"),
    *("cat gone.md", "cd web; ls web/a", "ls", "git status"),
]
TOOLS = [
    ("Read", {"file_path": "gone.md"}),
    ("Write", {"file_path": "ROOT/vendor/a", "content": "é"}),
    ("mcp__db__rows", {"table": "t", "limit": 0}),
    ("Read", {"file_path": "a.py"}),
]
_lines = st.tuples(
    st.sampled_from(["", "A=1 ", "true\n", "(", "x\t|\t"]), st.sampled_from(COMMANDS)
)
_commands = _lines.map(lambda line: ("Bash", {"command": "".join(line) + ")" * (line[0] == "(")}))


@pytest.mark.parametrize(
    ("shell", "awk"),
    [
        ("sh", "awk"),
        ("bash", "awk"),
        pytest.param("zsh --emulate sh", "gawk --posix", marks=pytest.mark.tools),
    ],
)
def test_it_never_keeps_a_call_from_a_hook_that_would_speak(shop, tmp_path, shell, awk):
    by_hand(shop, *TRIGGERS)
    shop.memkb("rebuild")
    (shop.path / "web").mkdir()
    front, tools = Front(shop, tmp_path), os.environ.get("TEST_TOOLS", "")
    for folder in ("", "web"):
        front.settle(cwd=folder)
    front.hook.write_text("#!/bin/sh\necho started\n")
    script = front.script.read_text().replace("exec awk", f"exec {awk}")
    front.script.write_text(script.replace("PATH=/usr/bin", f"PATH={tools}:/usr/bin"))
    program, *flags = shell.split()
    argv = [shutil.which(program, path=f"{tools}:/usr/bin:/bin"), *flags, front.script]
    seen = set()

    @settings(suppress_health_check=list(HealthCheck))
    @given(_commands | st.sampled_from(TOOLS), st.sampled_from(["", "web"]), st.booleans())
    def check(call, folder, is_ascii):
        payload = {
            "hook_event_name": "PreToolUse",
            "session_id": os.urandom(4).hex(),
            "cwd": str(shop.path / folder),
            "tool_name": call[0],
            "tool_input": call[1],
        }
        data = json.dumps(payload, ensure_ascii=is_ascii, separators=(",", ":"))
        data = data.replace("ROOT", str(shop.path)).encode()
        done = subprocess.run([*argv, "before", "claude-code"], input=data, capture_output=True)
        speaks = bool(moments.answer(clients.read("claude-code", "", data)).text)
        assert done.stderr == b"" and (done.stdout or not speaks)
        seen.add((bool(done.stdout), speaks))

    check()
    assert {(True, True), (False, False)} <= seen
