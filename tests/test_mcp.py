"""The MCP server: its tools in process, and over stdio what depends on a real one."""

import asyncio
import json
import os
import signal
import subprocess

import pytest
from mcp import Client, StdioServerParameters
from support import transcripts as t
from support.folder import KEY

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


def call(folder, name, **arguments):
    """The text that a tool gives, in this process."""

    async def session():
        async with Client(mcp.server(lambda *request: folder.kb)) as client:
            return await client.call_tool(name, arguments)

    result = asyncio.run(session())
    if result.is_error:
        return f"error: {result.content[0].text}"
    return result.content[0].text


def test_an_agent_can_recall_propose_and_give_feedback(taught):
    assert t.PODS[1][0] in call(taught, "recall", text=t.PODS[0][1])
    assert call(taught, "recall", text="bake a cake") == "No known pitfall."
    assert "awaits review" in call(taught, "record_failure", **FAILURE)
    assert call(taught, "feedback", verdict="useful", id=taught.id) == "Recorded."
    assert "No lesson has the id nope" in call(taught, "feedback", verdict="useful", id="nope")
    assert "1 approved, 1 proposed" in call(taught, "status")


def test_each_tool_says_whether_it_writes():
    tools = asyncio.run(mcp.server(None).list_tools())
    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
        "recall": True,
        "status": True,
        "backlog": True,
        "record_failure": False,
        "feedback": False,
        "teach": False,
    }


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
        if end == "close":
            server.stdin.close()
        else:
            server.send_signal(signal.SIGHUP)
        assert server.wait(30) in (0, -signal.SIGHUP)


def test_every_field_is_described_and_record_failure_takes_all_that_add_takes():
    def undescribed(schema, path):
        for name, field in schema.get("properties", {}).items():
            if not field.get("description"):
                yield f"{path}.{name}"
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
    tried = call(shop, "teach", lessons=lessons, dismiss=[docker], dry_run=True)
    assert docker in call(shop, "backlog")
    assert "stops 1 of 1 failure" in tried and "[1] REFUSED" in tried and not shop.ids("proposed")
    call(shop, "teach", lessons=lessons, dismiss=[docker])
    assert "is empty" in call(shop, "backlog")
    rule = {"title": "Never edit vendor/", "trigger": {"tool": "edit", "paths": ["vendor"]}}
    assert "awaits review" in call(shop, "record_failure", **rule, tags=["vendor"], scope="global")
    assert len(shop.ids("proposed")) == 2 and not shop.ids()


def test_a_real_server_that_starts_at_home_serves_the_named_folder(shop, home):
    server = StdioServerParameters(
        command="memkb", args=["mcp", "--folder", str(shop.path)], cwd=home, env=dict(os.environ)
    )

    async def session():
        async with Client(server) as client:
            return (await client.call_tool("record_failure", FAILURE)).content[0].text

    assert "awaits review" in asyncio.run(session())
    assert [each["key"] for each in shop.kb.lessons()["lessons"]] == [KEY]
