import asyncio
import contextlib
import json
import os
import signal
import socket
import threading
import time

import httpx2
import pytest
from filelock import FileLock
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from support import transcripts as t
from support.folder import KEY, Folder, eventually, repository, state
from support.serving import TOKEN, finished, post, serve

TOKENS = (
    f'[[tokens]]\ntoken = "reader"\nprojects = ["{KEY}"]\n[[tokens]]\n'
    'token = "other"\naccess = "write"\nprojects = ["x/y"]\n'
)


@pytest.fixture
def base(tmp_path):
    Folder(tmp_path).memkb("init", "base")
    return Folder(tmp_path / "base")


def test_from_a_posted_transcript_to_context_with_provenance(base):
    base.memkb(
        "reference",
        "add",
        Folder(base.path.parent).write(
            "kubectl.md", "# kubectl\n\n`kubectl get pods` lists the pods of one namespace.\n"
        ),
    )
    asked = {"task": "list the pods in every namespace", "project": KEY}
    with serve(base) as client:
        job_id = post(client, t.claude(t.PODS))
        assert post(client, t.claude(t.PODS)) == job_id != post(client, "hello")
        [lesson] = finished(client, job_id)["report"]["lessons"]
        assert "no transcript" in finished(client, post(client, "hello"))["error"]
        assert "lesson" not in [
            item["kind"] for item in client.get("/memory/context", params=asked).json()["items"]
        ]
        base.memkb("approve", lesson["id"])
        answer = client.get("/memory/context", params=asked).json()
        assert [item["kind"] for item in answer["items"]] == ["lesson", "reference"]
        assert answer["text"] == base.json("context", "--project", KEY, asked["task"])["text"]
        assert (
            "unknown flag: --all"
            in client.get(answer["items"][0]["provenance"][0]["url"]).json()["body"]
        )
        assert "lesson" not in [
            item["kind"]
            for item in client.get(
                "/memory/context", params={"task": asked["task"], "scope": f"repo:{KEY}"}
            ).json()["items"]
        ]
        assert client.post("/memory/query", json={"text": "--all", "project": KEY}).json()["hits"][
            0
        ]["provenance"]
        assert [
            each["name"] for each in client.get("/memory/skills", params=asked).json()["skills"]
        ] == ["kubectl-pitfalls"]
        assert (
            t.PODS[1][0]
            in client.get("/memory/skills/kubectl-pitfalls", params=asked).json()["text"]
        )
        assert (
            client.post(
                "/memory/feedback", json={"verdict": "useful", "id": lesson["id"]}
            ).status_code
            == 200
        )
        status = client.get(f"/memory/projects/{KEY}/status").json()
        assert (status["lessons"], status["jobs"]["done"], status["queries"][0]["update_rate"]) == (
            1,
            1,
            1,
        )
        assert client.get("/memory/projects").json()["projects"] == [status]
        assert "memkb_lessons 1.0" in client.get("/metrics").text
        eventually(lambda: not list(state("server").rglob("*.jsonl")))


def test_access_and_bad_input(base, home):
    Folder(home).write(".config/memkb/config.toml", TOKENS)
    base.env["MEMKB_PROJECT"] = KEY
    [lesson] = base.learn(*t.PODS, approve=True)["lessons"]
    evidence = f"/memory/evidence/{lesson['id']}/{next(base.path.glob('evidence/*/*')).stem}"
    context, ingest = f"/memory/context?task=x&project={KEY}", f"/memory/ingest?project={KEY}"
    cases = [
        ("GET", "/health", "", {}, 200),
        *(
            ("GET", path, "wrong", {}, 401)
            for path in (context, "/metrics", "/openapi.json", "/mcp")
        ),
        ("GET", context, "reader", {}, 200),
        ("GET", context, "other", {}, 403),
        ("GET", evidence, "reader", {}, 200),
        ("GET", evidence, "other", {}, 404),
        ("POST", ingest, "reader", {}, 403),
        ("POST", "/memory/ingest", TOKEN, {}, 422),
        ("GET", context + "&budget=x", TOKEN, {}, 422),
        ("GET", "/memory/ingest/..%2F..%2Fx", TOKEN, {}, 404),
        ("GET", context, TOKEN, {"Origin": "https://other.example"}, 403),
        ("GET", context, TOKEN, {"Host": "other.example"}, 403),
    ]
    with serve(base) as client:
        assert str(client.base_url).startswith("http://127.0.0.1:")
        for method, path, token, headers, status in cases:
            reply = client.request(
                method, path, headers={"Authorization": f"Bearer {token}".strip(), **headers}
            )
            assert (reply.status_code, "access-control-allow-origin" in reply.headers) == (
                status,
                False,
            ), (path, token)
        assert client.get("/memory/projects", headers={"Authorization": "Bearer other"}).json() == {
            "projects": []
        }
        assert client.post(ingest, content=iter([b"x" * (1 << 20)] * 65)).status_code == 413


