"""The real agents against a scripted model. `make test-clients` installs them and cuts the network."""

import json
import os
import socket
from pathlib import Path

import pytest
from conftest import KEY, Folder, eventually, idle, repository, state
from models import HANG, Model

from memkb.history.archive import History

pytestmark = pytest.mark.clients
GOOD = "git log --oneline"
BAD = "git log --condensed"
FAILED = (BAD, "fatal: unrecognized argument: --condensed", 128)
ADVICE = "Use `--oneline` instead of `--condensed`"
PLUGINS = [("claude-code", "install"), ("codex", "add"), ("copilot", "install")]
NAMES = ["claude-code", "codex", "copilot", "gemini", "pi", "opencode"]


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
    return ["opencode", "run"], env | {
        "npm_config_offline": "true",
        "OPENCODE_CONFIG_CONTENT": json.dumps(
            {"model": "mock/mock", "provider": {"mock": provider}}
        ),
    }


def session(client, app, *commands, flags=()):
    """Have a client run some commands. Returns the model's requests, as text."""
    left = list(commands)
    with Model(
        lambda request: {"run": left.pop(0)} if left and request.get("tools") else "All done."
    ) as model:
        argv, env = launch(client, model.url, Folder(Path.home()))
        app.run(argv[0], *flags, *argv[1:], "Carry on.", PWD=str(app.path), **env)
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


@pytest.mark.parametrize(("learner", "other"), list(zip(NAMES, NAMES[1:] + NAMES[:1], strict=True)))
def test_a_failure_in_one_session_is_stopped_in_the_next(app, learner, other):
    app.memkb("install", learner, other)
    session(learner, app, BAD, GOOD)
    [lesson] = eventually(lambda: app.ids("proposed"))
    idle()
    app.memkb("approve", lesson)
    for client in (learner, other):
        before, after = session(client, app, f"touch ran && {BAD} -3")
        assert ADVICE not in before and ADVICE in after and not (app.path / "ran").exists()
    idle()


def install_plugin(app, client, verb):
    program = "claude" if client == "claude-code" else client
    app.run(program, "plugin", "marketplace", "add", Path(__file__).parent.parent)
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


@pytest.mark.parametrize("client", NAMES)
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


@pytest.mark.parametrize("client", [name for name in NAMES if name != "pi"])  # it has no rules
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
        "opencode": ("write", {"filePath": path, "content": "x"}),
    }[client]


@pytest.mark.parametrize("client", NAMES)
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
