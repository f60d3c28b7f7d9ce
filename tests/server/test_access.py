"""What each token may do."""

import pytest
from support.folder import KEY, Folder
from support.serving import bearer, post

from memkb import MemkbError
from memkb.server import access


def test_a_token_keeps_to_its_projects_and_its_access(base, lesson_id, client):
    context = f"/memory/context?task=x&project={KEY}"
    evidence = f"/memory/evidence/{lesson_id}/{next(base.path.glob('evidence/*/*')).stem}"
    job = f"/memory/ingest/{post(client, 'hello')}"
    cases = [
        ("GET", context, "reader", 200),
        ("GET", context, "other", 403),
        ("GET", evidence, "reader", 200),
        ("GET", evidence, "other", 404),
        ("GET", job, "reader", 200),
        ("GET", job, "other", 404),
        ("POST", f"/memory/ingest?project={KEY}", "reader", 403),
        ("POST", f"/memory/ingest?project={KEY}", "other", 403),
    ]
    for method, path, token, status in cases:
        reply = client.request(method, path, headers=bearer(token))
        assert reply.status_code == status, (path, token)
    assert client.get("/memory/projects", headers=bearer("other")).json() == {"projects": []}
    said = {"verdict": "useful", "id": lesson_id, "project": KEY}
    assert client.post("/memory/feedback", json=said, headers=bearer("reader")).status_code == 403


def test_a_token_for_one_project_files_no_record_of_another(client):
    def status_of(**place):
        store = {"version": 1, "records": [{"id": "a", "lesson": "Seed first.", **place}]}
        reply = client.post("/memory/ingest?project=x/y", json=store, headers=bearer("other"))
        return reply.status_code

    assert status_of(scope="global") == 403
    assert status_of(scope="repo", key="https://h.test/a/b") == 403
    assert status_of(scope="repo", key="x/y") == 202


@pytest.mark.parametrize(
    "entry",
    [
        'token = ""',
        'access = "write"',
        'token = "t"\naccess = "all"',
        'token = "t"\nprojects = "x/y"',
        'token = "t"\nproject = ["x/y"]',
    ],
)
def test_a_mistake_in_a_tokens_entry_stops_the_start(home, entry):
    Folder(home).write(".config/memkb/config.toml", f"[[tokens]]\n{entry}\n")
    with pytest.raises(MemkbError, match=r"entry 1 of your config\.toml"):
        access.grants(print)


@pytest.mark.parametrize(
    ("header", "is_known"),
    [("Bearer t", True), ("bearer t", True), ("Basic t", False), ("Bearer", False), ("t", False)],
)
def test_only_a_bearer_token_is_known(header, is_known):
    assert bool(access.identify([access.Grant("t")], header)) == is_known
