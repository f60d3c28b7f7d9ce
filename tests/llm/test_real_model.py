"""The loop against a real small model behind llama.cpp's server. It tests the protocol, not quality."""

import json
import os
import socket
import subprocess

import httpx
import pytest
from support import transcripts as t
from support.folder import Folder, eventually

pytestmark = [
    pytest.mark.model,
    pytest.mark.skipif(
        "TEST_GGUF" not in os.environ, reason="`make test-model` prepares the model"
    ),
]


@pytest.fixture(scope="module")
def url():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        os.environ["TEST_LLAMA_SERVER"],
        "-m",
        os.environ["TEST_GGUF"],
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "-c",
        "4096",
        "-n",
        "200",
        "--offline",
    ]

    def is_up():
        try:
            return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
        except httpx.TransportError:
            return False

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(is_up)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_whatever_the_model_says_is_judged_and_nothing_ungrounded_is_kept(
    shop, url, api, tmp_path, capsys
):
    place = Folder(
        shop.path,
        MEMKB_LLM_URL=url,
        MEMKB_LLM_MODEL="small",
        MEMKB_LLM_API=api,
        MEMKB_TRACE=str(tmp_path / "trace"),
    )
    done = place.run(
        "memkb",
        "ingest",
        "--json",
        "--tier",
        "llm",
        "--query",
        "tool-failures",
        shop.transcript(*t.PODS),
        status=None,
    )
    report, row = json.loads(done.stdout), json.loads((tmp_path / "trace").read_text())
    assert row["reply"] and report["cost"]["tokens"] > 100
    assert done.returncode == report["unjudged"] == (row["decision"] == "unjudged")
    shop.memkb("approve", "--all", "--risky")
    assert shop.json("check")["problems"] == []
    with capsys.disabled():
        print(
            f"\n{api}: {row['decision']} ({row['reason']}); the model said {row['reply'][:300]!r}"
        )
