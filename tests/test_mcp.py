import asyncio
import json
import os
import shutil
import signal
import subprocess

import pytest
from mcp import Client, StdioServerParameters
from support import transcripts as t
from support.folder import KEY, ROOT, Folder, repository

from memkb import mcp
from memkb.learn.record import FIELDS

FAILURE = {
    "title": "Seed after migrating",
    "expectation": "make seed works",
    "mismatch": "it crashed",
    "impact": "every clone",
    "cause": "no schema",
    "prevention": "migrate first",
    "classification": "real_failure",
}


def test_an_agent_can_recall_propose_and_give_feedback(taught):
    async def session():
        async with Client(
            StdioServerParameters(
                command="memkb", args=["mcp"], cwd=taught.path, env=dict(os.environ)
            )
        ) as client:
            tools = {
                tool.name: tool.annotations.read_only_hint
                for tool in (await client.list_tools()).tools
            }
            calls = [
                ("recall", {"text": t.PODS[0][1]}),
                ("record_failure", FAILURE),
                ("feedback", {"verdict": "useful", "id": taught.id}),
                ("feedback", {"verdict": "useful", "id": "nope"}),
                ("status", {}),
            ]
            return tools, [(await client.call_tool(*call)).content[0].text for call in calls]

    tools, (recalled, recorded, thanked, refused, status) = asyncio.run(session())
    assert {name for name in tools if tools[name]} == {"recall", "status", "backlog"}
    assert {name for name in tools if not tools[name]} == {"record_failure", "feedback", "teach"}
    assert t.PODS[1][0] in recalled and "awaits review" in recorded and thanked == "Recorded."
    assert "No lesson has the id nope" in refused and "1 approved, 1 proposed" in status


@pytest.mark.parametrize("end", ["close", "hang up"])
def test_the_server_does_not_outlive_its_client(end):
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    with subprocess.Popen(
        ["memkb", "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        print(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
            file=server.stdin,
            flush=True,
        )
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "memkb"
        server.stdin.close() if end == "close" else server.send_signal(signal.SIGHUP)
        assert server.wait(30) in (0, -signal.SIGHUP)


def call(folder, name, **arguments):
    async def session():
        async with Client(mcp.server(lambda *request: folder.kb)) as client:
            return await client.call_tool(name, arguments)

    result = asyncio.run(session())
    return ("error: " if result.is_error else "") + result.content[0].text


def test_every_field_is_described_and_record_failure_takes_all_that_add_takes():
    def undescribed(schema, path):
        for name, field in schema.get("properties", {}).items():
            yield from [] if field.get("description") else [f"{path}.{name}"]
            yield from undescribed(field.get("items", field), f"{path}.{name}")

    tools = {tool.name: tool.input_schema for tool in asyncio.run(mcp.server(None).list_tools())}
    assert [path for name in tools for path in undescribed(tools[name], name)] == []
    assert tools["record_failure"]["properties"].keys() == {*FIELDS, "project"}


def test_a_server_for_many_users_shows_no_history():
    tools = asyncio.run(mcp.server(None, teaches=False).list_tools())
    assert {tool.name for tool in tools} == {"recall", "record_failure", "feedback", "status"}


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("recall", {}, "`text` is missing. Correct it and call recall again."),
        (
            "recall",
            {"query": "x"},
            "recall has no field `query`. Its fields are text, budget, project.",
        ),
        ("backlog", {"page": "first"}, "`page` should be a valid integer"),
        ("backlog", {"page": 0}, "A page is 1 or more"),
        ("record_failure", {"title": "x", "trigger": {"matches": "("}}, "no regular expression"),
        ("approve", {}, "There is no tool approve."),
    ],
)
def test_a_bad_call_gets_a_plain_message(shop, name, arguments, message):
    said = call(shop, name, **arguments)
    assert said.startswith("error: ") and message in said and "pydantic" not in said


def test_an_agent_can_teach_and_record_a_correction(shop):
    shop.live([t.PODS[0]], [t.SUDO[0]])
    pods, docker = shop.family("kubectl"), shop.family("docker")
    assert f"## {pods}: 1 failure in 1 session" in call(shop, "backlog")
    lesson = {"families": [pods], "title": "No --all", "cause": "Gone.", "tip": "Use -A."}
    lessons = [lesson | {"trigger": {"program": "kubectl", "has": ["--all"]}}, "no lesson"]
    tried = call(shop, "teach", lessons=lessons, dry_run=True)
    assert "stops 1 of 1 failure" in tried and "[1] REFUSED" in tried and not shop.ids("proposed")
    call(shop, "teach", lessons=lessons, dismiss=[docker])
    assert "is empty" in call(shop, "backlog")
    rule = {"title": "Never edit vendor/", "trigger": {"tool": "edit", "paths": ["vendor"]}}
    assert "awaits review" in call(shop, "record_failure", **rule, tags=["vendor"], scope="global")
    assert len(shop.ids("proposed")) == 2 and not shop.ids()


def recorded_from(folder, *arguments, **env):
    async def session():
        server = StdioServerParameters(
            command="memkb", args=["mcp", *arguments], cwd=folder, env=os.environ | env
        )
        async with Client(server) as client:
            return (await client.call_tool("record_failure", FAILURE)).content[0].text

    return asyncio.run(session())


def test_a_server_that_starts_at_home_serves_the_named_folder(shop, home):
    assert "No project is open" in recorded_from(home, "--folder", "${workspaceFolder}")
    assert "awaits review" in recorded_from(home, "--folder", str(shop.path))
    assert [each["key"] for each in shop.kb.lessons()["lessons"]] == [KEY]


def test_a_server_that_starts_in_the_plugin_never_records_there(shop, home, tmp_path):
    clone = repository(tmp_path / "memkb", "git@github.com:acme/memkb.git")
    clone.kb.init()
    plugin = shutil.copytree(ROOT / "plugin", clone.path / "plugin")
    assert "plugin's folder" in recorded_from(plugin)
    Folder(home).write(".copilot/session-state/s1/workspace.yaml", f"id: s1\ncwd: {shop.path}\n")
    assert "awaits review" in recorded_from(plugin, COPILOT_AGENT_SESSION_ID="s1")
    assert len(shop.ids("proposed")) == 1 and clone.ids("proposed") == []
