"""What the routes answer to a token that may do everything."""

import os

from support import transcripts as t
from support.folder import KEY, Folder
from support.serving import TOKEN, job_record, post

TASK = "list the pods in every namespace"
WORKED = t.PODS[1][0]


def get(client, path, **params):
    return client.get(path, params=params).raise_for_status().json()


def kinds_recalled(client, **params):
    return [item["kind"] for item in get(client, "/memory/context", task=TASK, **params)["items"]]


def test_from_a_posted_transcript_to_context_with_provenance(base, client, tmp_path):
    sheet = "# kubectl\n\n`kubectl get pods` lists the pods of one namespace.\n"
    base.memkb("reference", "add", Folder(tmp_path).write("kubectl.md", sheet))
    job_id = post(client, t.claude(t.PODS))
    assert job_record(client, job_id)["status"] == "queued"
    client.queue.run_waiting()
    [lesson] = job_record(client, job_id)["report"]["lessons"]
    assert "lesson" not in kinds_recalled(client, project=KEY)

    base.memkb("approve", lesson["id"])
    assert kinds_recalled(client, project=KEY) == ["lesson", "reference"]
    answer = get(client, "/memory/context", task=TASK, project=KEY)
    assert answer["text"] == base.json("context", "--project", KEY, TASK)["text"]
    item = answer["items"][0]
    assert item["path"] == f"lessons/{lesson['id']}.md"
    assert "unknown flag: --all" in get(client, item["provenance"][0]["url"])["body"]

    status = get(client, f"/memory/projects/{KEY}/status")
    assert (status["lessons"], status["proposals"]) == (1, 0)
    assert status["jobs"] == {"queued": 0, "running": 0, "done": 1, "failed": 0}
    assert status["queries"][0]["update_rate"] == 1
    assert get(client, "/memory/projects") == {"projects": [status]}

    metrics = client.get("/metrics").text
    assert "memkb_lessons 1.0" in metrics
    assert 'memkb_jobs{status="done"} 1.0' in metrics
    assert 'route="/memory/ingest/{job_id}",status="200"' in metrics


def test_a_projects_lessons_are_served_only_when_it_is_named(lesson_id, client):
    assert kinds_recalled(client, project=KEY) == ["lesson"]
    assert kinds_recalled(client) == []
    assert kinds_recalled(client, scope=f"repo:{KEY}") == []

    [hit] = client.post("/memory/query", json={"text": "--all", "project": KEY}).json()["hits"]
    assert hit["id"] == lesson_id
    assert hit["provenance"]
    assert get(client, "/memory/query", text="--all") == {"hits": []}

    [mirrored] = get(client, "/memory/triggers", project=KEY)["lessons"]
    assert WORKED in mirrored["text"]
    assert get(client, "/memory/triggers", project="x/y")["lessons"] == []

    [skill] = get(client, "/memory/skills", project=KEY)["skills"]
    assert skill["name"] == "kubectl-pitfalls"
    assert "text" not in skill
    assert WORKED in get(client, "/memory/skills/kubectl-pitfalls", project=KEY)["text"]
    assert client.get("/memory/skills/kubectl-pitfalls").status_code == 404


def test_feedback_needs_a_lesson_unless_one_was_missed(lesson_id, client):
    def status_of(**said):
        return client.post("/memory/feedback", json=said).status_code

    assert status_of(verdict="useful", id=lesson_id) == 200
    assert status_of(verdict="missed") == 200
    assert status_of(verdict="useful") == 422
    assert status_of(verdict="useful", id="unknown") == 404


def test_a_body_and_a_project_name_a_job_and_a_full_queue_says_so(client, monkeypatch):
    monkeypatch.setenv("MEMKB_SERVER_QUEUE", "3")
    job_id = post(client, "one")
    assert post(client, "one", project=KEY.upper()) == job_id
    assert post(client, "two") != job_id
    assert post(client, "one", project="x/y") != job_id
    refusal = client.post("/memory/ingest", params={"project": KEY}, content="three")
    assert (refusal.status_code, refusal.headers["retry-after"]) == (429, "5")


def test_bad_input_is_refused_with_its_cause(client):
    cases = [
        ("POST", "/memory/ingest", 422, "project"),
        ("POST", f"/memory/ingest?project={KEY}", 422, "The body is empty"),
        ("GET", "/memory/context?task=x&budget=x", 422, "budget"),
        ("GET", "/memory/ingest/..%2F..%2Fx", 404, "Not Found"),
        ("GET", "/memory/ingest/a%00b", 404, "no such job"),
        ("GET", "/memory/projects/a/b/status", 404, "no lessons and no jobs"),
    ]
    for method, path, status, cause in cases:
        reply = client.request(method, path)
        assert reply.status_code == status, path
        assert cause in reply.json()["detail"], path


def test_schemathesis_finds_no_server_error(lesson_id, client, tmp_path):
    effort = ["--max-examples", "3", "--phases", "fuzzing"]
    # `make test-long` sets this.
    if examples := os.environ.get("TEST_EXAMPLES"):
        effort = ["--max-examples", examples, "--phases", "coverage,fuzzing"]
    Folder(tmp_path).run(
        *("schemathesis", "run", f"{client.base_url}/openapi.json"),
        *("--header", f"Authorization: Bearer {TOKEN}"),
        *("--checks", "not_a_server_error", "--seed", "1", *effort),
    )
