"""Connections that go silent."""

import contextlib
import socket
import time

import pytest
from support.serving import TOKEN

from memkb.server import patience

HALF_A_BODY = (
    "POST /memory/ingest?project=a HTTP/1.1\r\n"
    f"Host: localhost\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 9\r\n\r\nx"
)
OPENINGS = ("", "GET /he", HALF_A_BODY)


@pytest.fixture
def connect(client):
    """Opens a connection that says something, and then nothing more."""
    with contextlib.ExitStack() as stack:

        def connect(opening):
            address = client.base_url.host, client.base_url.port
            connection = stack.enter_context(socket.create_connection(address, timeout=60))
            connection.sendall(opening.encode())
            return connection

        yield connect


def test_silent_connections_block_nothing(client, connect):
    # Each kind outnumbers the server's 40 threads.
    for opening in OPENINGS * 42:
        connect(opening)
    assert client.get("/metrics").status_code == 200


def test_silent_connections_are_closed(connect, monkeypatch):
    monkeypatch.setattr(patience, "SECONDS", 0.2)
    connections = [connect(opening) for opening in OPENINGS]
    assert [connection.recv(1) for connection in connections] == [b""] * len(OPENINGS)


def test_a_client_that_waits_for_a_slow_answer_is_not_cut_off(client, monkeypatch):
    def slowly_no_jobs():
        time.sleep(0.3)
        return []

    monkeypatch.setattr(client.queue, "jobs", slowly_no_jobs)
    # The connection is open already, so this time starts only with the request.
    monkeypatch.setattr(patience, "SECONDS", 0.1)
    assert client.get("/metrics").status_code == 200