def test_a_token_is_made_if_none_is_set(base):
    with serve(base, MEMKB_TOKEN="") as client:
        token = client.said.splitlines()[0].split()[-1]
        assert client.get("/metrics").status_code == 401
        assert (
            client.get("/metrics", headers={"Authorization": f"Bearer {token}"}).status_code == 200
        )


def test_a_full_queue_says_so_and_accepted_jobs_survive_a_kill(base):
    with FileLock(base.path / ".git/memkb/lock"), serve(base, MEMKB_SERVER_QUEUE="2") as client:
        jobs = [post(client, t.claude(calls)) for calls in (t.PODS, t.DIFF)]
        assert (
            client.post(
                "/memory/ingest", params={"project": KEY}, content=t.claude(t.YAML)
            ).status_code
            == 429
        )
    with serve(base) as client:
        assert [finished(client, job)["status"] for job in jobs] == ["done", "done"]
    assert len(base.ids("proposed")) == 2


def test_mcp_over_http_keeps_to_the_tokens_projects(base, home):
    Folder(home).write(".config/memkb/config.toml", TOKENS)
    Folder(base.path, MEMKB_PROJECT=KEY).learn(*t.PODS, approve=True)

    async def recall(url, token, tool="recall", **asked):
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {token}"}, trust_env=False
            ) as http,
            Client(streamable_http_client(url, http_client=http)) as agent,
        ):
            return (
                (await agent.call_tool(tool, asked or {"text": t.PODS[0][1], "project": KEY}))
                .content[0]
                .text
            )

    with serve(base) as client:
        assert t.PODS[1][0] in asyncio.run(recall(f"{client.base_url}/mcp", "reader"))
        assert "not for the project" in asyncio.run(recall(f"{client.base_url}/mcp", "other"))
        said = {"verdict": "useful", "id": "kubectl", "project": "x/y"}
        assert "No lesson of this project" in asyncio.run(
            recall(f"{client.base_url}/mcp", "other", "feedback", **said)
        )


def test_a_container_is_a_client_and_a_dead_server_never_blocks_it(base, tmp_path):
    app, secret = repository(tmp_path / "app"), "ghp_" + "a1B2" * 9
    with serve(base) as client:
        app.env = {
            "MEMKB_URL": str(client.base_url),
            "MEMKB_TOKEN": TOKEN,
            "HOME": str(Folder(tmp_path / "container").path),
        }
        with FileLock(base.path / ".git/memkb/lock"):
            app.hook(
                "Stop", transcript_path=str(app.transcript((f"echo {secret}", "", 0), *t.PODS))
            )
            [body] = state("server").rglob("*.jsonl")
            assert secret not in body.read_text()
        [job] = app.json("ingest", app.transcript(*t.DIFF, name="two"))["jobs"]
        finished(client, job["job_id"])
        assert len(base.json("approve", "--all")["lessons"]) == 2
        assert t.PODS[1][0] in app.memkb("context", "list the pods in every namespace")
        assert "--name-only" in json.dumps(app.hook("UserPromptSubmit", prompt="gh pr diff stat"))
        [item] = app.json("context", "gh pr diff stat")["items"]
        assert item["path"] == f"lessons/{item['id']}.md" and "--name-only" in app.memkb(
            "show", item["id"]
        )
        app.memkb("feedback", "useful", item["id"])
        assert base.json("stats", MEMKB_PROJECT=KEY)["usefulness"] == 1
        app.hook("SessionStart")
    assert t.PODS[1][0] in app.denial(t.PODS[0][0])
    assert (
        app.hook("SessionStart")
        == app.hook("Stop", transcript_path=str(app.transcript(*t.YAML)))
        == {}
    )
    assert "cannot be reached" in app.run("memkb", "context", "anything").stderr
    assert "cannot be reached" in app.error("ingest", app.transcript(*t.YAML))


