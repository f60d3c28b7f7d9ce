"""Open a request on a forge, through `gh api` or `glab api`."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from memkb.errors import MemkbError
from memkb.review.forge import GITHUB, GITLAB, Repository
from memkb.store.base import Base
from memkb.util.text import one_line
from memkb.util.types import Json

_TOOLS = {GITHUB: "gh", GITLAB: "glab"}
_HOST_VARIABLES = {GITHUB: ("GH_HOST",), GITLAB: ("GITLAB_HOST", "GITLAB_URI", "GL_HOST")}
_TOKEN_QUESTIONS = {
    GITHUB: ("auth", "token", "--hostname"),
    GITLAB: ("config", "get", "token", "--host"),
}
_TOKEN_VARIABLE = re.compile(r"(GH|GITHUB|GITLAB|OAUTH)_\w*TOKEN")
_COLOUR_VARIABLES = ("CLICOLOR_FORCE", "GH_FORCE_TTY")  # with these, gh colours its JSON
_NOT_LOGGED_IN = re.compile("auth login|Unauthenticated|HTTP 401")
_HTTP_STATUS = re.compile(r"HTTP \d{3}")
_SSH_HOSTNAME = re.compile(r"^hostname (\S+)", re.MULTILINE)
_ERROR_KEYS = ("message", "errors", "error", "error_description")
_PATIENCE = 60  # seconds for one call of either tool
_REASON_CHARS = 300


class Request(NamedTuple):
    """A pull request, or on GitLab a merge request."""

    branch: str
    target: str  # the branch to merge it into
    title: str
    body: str


def _environment(with_tokens: bool) -> dict[str, str]:
    env = {}
    for name, value in os.environ.items():
        is_withheld = not with_tokens and _TOKEN_VARIABLE.fullmatch(name)
        if name not in _COLOUR_VARIABLES and not is_withheld:
            env[name] = value
    return env


def _run(
    *arguments: str, stdin: str = "", cwd: str | None = None, with_tokens: bool = True
) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            arguments,
            cwd=cwd,
            env=_environment(with_tokens),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PATIENCE,
        )
    except subprocess.TimeoutExpired:
        raise MemkbError(f"{arguments[0]} gave no answer in {_PATIENCE} seconds.") from None


def _ask(*arguments: str, with_tokens: bool = True) -> str:
    """A program's answer. Nothing if it is missing, or says no."""
    try:
        done = _run(*arguments, with_tokens=with_tokens)
    except (MemkbError, OSError):
        return ""
    if done.returncode:
        return ""
    return done.stdout.strip()


def _is_named_in_environment(kind: str, host: str) -> bool:
    for variable in _HOST_VARIABLES[kind]:
        named = os.environ.get(variable, "").lower()
        if named.removeprefix("https://").rstrip("/") == host:
            return True
    return False


def _has_account(kind: str, host: str) -> bool:
    """Ask the tool's own settings, so that no token goes to a host of the other kind."""
    # Either tool would give a token from the environment for any host at all.
    with_tokens = _is_named_in_environment(kind, host)
    return bool(_ask(_TOOLS[kind], *_TOKEN_QUESTIONS[kind], host, with_tokens=with_tokens))


def _identified(place: Repository) -> Repository:
    """A project, with what the settings of SSH and of the two tools add to its remote's URL."""
    # ssh would take a name that starts with a dash for an option.
    may_be_alias = not place.url and place.host[:1].isalnum()
    if may_be_alias and (real := _SSH_HOSTNAME.search(_ask("ssh", "-G", place.host))):
        place = place.at(real[1])
    if place.kind or not place.host:
        return place
    for kind in _TOOLS:
        if _has_account(kind, place.host):
            return replace(place, kind=kind)
    return place


def _reasons(parts: list[object], separator: str) -> str:
    reasons = [_reason(part) for part in parts]
    return separator.join(reason for reason in reasons if reason)


def _reason(said: object) -> str:
    """The words in an error document, which each forge nests in ways of its own."""
    if isinstance(said, list):
        return _reasons(said, "; ")
    if not isinstance(said, dict):
        return str(said or "")
    # GitHub lists what it finds invalid, each with a code and either a message or a field.
    if "code" in said:
        return str(said.get("message") or f"{said.get('field', '')} {said['code']}")
    if parts := [said[key] for key in _ERROR_KEYS if key in said]:
        return _reasons(parts, ": ")
    # GitLab maps each field to what is wrong with it.
    return "; ".join(f"{key} {_reason(value)}" for key, value in said.items())


