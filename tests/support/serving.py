"""A memkb server, as a real process or in a thread of this one, and a client for it."""

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

import httpx

from support.folder import KEY, eventually

TOKEN = "test-token"
# `reader` may read the shop's lessons, and `other` may write to another project.
TOKENS = f"""
[[tokens]]
token = "reader"
projects = ["{KEY}"]

[[tokens]]
token = "other"
access = "write"
projects = ["x/y"]
"""


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@contextlib.contextmanager
def _client(address):
    """A client with the token that may do everything, once the server answers."""
    with httpx.Client(
        base_url=address, headers=bearer(TOKEN), timeout=60, trust_env=False
    ) as client:
        client.get("/health").raise_for_status()
        yield client


def _said_until_serving(process):
    said = ""
    for line in process.stdout:
        said += line
        if "http://" in line:
            return said
    raise AssertionError(f"the server ended after saying {said!r}")


@contextlib.contextmanager
def serve(folder, **env):
    """A real `memkb serve`, which is killed at the end. The client has its `process`, and what it `said`."""
    with subprocess.Popen(
        ["memkb", "serve", "--port", "0"],
        cwd=folder.path,
        env=os.environ | folder.env | {"MEMKB_TOKEN": TOKEN} | env,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            said = _said_until_serving(process)
            with _client(said.split()[-1]) as client:
                client.process = process
                client.said = said
                yield client
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def serve_in_thread(folder):
    """The same application, which starts many times quicker. Jobs wait for `client.queue.run_waiting`."""
    from memkb.server import access, app, jobs, main

    root = str(folder.path)
    queue = jobs.FolderQueue(root)
    with folder.entered(MEMKB_TOKEN=TOKEN):
        grants = access.grants(print)
    with tempfile.TemporaryDirectory() as spool, socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = main.http_server(app.create(root, queue, Path(spool), grants, loopback=True))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            with _client(address) as client:
                client.queue = queue
                yield client
        finally:
            server.should_exit = True
            thread.join()


def post(client, text, project=KEY):
    """Send a body to be ingested, and return the id of its job."""
    reply = client.post("/memory/ingest", params={"project": project}, content=text)
    assert reply.status_code == 202, reply.text
    return reply.json()["job_id"]


def job_record(client, job_id):
    return client.get(f"/memory/ingest/{job_id}").raise_for_status().json()


def finished(client, job_id):
    """A job's record, once it is over."""
    eventually(lambda: job_record(client, job_id)["status"] in ("done", "failed"), 120)
    return job_record(client, job_id)