def test_schemathesis_finds_no_server_error(base):
    Folder(base.path, MEMKB_PROJECT=KEY).learn(*t.PODS, approve=True)
    examples = os.environ.get("TEST_EXAMPLES", "15")
    with serve(base, MEMKB_SERVER_QUEUE="2") as client:
        options = [
            "-c",
            "not_a_server_error",
            "-n",
            examples,
            "--seed",
            "1",
            "--phases",
            "coverage,fuzzing",
        ]
        Folder(base.path.parent).run(
            "schemathesis",
            "run",
            f"{client.base_url}/openapi.json",
            "-H",
            f"Authorization: Bearer {TOKEN}",
            *options,
        )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_ordinary_stop_keeps_the_running_job(base, stop):
    with FileLock(base.path / ".git/memkb/lock"), serve(base) as client:
        job = post(client, t.claude(t.PODS))
        eventually(lambda: client.get(f"/memory/ingest/{job}").json()["status"] == "running")
        os.killpg(client.process.pid, stop)
        client.process.wait(30)
    with serve(base) as client:
        assert finished(client, job)["status"] == "done"


def test_a_peer_that_trickles_is_not_waited_for(shop):
    def trickle(listener):
        with listener.accept()[0] as peer, contextlib.suppress(OSError):
            peer.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
            while True:
                peer.sendall(b" ")
                time.sleep(0.2)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, args=[listener], daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        assert "timed out" in shop.run("memkb", "context", "pods", MEMKB_URL=url).stderr


def test_a_token_for_one_project_files_no_record_of_another(base, home):
    Folder(home).write(".config/memkb/config.toml", TOKENS)
    with serve(base) as client:
        statuses = [
            client.post(
                "/memory/ingest?project=x/y",
                json={"version": 1, "records": [{"id": "a", "lesson": "Seed first.", **place}]},
                headers={"Authorization": "Bearer other"},
            ).status_code
            for place in ({"scope": "global"}, {"scope": "repo", "key": "https://h.test/a/b"})
        ]
    assert statuses == [403, 403]


def test_idle_connections_time_out_and_block_nothing(base):
    headers = f"Host: localhost\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 9"
    half = f"POST /memory/ingest?project=a HTTP/1.1\r\n{headers}\r\n\r\nx"
    with serve(base) as client, contextlib.ExitStack() as stack:
        address = client.base_url.host, client.base_url.port
        idlers = [stack.enter_context(socket.create_connection(address, 60)) for _ in range(130)]
        for number, each in enumerate(idlers):
            each.sendall(("", "GET /he", half)[number % 3].encode())
        assert client.get("/health").status_code == 200
        assert {each.recv(1) for each in idlers} == {b""}


def test_a_job_done_again_reports_its_lessons_and_a_session_sent_twice_counts_once(base):
    with serve(base) as client:
        job = finished(client, post(client, t.claude(t.PODS)))
        [record] = state("server").glob(f"*/{job['job_id']}.json")
        record.write_text(json.dumps(job | {"status": "failed"}))
        assert (
            finished(client, post(client, t.claude(t.PODS)))["report"]["lessons"]
            == job["report"]["lessons"]
        )
        finished(client, post(client, t.claude([*t.PODS, *t.DIFF])))
    assert [each["seen"] for each in base.json("list")["lessons"]] == [1, 1]
    assert [
        (each["sessions"], each["calls"])
        for each in base.json("history", "--all-projects")["projects"]
    ] == [(1, 4)]
    assert [(query["chunks"], query["updates"]) for query in base.json("stats")["queries"]] == [
        (1, 1)
    ]
