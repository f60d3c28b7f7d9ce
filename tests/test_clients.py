"""The real agents against a scripted model. `make test-clients` installs them and cuts the network."""

import json
import os
import socket
from pathlib import Path

import pytest
from conftest import Folder, eventually, idle, repository
from models import Model

pytestmark = pytest.mark.clients
GOOD = "git log --oneline --decorate=full"
NAMES = ["claude-code", "codex", "copilot", "gemini", "pi", "opencode"]


def launch(client, url, home):
    """The command line and environment of a client, after writing its settings."""
    if client == "claude-code":
        env = {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        return ["claude", "--allowedTools=Bash", "-p"], env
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


def session(client, app, *commands):
    """Have a client run some commands. Returns the model's requests, as text."""
    left = list(commands)
    with Model(
        lambda request: {"run": left.pop(0)} if left and request.get("tools") else "All done."
    ) as model:
        argv, env = launch(client, model.url, Folder(Path.home()))
        app.run(*argv, "Carry on.", PWD=str(app.path), **env)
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
    session(learner, app, "git log --condensed", GOOD)
    [lesson] = eventually(lambda: app.ids("proposed"))
    idle()
    app.memkb("approve", lesson)
    for client in (learner, other):
        before, after = session(client, app, "touch ran && git log --condensed -3")
        assert GOOD not in before and GOOD in after and not (app.path / "ran").exists()
    idle()


@pytest.mark.parametrize(
    ("client", "verb"), [("claude-code", "install"), ("codex", "add"), ("copilot", "install")]
)
def test_the_repository_installs_as_a_plugin(app, client, verb):
    program = "claude" if client == "claude-code" else client
    app.run(program, "plugin", "marketplace", "add", Path(__file__).parent.parent)
    app.run(program, "plugin", verb, "memkb@memkb")
    app.learn(
        ("git log --condensed", "fatal: unrecognized argument: --condensed", 128),
        (GOOD, "ok", 0),
        approve=True,
    )
    assert (
        GOOD in session(client, app, "touch ran && git log --condensed")[1]
        and not (app.path / "ran").exists()
    )
    idle()
