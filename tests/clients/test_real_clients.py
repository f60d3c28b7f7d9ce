"""The real agents against a scripted model. `make test-clients` installs them and cuts the network."""

import json
import os
import shutil
import socket
from pathlib import Path

import pytest
from support.folder import KEY, ROOT, Folder, eventually, idle, repository, state
from support.models import HANG, Model

from memkb.history.archive import History

pytestmark = pytest.mark.clients
GOOD = "git log --oneline"
BAD = "git log --condensed"
FAILED = (BAD, "fatal: unrecognized argument: --condensed", 128)
ADVICE = "Use `--oneline` instead of `--condensed`"
PLUGINS = [("claude-code", "install"), ("codex", "add"), ("copilot", "install")]
NAMES = ["claude-code", "codex", "copilot", "gemini", "pi", "opencode"]
VERSIONS = [*NAMES, "opencode-2"]


def launch(client, url, home):
    """The command line and environment of a client, after writing its settings."""
    if client == "claude-code":
        env = {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        return ["claude", "--allowedTools=Bash,Write,Read", "-p"], env
    if client == "codex":
        provider = f'model_providers.mock={{name="mock",base_url="{url}/v1",wire_api="responses",env_key="MOCK_KEY"}}'
        flags = [
            "-c",
            'model="mock"',
            "-c",
            'model_provider="mock"',
            "-c",
            provider,
            "-s",
            "danger-full-access",
            "--dangerously-bypass-hook-trust",
        ]
        return ["codex", "exec", *flags], {"MOCK_KEY": "dummy"}
    if client == "copilot":
        env = {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "mock",
        }
        return ["copilot", "--allow-all-tools", "--allow-all-paths", "-p"], env
    if client == "gemini":
        path = home.path / ".gemini/settings.json"
        own = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        path.write_text(json.dumps(json.loads(path.read_text()) | own))
        return ["gemini", "-m", "gemini-2.5-flash", "--yolo", "-p"], {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
    if client == "pi":
        provider = {
            "baseUrl": f"{url}/v1",
            "api": "openai-completions",
            "apiKey": "dummy",
            "models": [{"id": "mock"}],
        }
        home.write(".pi/agent/models.json", json.dumps({"providers": {"mock": provider}}))
        return ["pi", "--provider", "mock", "--model", "mock", "-p"], {"PI_OFFLINE": "1"}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
        "models": {"mock": {}},
    }
    env = dict.fromkeys(
        [
            "OPENCODE_DISABLE_MODELS_FETCH",
            "OPENCODE_DISABLE_AUTOUPDATE",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS",
        ],
        "1",
    )
    alone = ["--standalone"] if "opencode-2" in shutil.which("opencode") else []
    return ["opencode", "run", *alone], env | {
        "npm_config_offline": "true",
        "OPENCODE_CONFIG_CONTENT": json.dumps(
            {"model": "mock/mock", "provider": {"mock": provider}}
        ),
    }


def session(client, app, *commands, flags=(), prompt="Carry on."):
    """Have a client run some commands. Returns the model's requests, as text."""
    left = list(commands)
    if client == "opencode" and "opencode-2" in shutil.which("opencode"):
        left = [each if isinstance(each, tuple) else ("shell", {"command": each}) for each in left]
    with Model(
        lambda request: {"run": left.pop(0)} if left and request.get("tools") else "All done."
    ) as model:
        argv, env = launch(client, model.url, Folder(Path.home()))
        app.run(argv[0], *flags, *argv[1:], prompt, PWD=str(app.path), **env)
    assert left == []
    return [json.dumps(request) for request in model.requests if request.get("tools")]


@pytest.fixture
def app(tmp_path, monkeypatch):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], (
        "run `make test-clients`, which cuts the network"
    )
    monkeypatch.setenv("PATH", f"{os.environ['TEST_CLIENTS']}{os.pathsep}{os.environ['PATH']}")
    folder = repository(tmp_path / "app")
    folder.memkb("init")
    return folder


@pytest.fixture
def client(request, app, monkeypatch):
    """A client's name. For `opencode-2`, that version comes first on the PATH."""
    if request.param == "opencode-2":
        monkeypatch.setenv(
            "PATH", f"{os.environ['TEST_OPENCODE_2']}{os.pathsep}{os.environ['PATH']}"
        )
    return request.param.removesuffix("-2")


