"""The calls that open a request, with gh and glab played from a script.

test_forges.py has the same through the real tools.
"""

import json
import subprocess
from types import SimpleNamespace

import pytest

from memkb import MemkbError
from memkb.review import forge_api
from memkb.review.forge import GITHUB, GITLAB, Repository

REQUEST = forge_api.Request("memkb/proposals-1", "main", "Title", "Body")
BASE = SimpleNamespace(git=SimpleNamespace(repo=SimpleNamespace(root=".")))


class Tools:
    """Stands in for every program that would be started, and keeps what each was given."""

    def __init__(self):
        self.answers = []
        self.calls = []

    def answer(self, *documents, status=0, stderr=""):
        for document in documents:
            self.answers.append(
                subprocess.CompletedProcess([], status, json.dumps(document), stderr)
            )

    def run(self, arguments, input, env, **options):
        self.calls.append(SimpleNamespace(line=" ".join(arguments), stdin=input, env=env))
        return self.answers.pop(0)


@pytest.fixture
def tools(monkeypatch):
    tools = Tools()
    monkeypatch.setattr(forge_api.shutil, "which", str)
    monkeypatch.setattr(forge_api.subprocess, "run", tools.run)
    return tools


def project(kind, path="acme/shop"):
    return Repository("forge.test", path, kind)


def open_from(source):
    return forge_api.open_request(BASE, source, project(source.kind), REQUEST)


def on_github(name, kind="Organization"):
    return {"full_name": name, "owner": {"login": name.partition("/")[0], "type": kind}}


@pytest.mark.parametrize(("owner", "can_edit"), [("User", True), ("Organization", False)])
def test_a_fork_on_github_lets_reviewers_edit_if_it_can(tools, owner, can_edit):
    tools.answer(on_github("apex/store"), on_github("dana/shop", owner), [], {"html_url": "new"})
    assert open_from(project(GITHUB, "dana/shop")) == "new"
    assert tools.calls[-1].line.startswith(
        "gh api --hostname forge.test repos/apex/store/pulls -X POST"
    )
    assert json.loads(tools.calls[-1].stdin) == {
        "title": "Title",
        "body": "Body",
        "head": "dana:memkb/proposals-1",
        "base": "main",
        "head_repo": "dana/shop",
        "maintainer_can_modify": can_edit,
    }


def test_an_open_request_on_github_is_updated(tools):
    tools.answer(on_github("acme/shop"), [{"number": 7}], {"html_url": "old"})
    assert open_from(project(GITHUB)) == "old"
    assert "repos/acme/shop/pulls/7 -X PATCH" in tools.calls[-1].line


@pytest.mark.parametrize(
    ("source_id", "call"),
    [(2, "projects/1/merge_requests/7 -X PUT"), (3, "projects/2/merge_requests -X POST")],
)
def test_on_gitlab_only_a_request_from_the_same_fork_is_updated(tools, source_id, call):
    existing = [{"iid": 7, "source_project_id": source_id}]
    tools.answer({"id": 1}, {"id": 2}, existing, {"web_url": "url"})
    assert open_from(project(GITLAB, "dana/shop")) == "url"
    assert tools.calls[0].line.endswith("projects/acme%2Fshop")
    assert call in tools.calls[-1].line


@pytest.mark.parametrize(
    ("document", "stderr", "message"),
    [
        (
            {"message": "Validation Failed", "errors": [{"field": "head", "code": "invalid"}]},
            "HTTP 422",
            "forge.test refused the request (HTTP 422): Validation Failed: head invalid",
        ),
        ({"message": {"base": ["is not a fork"]}}, "", "refused the request: base is not a fork"),
        ({}, "HTTP 401", "Run `gh auth login --hostname forge.test`"),
    ],
)
def test_a_refusal_gives_its_reason(tools, document, stderr, message):
    tools.answer(document, status=1, stderr=stderr)
    with pytest.raises(MemkbError) as refused:
        open_from(project(GITHUB))
    assert message in str(refused.value)


def test_a_token_in_the_environment_is_shown_only_to_the_tool_that_names_the_host(
    tools, monkeypatch
):
    monkeypatch.setenv("GITLAB_TOKEN", "a-token")
    monkeypatch.setenv("GITLAB_HOST", "https://forge.test/")
    tools.answer("", "", status=1)
    with pytest.raises(MemkbError, match="Neither gh nor glab is logged in"):
        open_from(project(""))
    assert [(call.line, "GITLAB_TOKEN" in call.env) for call in tools.calls] == [
        ("gh auth token --hostname forge.test", False),
        ("glab config get token --host forge.test", True),
    ]


@pytest.mark.parametrize(
    ("kind", "page"),
    [
        (GITHUB, "acme/shop/compare/main...dana:memkb/proposals-1?expand=1"),
        (GITLAB, "dana/shop/-/merge_requests/new?merge_request%5Bsource_branch%5D=memkb"),
    ],
)
def test_the_form_for_a_fork(tools, kind, page):
    url = forge_api.form_url(project(kind, "dana/shop"), project(kind), REQUEST)
    assert url.startswith(f"https://forge.test/{page}")
