"""The forge that a remote is on: links to its pages, and requests through `gh api` or `glab api`."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, replace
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
_SSH_NAME = re.compile(r"(?:ssh\.|altssh\.)?(git(?:hub|lab)\.com)(?:[-_][\w-]+)?")
_COLOUR = ("CLICOLOR_FORCE", "GH_FORCE_TTY")  # with these, gh colours its JSON
_ANY_HOST = re.compile(r"(GH|GITHUB|GITLAB|OAUTH)_\w*TOKEN")
_HOST_VARIABLES = {GITHUB: ("GH_HOST",), GITLAB: ("GITLAB_HOST", "GITLAB_URI", "GL_HOST")}


class Request(NamedTuple):
    branch: str
    target: str
    title: str
    body: str


@dataclass(frozen=True)
class Repository:
    """`kind` is empty where only the forge's own tool could tell. `guess` is enough for links."""

    host: str
    path: str
    kind: str
    guess: str = ""

    @property
    def url(self) -> str:
        """Nothing for a folder, or for a host that is only an alias in the user's SSH settings."""
        is_a_site = "." in self.host and self.host[0].isalnum()
        return f"https://{quote(self.host)}/{quote(self.path)}" if is_a_site else ""

    def link(self, page: str, *parts: str) -> str:
        """To a `blob`, `edit` or `commit` page."""
        if not self.url:
            return ""
        start = f"{self.url}/-" if (self.kind or self.guess) == GITLAB else self.url
        return "/".join([start, page, *map(quote, parts)])


def _at(host: str, path: str, kind: str, guess: str) -> Repository:
    if public := _SSH_NAME.fullmatch(host):
        host = public[1]
    return Repository(host, path, kind or next((k for k in _TOOLS if k in host), ""), guess)


def repository(base: Base, remote: str) -> Repository:
    url = project.remotes(base.git.repo).get(remote, "")
    host, _, path = project.normalise_remote(url).partition("/")
    has_pipeline = os.path.isfile(os.path.join(base.git.repo.root, ".gitlab-ci.yml"))
    guess = GITLAB if has_pipeline else ""
    is_a_folder = ":" not in url[2:] or url.startswith(("file:", "/", "."))
    return _at("" if is_a_folder else host, path, base.settings.forge, guess)


def _run(
    *arguments: str, stdin: str = "", cwd: str | None = None, tokens: bool = True
) -> subprocess.CompletedProcess[str]:
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in _COLOUR and (tokens or not _ANY_HOST.fullmatch(name))
    }
    try:
        return subprocess.run(
            arguments,
            cwd=cwd,
            env=env,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PATIENCE,
        )
    except subprocess.TimeoutExpired:
        raise MemkbError(f"{arguments[0]} gave no answer in {_PATIENCE} seconds.") from None


def _ask(*arguments: str, tokens: bool = True) -> str:
    """Nothing if the program is missing, or says no."""
    try:
        done = _run(*arguments, tokens=tokens)
    except (MemkbError, OSError):
        return ""
    return "" if done.returncode else done.stdout.strip()


def _has_account(kind: str, host: str) -> bool:
    """Asked of the tool's own settings, so that no token goes to a host of the other kind.

    Either tool would give a token from the environment for any host at all.
    """
    question = {
        GITHUB: ["auth", "token", "--hostname", host],
        GITLAB: ["config", "get", "token", "--host", host],
    }
    named = (os.environ.get(name, "").lower() for name in _HOST_VARIABLES[kind])
    is_named = host in (each.removeprefix("https://").rstrip("/") for each in named)
    return bool(_ask(_TOOLS[kind], *question[kind], tokens=is_named))


def _identified(place: Repository) -> Repository:
    """With what the settings of SSH and of the two tools add to the remote's URL."""
    if not place.url and place.host[:1].isalnum():
        real = re.search(r"^hostname (\S+)", _ask("ssh", "-G", place.host), re.MULTILINE)
        place = _at(real[1], place.path, place.kind, place.guess) if real else place
    if place.kind or not place.host:
        return place
    return replace(place, kind=next((k for k in _TOOLS if _has_account(k, place.host)), ""))


def _reason(said: object) -> str:
    """The words in an error document, which each forge nests in ways of its own."""
    if isinstance(said, list):
        return "; ".join(filter(None, map(_reason, said)))
    if not isinstance(said, dict):
        return str(said or "")
    if "code" in said:
        return str(said.get("message") or f"{said.get('field', '')} {said['code']}")
    if found := [said[k] for k in ("message", "errors", "error", "error_description") if k in said]:
        return ": ".join(filter(None, map(_reason, found)))
    return _reason([f"{key} {_reason(value)}" for key, value in said.items()])