@pytest.mark.parametrize(
    ("client", "other"),
    list(zip(VERSIONS, [*NAMES[1:], "pi", NAMES[0]], strict=True)),
    indirect=["client"],
)
def test_a_failure_in_one_session_is_stopped_in_the_next(app, client, other):
    learner = client
    app.memkb("install", learner, other)
    session(learner, app, BAD, GOOD)
    [lesson] = eventually(lambda: app.ids("proposed"))
    idle()
    app.memkb("approve", lesson)
    for client in (learner, other):
        before, after = session(client, app, f"touch ran && {BAD} -3")
        assert ADVICE not in before and ADVICE in after and not (app.path / "ran").exists()
    idle()
    assert f"{learner}'s newest session gives 1 call" in app.memkb("doctor")
    assert app.json("ingest")["skipped"] == [] and app.json("show", lesson)["seen"] == 1


@pytest.mark.parametrize("client", VERSIONS, indirect=True)
def test_the_prompt_and_a_failure_get_advice(app, client):
    app.memkb("install", client)
    app.memkb("add", "--failed", BAD, "--error", FAILED[1], "--worked", GOOD)
    app.memkb("approve", "--all")
    before, after = session(client, app, "flag=--condensed; git log $flag", prompt=FAILED[1])
    assert before.count(ADVICE) == 1 and after.count(ADVICE) == 2
    idle()


@pytest.mark.parametrize("client", ["claude-code", "copilot"])
def test_the_error_at_the_end_of_a_long_output_is_learned(app, client):
    app.memkb("install", client)
    session(client, app, f"seq 1 30000; {BAD} 2>&1 | tail", GOOD)
    eventually(lambda: History(KEY).calls())
    idle()
    assert History(KEY).calls()[0].error == FAILED[1]


def install_plugin(app, client, verb):
    program = "claude" if client == "claude-code" else client
    clone = repository(Path.home() / "memkb", "git@github.com:acme/memkb.git")
    for folder in (".claude-plugin", "plugin"):
        shutil.copytree(ROOT / folder, clone.path / folder)
    app.run(program, "plugin", "marketplace", "add", clone.path)
    app.run(program, "plugin", verb, "memkb@memkb")


@pytest.mark.parametrize(("client", "verb"), PLUGINS)
def test_the_repository_installs_as_a_plugin(app, client, verb):
    install_plugin(app, client, verb)
    app.learn(
        FAILED,
        (GOOD, "ok", 0),
        approve=True,
    )
    assert (
        ADVICE in session(client, app, f"touch ran && {BAD}")[1] and not (app.path / "ran").exists()
    )
    idle()
    assert f"{client} (plugin): its hooks stop and explain" in app.memkb("doctor")


@pytest.mark.parametrize(("client", "verb"), PLUGINS)
def test_the_plugins_server_records_into_the_sessions_project(app, client, verb):
    install_plugin(app, client, verb)
    tool = {
        "claude-code": "mcp__plugin_memkb_memkb__record_failure",
        "codex": "mcp__memkb/record_failure",
        "copilot": "memkb-record_failure",
    }[client]
    call = tool, {"failed": BAD, "error": FAILED[1], "worked": GOOD}
    flags = [f"--allowedTools={tool}"] if client == "claude-code" else []
    *_, after = session(client, app, "sleep 5", call, flags=flags)
    idle()
    assert [each["key"] for each in app.json("list")["lessons"]] == [KEY], after[-900:]


@pytest.fixture
def fixing(app):
    """The user has seen `--oneline` work in place of `--condensed`, and has turned repair on."""
    app.learn(FAILED, (GOOD, "ok", 0), approve=True)
    Folder(Path.home()).write(".config/memkb/config.toml", 'guard = "fix"\n')
    return app


def is_repaired(client, app):
    *_, after = session(client, app, "true", f"cd . && {BAD} | tee ran")
    idle()
    ran = (app.path / "ran").read_text().strip() == app.git("log", "--oneline")
    is_told = "Repaired before it ran: `--condensed` became `--oneline`" in after
    is_misread = any(BAD in call.text and call.outcome == "good" for call in History(KEY).calls())
    return ran and is_told and "fatal:" not in after and not is_misread


@pytest.mark.parametrize("client", VERSIONS, indirect=True)
def test_a_repeat_is_repaired_and_the_model_reads_the_note(fixing, client):
    fixing.memkb("install", client)
    assert is_repaired(client, fixing)
    assert fixing.json("stats")["repaired"] == 1 and not fixing.json("show", *fixing.ids())["doubt"]


@pytest.mark.parametrize(("client", "verb"), PLUGINS)
def test_the_plugin_tells_its_clients_apart_for_a_repair(fixing, client, verb):
    install_plugin(fixing, client, verb)
    assert is_repaired(client, fixing)


