"""The forge that a remote is on: links to its pages, and requests through `gh api` or `glab api`."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from memkb.env import project
from memkb.errors import MemkbError
from memkb.store.base import Base
from memkb.util.text import one_line
from memkb.util.types import Json

GITHUB, GITLAB = "github", "gitlab"
_TOOLS = {GITHUB: "gh", GITLAB: "glab"}
_PATIENCE = 60  # seconds for one call of either tool


class Request(NamedTuple):
    branch: str
    target: str
    title: str
    body: str


@dataclass(frozen=True)
class Repository:
    """`kind` is empty where only the forge's own tool could tell."""

    host: str
    path: str
    kind: str

    @property
    def url(self) -> str:
        """Nothing for a folder, or for a host that is only an alias in the user's SSH settings."""
        is_a_site = "." in self.host and self.host[0].isalnum()
        return f"https://{quote(self.host)}/{quote(self.path)}" if is_a_site else ""

    def link(self, page: str, *parts: str) -> str:
        """To a `blob`, `edit` or `commit` page."""
        if not self.url:
            return ""
        start = f"{self.url}/-" if self.kind == GITLAB else self.url
        return "/".join([start, page, *map(quote, parts)])


def repository(base: Base, remote: str) -> Repository:
    url = project.remotes(base.git.repo).get(remote, "")
    host, _, path = project.normalise_remote(url).partition("/")
    named = (kind for kind in _TOOLS if kind in host)
    has_pipeline = os.path.isfile(os.path.join(base.git.repo.root, ".gitlab-ci.yml"))
    kind = base.settings.forge or next(named, GITLAB if has_pipeline else "")
    return Repository(host, path, kind)


def _run(base: Base, *arguments: str, stdin: str = "") -> str:
    try:
        done = subprocess.run(
            arguments,
            cwd=base.git.repo.root,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PATIENCE,
        )
    except subprocess.TimeoutExpired:
        raise MemkbError(f"{arguments[0]} gave no answer in {_PATIENCE} seconds.") from None
    if done.returncode:
        raise MemkbError(f"{arguments[0]} failed: {one_line(done.stderr + done.stdout, 300)}")
    return done.stdout


def _has_account(base: Base, kind: str, host: str) -> bool:
    """Asked of the tool's own settings, so that no token goes to a host of the other kind."""
    question = {
        GITHUB: ["auth", "token", "--hostname", host],
        GITLAB: ["config", "get", "token", "--host", host],
    }
    try:
        return bool(_run(base, _TOOLS[kind], *question[kind]).strip())
    except MemkbError:
        return False


def _kind_in_use(base: Base, target: Repository) -> str:
    """Nothing if its tool is not installed."""
    installed = [kind for kind, tool in _TOOLS.items() if shutil.which(tool)]
    if target.kind:
        return target.kind if target.kind in installed else ""
    if not installed or not target.url:
        return next(iter(installed), "")
    for kind in installed:
        if _has_account(base, kind, target.host):
            return kind
    raise MemkbError(
        f"Neither gh nor glab is logged in to {target.host}. Log in with the forge's own tool, "
        'and write forge = "github" or "gitlab" in memkb.toml.'
    )


class _Api:
    def __init__(self, base: Base, kind: str, target: Repository) -> None:
        self._base = base
        # For an alias, the tool finds the real host from the repository.
        host = ["--hostname", target.host] if target.url else []
        self._start = [_TOOLS[kind], "api", *host]

    def get(self, path: str, **query: str) -> Any:
        endpoint = f"{path}?{urlencode(query)}" if query else path
        return json.loads(_run(self._base, *self._start, endpoint))

    def send(self, method: str, path: str, fields: Json) -> Any:
        options = ["-X", method, "-H", "Content-Type: application/json", "--input", "-"]
        return json.loads(_run(self._base, *self._start, path, *options, stdin=json.dumps(fields)))


def _on_github(api: _Api, source: Repository, target: Repository, request: Request) -> str:
    """`gh pr edit` would do, but older versions of it ask for a part of GitHub that is gone."""
    pulls = f"repos/{target.path}/pulls"
    head = f"{source.path.partition('/')[0]}:{request.branch}"
    text = {"title": request.title, "body": request.body}
    if existing := api.get(pulls, head=head, state="open"):
        return str(api.send("PATCH", f"{pulls}/{existing[0]['number']}", text)["html_url"])
    return str(api.send("POST", pulls, text | {"head": head, "base": request.target})["html_url"])


def _on_gitlab(api: _Api, source: Repository, target: Repository, request: Request) -> str:
    """A request is made in the project that has its branch, and then belongs to its target."""
    ours, theirs = (f"projects/{quote(each.path, safe='')}" for each in (source, target))
    text = {"title": request.title, "description": request.body}
    requests = f"{theirs}/merge_requests"
    if existing := api.get(requests, source_branch=request.branch, state="opened"):
        return str(api.send("PUT", f"{requests}/{existing[0]['iid']}", text)["web_url"])
    fields: Json = text | {"source_branch": request.branch, "target_branch": request.target}
    if ours != theirs:
        fields["target_project_id"] = api.get(theirs)["id"]
    return str(api.send("POST", f"{ours}/merge_requests", fields)["web_url"])


def open_request(base: Base, source: Repository, target: Repository, request: Request) -> str:
    """Open or update it. Returns its URL; nothing if the forge's tool is not installed."""
    if not (kind := _kind_in_use(base, target)):
        return ""
    send = _on_github if kind == GITHUB else _on_gitlab
    try:
        return send(_Api(base, kind, target), source, target, request)
    except (ValueError, LookupError, TypeError):
        raise MemkbError(f"{_TOOLS[kind]} gave an answer that is no {kind} request.") from None


def form_url(source: Repository, target: Repository, request: Request) -> str:
    """The page on which a person opens the request."""
    if not target.url:
        return ""
    if target.kind == GITLAB:
        query = urlencode({"merge_request[source_branch]": request.branch})
        return f"{source.url}/-/merge_requests/new?{query}"
    owner = f"{quote(source.path.partition('/')[0])}:" if source != target else ""
    return f"{target.url}/compare/{quote(request.target)}...{owner}{request.branch}?expand=1"