class _Api:
    def __init__(self, base: Base, target: Repository) -> None:
        self._root, self._tool, self._host = base.git.repo.root, _TOOLS[target.kind], target.host

    def _call(self, *arguments: str, stdin: str = "") -> Any:
        start = (self._tool, "api", "--hostname", self._host)
        done = _run(*start, *arguments, stdin=stdin, cwd=self._root)
        if not done.returncode:
            return json.loads(done.stdout)
        if re.search("auth login|Unauthenticated|HTTP 401", done.stderr):
            raise MemkbError(
                f"{self._tool} has no valid login for {self._host}. "
                f"Run `{self._tool} auth login --hostname {self._host}`, and `memkb pr` again."
            )
        try:
            reason = one_line(_reason(json.loads(done.stdout)), 300)
        except ValueError:
            raise MemkbError(f"{self._tool} failed: {one_line(done.stderr, 300)}") from None
        status = re.search(r"HTTP \d{3}", done.stderr)
        detail = f" ({status[0]})" if status else ""
        raise MemkbError(f"{self._host} refused the request{detail}: {reason}")

    def get(self, path: str, **query: str) -> Any:
        return self._call(f"{path}?{urlencode(query)}" if query else path)

    def send(self, method: str, path: str, fields: Json) -> Any:
        """Neither forge takes a write at a path that has moved, so look the project up first."""
        options = ["-X", method, "-H", "Content-Type: application/json", "--input", "-"]
        return self._call(path, *options, stdin=json.dumps(fields))


def _on_github(api: _Api, source: Repository, target: Repository, request: Request) -> str:
    """`gh pr edit` would do, but older versions of it ask for a part of GitHub that is gone."""
    theirs = api.get(f"repos/{target.path}")
    ours = theirs if source.path == target.path else api.get(f"repos/{source.path}")
    pulls = f"repos/{theirs['full_name']}/pulls"
    head = f"{ours['owner']['login']}:{request.branch}"
    text = {"title": request.title, "body": request.body}
    if existing := api.get(pulls, head=head, state="open"):
        return str(api.send("PATCH", f"{pulls}/{existing[0]['number']}", text)["html_url"])
    fields: Json = text | {"head": head, "base": request.target}
    if ours["full_name"] != theirs["full_name"]:  # only a person's fork can let reviewers edit
        is_personal = ours["owner"]["type"] == "User"
        fields |= {"head_repo": ours["full_name"], "maintainer_can_modify": is_personal}
    return str(api.send("POST", pulls, fields)["html_url"])


def _on_gitlab(api: _Api, source: Repository, target: Repository, request: Request) -> str:
    """A request is made in the project that has its branch, and then belongs to its target."""
    paths = {source.path, target.path}
    ids = {path: api.get(f"projects/{quote(path, safe='')}")["id"] for path in paths}
    ours, theirs = ids[source.path], ids[target.path]
    text = {"title": request.title, "description": request.body}
    requests = f"projects/{theirs}/merge_requests"
    for each in api.get(requests, source_branch=request.branch, state="opened"):
        if each["source_project_id"] == ours:
            return str(api.send("PUT", f"{requests}/{each['iid']}", text)["web_url"])
    fields: Json = text | {"source_branch": request.branch, "target_branch": request.target}
    if ours != theirs:
        fields |= {"target_project_id": theirs, "allow_collaboration": True}
    return str(api.send("POST", f"projects/{ours}/merge_requests", fields)["web_url"])


def open_request(base: Base, source: Repository, target: Repository, request: Request) -> str:
    """Open or update it. Returns its URL; nothing for a folder, or without the forge's tool."""
    installed = [kind for kind, tool in _TOOLS.items() if shutil.which(tool)]
    if not (installed and source.host and target.host):
        return ""
    target = _identified(target)
    if not target.kind:
        raise MemkbError(
            f"Neither gh nor glab is logged in to {target.host}. Log in with the forge's own tool, "
            'or, to use a token from the environment, write forge = "github" or "gitlab" in memkb.toml.'
        )
    if target.kind not in installed:
        return ""
    send = _on_github if target.kind == GITHUB else _on_gitlab
    try:
        return send(_Api(base, target), source, target, request)
    except (ValueError, LookupError, TypeError):
        tool = _TOOLS[target.kind]
        raise MemkbError(f"{tool} gave an answer that is no {target.kind} request.") from None


def form_url(source: Repository, target: Repository, request: Request) -> str:
    """The page on which a person opens the request. On an unknown forge, the project's own."""
    target = _identified(target)
    source = replace(source, host=target.host)
    if not target.url:
        return ""
    if target.kind == GITHUB:
        owner = f"{quote(source.path.partition('/')[0])}:" if source.path != target.path else ""
        return f"{target.url}/compare/{quote(request.target)}...{owner}{request.branch}?expand=1"
    if (target.kind or target.guess) == GITLAB:
        query = {"source_branch": request.branch, "target_branch": request.target}
        fields = urlencode({f"merge_request[{name}]": value for name, value in query.items()})
        return f"{source.url}/-/merge_requests/new?{fields}"
    return source.url