def forbid(client, home):
    """Give a client a rule of the user's against `git log --oneline`. Returns its flags."""
    if client == "codex":
        rule = 'prefix_rule(pattern=["git", "log", "--oneline"], decision="forbidden")'
        home.write(".codex/rules/own.rules", rule)
    elif client == "gemini":
        rule = 'toolName = "run_shell_command"\ncommandPrefix = "git log --oneline"'
        home.write(
            ".gemini/policies/own.toml", f'[[rule]]\n{rule}\ndecision = "deny"\npriority = 999'
        )
    elif client == "opencode":
        path = home.path / ".config/opencode/opencode.json"
        rule = {"permission": {"bash": {"git log --oneline*": "deny"}}}
        path.write_text(json.dumps(json.loads(path.read_text()) | rule))
    flags = {
        "claude-code": ["--disallowedTools=Bash(git log --oneline:*)"],
        "copilot": ["--deny-tool=shell(git log --oneline:*)"],
    }
    return flags.get(client, [])


@pytest.mark.parametrize(
    "client", [name for name in VERSIONS if name != "pi"], indirect=True
)  # it has no rules
def test_the_users_rule_against_the_new_command_holds(fixing, home, client):
    fixing.memkb("install", client)
    calls = "git log -1 --output=allowed", f"{BAD} --output=ran"
    session(client, fixing, *calls, flags=forbid(client, Folder(home)))
    idle()
    assert fixing.json("stats")["repaired"] == 1
    assert (fixing.path / "allowed").exists() and not (fixing.path / "ran").exists()


def writing(client, path):
    patch = f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch"
    return {
        "claude-code": ("Write", {"file_path": path, "content": "x"}),
        "codex": f"apply_patch <<'EOF'\n{patch}\nEOF",
        "copilot": ("create", {"path": path, "file_text": "x"}),
        "gemini": ("write_file", {"file_path": path, "content": "x"}),
        "pi": ("write", {"path": path, "content": "x"}),
        "opencode": ("write", {"filePath": path, "path": path, "content": "x"}),
    }[client]


@pytest.mark.parametrize("client", VERSIONS, indirect=True)
def test_a_correction_stops_an_edit(app, client):
    app.memkb("install", client)
    app.memkb(
        "add",
        "--title",
        "Leave vendored files alone",
        "--trigger",
        "{tool: edit, paths: [vendored-*]}",
    )
    app.memkb("approve", "--all")
    calls = (writing(client, str(app.path / name)) for name in ("own.sh", "vendored-x.sh"))
    *_, after = session(client, app, *calls)
    assert "Leave vendored files alone" in after
    assert (app.path / "own.sh").exists() and not (app.path / "vendored-x.sh").exists()
    idle()


@pytest.mark.parametrize("case", ["good", "garbage", "logged out", "hang"])
@pytest.mark.parametrize("client", ["claude-code", "codex", "pi"])
def test_teach_with_the_real_client(app, home, client, case):
    app.memkb("install", client)
    app.learn(("git log --condensed", "fatal: unrecognized argument: --condensed", 128))
    lesson = {
        "families": [app.family("condensed")],
        "title": "No --condensed",
        "cause": "c",
        "tip": "t",
    }
    reply = {"good": json.dumps([lesson]), "hang": HANG}.get(case, "Sorry!")
    with Model(lambda request: reply) as model:
        argv, env = launch(client, model.url, Folder(home))
        if client == "codex":
            with (home / ".codex/config.toml").open("r+") as file:
                text = "\n".join(
                    [*(word for word in argv if word.startswith("model")), file.read()]
                )
                file.seek(0)
                file.write(text)
        if case == "logged out":
            env = {name: value for name, value in env.items() if "KEY" not in name}
            (home / ".pi/agent/models.json").unlink(missing_ok=True)
        before = set(home.rglob("*.jsonl"))
        seconds = "8" if case == "hang" else "90"
        done = app.run(
            "memkb",
            "teach",
            "--with",
            argv[0],
            "--yes",
            status=None,
            MEMKB_LLM_TIMEOUT=seconds,
            **env,
        )
    expected = {
        "good": "Proposed 1 lesson",
        "garbage": "no JSON list of lessons (“Sorry!”)",
        "logged out": {"claude-code": "Not logged in", "codex": "MOCK_KEY", "pi": "No API key"}[
            client
        ],
        "hang": "no reply within 8 s",
    }
    assert expected[case] in done.stdout + done.stderr and done.returncode == (case != "good")
    assert len(app.kb.backlog()["families"]) == (case != "good")
    tools = {tool.get("name") for request in model.requests for tool in request.get("tools") or ()}
    assert tools <= {"message_user"}  # Codex has no switch for it
    assert set(home.rglob("*.jsonl")) - before <= set(state().rglob("*.jsonl"))
    assert not state("hooks").exists()
