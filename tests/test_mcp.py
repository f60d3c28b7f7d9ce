import asyncio
import json
import os
import signal
import subprocess

import pytest
import transcripts as t
from mcp import Client, StdioServerParameters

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
    assert tools == {"recall": True, "record_failure": False, "feedback": False, "status": True}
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