class _Api:
    """The REST API of a project's forge."""

    def __init__(self, base: Base, target: Repository) -> None:
        self._root = base.git.repo.root
        self._tool = _TOOLS[target.kind]
        self._host = target.host

    def _why_failed(self, done: subprocess.CompletedProcess[str]) -> str:
        if _NOT_LOGGED_IN.search(done.stderr):
            return (
                f"{self._tool} has no valid login for {self._host}. "
                f"Run `{self._tool} auth login --hostname {self._host}`, and `memkb pr` again."
            )
        try:
            reason = one_line(_reason(json.loads(done.stdout)), _REASON_CHARS)
        except ValueError:
            return f"{self._tool} failed: {one_line(done.stderr, _REASON_CHARS)}"
        if status := _HTTP_STATUS.search(done.stderr):
            return f"{self._host} refused the request ({status[0]}): {reason}"
        return f"{self._host} refused the request: {reason}"

    def _call(self, *arguments: str, stdin: str = "") -> Any:
        command = (self._tool, "api", "--hostname", self._host, *arguments)
        done = _run(*command, stdin=stdin, cwd=self._root)
        if done.returncode:
            raise MemkbError(self._why_failed(done))
        return json.loads(done.stdout)

    def get(self, path: str, **query: str) -> Any:
        if query:
            path += f"?{urlencode(query)}"
        return self._call(path)

    def send(self, method: str, path: str, fields: Json) -> Any:
        options = ["-X", method, "-H", "Content-Type: application/json", "--input", "-"]
        return self._call(path, *options, stdin=json.dumps(fields))


def _on_github(api: _Api, source: Repository, target: Repository, request: Request) -> str:
    # Neither forge takes a write at a path that has moved, so the projects are looked up first.
    theirs = api.get(f"repos/{target.path}")
    ours = theirs
    if source.path != target.path:
        ours = api.get(f"repos/{source.path}")
    pulls = f"repos/{theirs['full_name']}/pulls"
    head = f"{ours['owner']['login']}:{request.branch}"
    fields: Json = {"title": request.title, "body": request.body}

    # `gh pr edit` would do, but older versions of it ask for a part of GitHub that is gone.
    if existing := api.get(pulls, head=head, state="open"):
        return str(api.send("PATCH", f"{pulls}/{existing[0]['number']}", fields)["html_url"])
    fields |= {"head": head, "base": request.target}
    if ours["full_name"] != theirs["full_name"]:
        fields["head_repo"] = ours["full_name"]
        # Only a person's fork can let reviewers edit.
        fields["maintainer_can_modify"] = ours["owner"]["type"] == "User"
    return str(api.send("POST", pulls, fields)["html_url"])


def _gitlab_id(api: _Api, project: Repository) -> object:
    return api.get(f"projects/{quote(project.path, safe='')}")["id"]


def _on_gitlab(api: _Api, source: Repository, target: Repository, request: Request) -> str:
    theirs = _gitlab_id(api, target)
    ours = theirs
    if source.path != target.path:
        ours = _gitlab_id(api, source)
    fields: Json = {"title": request.title, "description": request.body}

    # A request is made in the project that has its branch, and then belongs to its target.
    requests = f"projects/{theirs}/merge_requests"
    for existing in api.get(requests, source_branch=request.branch, state="opened"):
        if existing["source_project_id"] == ours:
            return str(api.send("PUT", f"{requests}/{existing['iid']}", fields)["web_url"])
    fields |= {"source_branch": request.branch, "target_branch": request.target}
    if ours != theirs:
        fields |= {"target_project_id": theirs, "allow_collaboration": True}
    return str(api.send("POST", f"projects/{ours}/merge_requests", fields)["web_url"])


def open_request(base: Base, source: Repository, target: Repository, request: Request) -> str:
    """Open or update a request, and return its URL. Nothing for a folder, or without the tool."""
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
    api = _Api(base, target)
    try:
        if target.kind == GITHUB:
            return _on_github(api, source, target, request)
        return _on_gitlab(api, source, target, request)
    except (ValueError, LookupError, TypeError):
        tool = _TOOLS[target.kind]
        raise MemkbError(f"{tool} gave an answer that is no {target.kind} request.") from None


def form_url(source: Repository, target: Repository, request: Request) -> str:
    """The page on which a person opens the request. On an unknown forge, the project's own."""
    target = _identified(target)
    if not target.url:
        return ""
    # A fork is on its target's forge, whatever alias its own remote uses.
    source = replace(source, host=target.host)
    if target.kind == GITHUB:
        head = request.branch
        if source.path != target.path:
            owner = source.path.partition("/")[0]
            head = f"{quote(owner)}:{head}"
        return f"{target.url}/compare/{quote(request.target)}...{head}?expand=1"
    if target.looks_like_gitlab:
        fields = {
            "merge_request[source_branch]": request.branch,
            "merge_request[target_branch]": request.target,
        }
        return f"{source.url}/-/merge_requests/new?{urlencode(fields)}"
    return source.url
