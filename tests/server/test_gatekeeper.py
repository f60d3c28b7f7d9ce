"""What is refused before any route sees it."""

from support.folder import KEY
from support.serving import bearer

from memkb.server import gatekeeper


def test_unknown_tokens_and_web_pages_are_refused(client):
    cases = [
        ("/health", {"Authorization": "Bearer"}, 200),
        ("/memory/context?task=x", bearer("wrong"), 401),
        ("/metrics", bearer("wrong"), 401),
        ("/openapi.json", bearer("wrong"), 401),
        ("/mcp", bearer("wrong"), 401),
        ("/memory/context?task=x", {"Origin": "https://other.example"}, 403),
        ("/memory/context?task=x", {"Host": "other.example"}, 403),
        ("/memory/context?task=x", {"Host": "LocalHost:8765"}, 200),
        ("/memory/context?task=x", {"Host": "[::1]:8765"}, 200),
    ]
    for path, headers, status in cases:
        reply = client.get(path, headers=headers)
        assert reply.status_code == status, (path, headers)
        assert "access-control-allow-origin" not in reply.headers


def test_a_large_body_is_refused_whether_or_not_it_states_its_length(client, monkeypatch):
    def status_of(body):
        return client.post("/memory/ingest", params={"project": KEY}, content=body).status_code

    assert gatekeeper.MAX_BODY == 64 * 1024 * 1024
    monkeypatch.setattr(gatekeeper, "MAX_BODY", 1000)
    assert status_of(b"x" * 1000) == 202
    assert status_of(b"x" * 1001) == 413
    assert status_of(iter([b"x" * 600] * 2)) == 413
