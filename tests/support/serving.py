"""A real `memkb serve` process, and a client for it."""

import contextlib
import os
import subprocess

import httpx

from support.folder import KEY, eventually

TOKEN = "test-token"


@contextlib.contextmanager
def serve(folder, **env):
    env = os.environ | folder.env | {"MEMKB_TOKEN": TOKEN} | env
    with subprocess.Popen(
        ["memkb", "serve", "--port", "0"],
        cwd=folder.path,
        env=env,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            said = process.stdout.readline()
            while said and "http://" not in said:
                said += process.stdout.readline() or "http://"
            with httpx.Client(
                base_url=said.split()[-1],
                headers={"Authorization": f"Bearer {TOKEN}"},
                timeout=60,
                trust_env=False,
            ) as client:
                client.process, client.said = process, said
                client.get("/health").raise_for_status()
                yield client
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, 9)


def post(client, text, project=KEY):
    reply = client.post("/memory/ingest", params={"project": project}, content=text)
    assert reply.status_code == 202, reply.text
    return reply.json()["job_id"]


def finished(client, job_id):
    return eventually(
        lambda: (
            (job := client.get(f"/memory/ingest/{job_id}").json())["status"] in ("done", "failed")
            and job
        ),
        120,
    )
