"""The MCP tools over HTTP."""

import asyncio

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from support import transcripts as t
from support.folder import KEY
from support.serving import bearer


async def call_tool(url, token, tool, arguments):
    async with (
        httpx2.AsyncClient(headers=bearer(token), trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http)) as agent,
    ):
        result = await agent.call_tool(tool, arguments)
    return result.content[0].text


def test_the_tools_keep_to_the_tokens_projects(lesson_id, client):
    def answer(token, tool, **arguments):
        return asyncio.run(call_tool(f"{client.base_url}/mcp", token, tool, arguments))

    (_, error, _), (worked, _, _) = t.PODS
    assert worked in answer("reader", "recall", text=error, project=KEY)
    assert "Give `project`" in answer("reader", "recall", text=error)
    assert "not for the project" in answer("other", "recall", text=error, project=KEY)
    said = {"verdict": "useful", "id": lesson_id}
    assert "read-only" in answer("reader", "feedback", project=KEY, **said)
    assert "No lesson of this project" in answer("other", "feedback", project="x/y", **said)
