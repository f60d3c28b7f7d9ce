"""Who may ask what: bearer tokens, and the checks that come before any route."""

import hmac
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memkb.env import config, variables
from memkb.env.project import clean_key
from memkb.errors import MemkbError
from memkb.util.text import MIB

MAX_BODY = 64 * MIB
_TOO_LARGE = "The body is larger than the limit of 64 MiB. Send it in parts."
LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class Grant:
    token: str
    writes: bool = True
    projects: frozenset[str] | None = None  # None for all

    def covers(self, project: str) -> bool:
        return self.projects is None or project.lower() in self.projects

    def admit(self, project: str, writes: bool = False) -> str:
        """The project's key, if this token may use it."""
        try:
            key = clean_key(project)
        except MemkbError as error:
            raise HTTPException(422, str(error)) from None
        if writes and not self.writes:
            raise HTTPException(403, "This token is read-only.")
        if key and not self.covers(key):
            raise HTTPException(403, f"This token is not for the project {key}.")
        return key


def grants(announce: Callable[[str], None]) -> list[Grant]:
    found = [Grant(token)] if (token := variables.get("token").strip()) else []
    entries: Any = config.user_config().get("tokens", [])
    for number, entry in enumerate(entries if isinstance(entries, list) else [entries], 1):
        known = type(entry) is dict and entry.keys() <= {"token", "access", "projects"}
        if not (
            known
            and isinstance(entry.get("token"), str)
            and entry["token"]
            and entry.get("access", "read") in ("read", "write")
            and isinstance(entry.get("projects", []), list)
        ):
            raise MemkbError(
                f"[[tokens]] entry {number} of your config.toml takes a `token`, an "
                '`access` of "read" or "write", and a list of `projects`. Correct it.'
            )
        projects = (
            frozenset(clean_key(str(key)).lower() for key in entry["projects"])
            if "projects" in entry
            else None
        )
        found.append(Grant(entry["token"], entry.get("access") == "write", projects))
    if not found:
        found.append(Grant(secrets.token_urlsafe(32)))
        announce(f"No token is set, so this one was made. It is not shown again: {found[0].token}")
    return found


def identify(known: list[Grant], authorization: str) -> Grant | None:
    scheme, _, token = authorization.partition(" ")
    matches = [
        grant
        for grant in known
        if hmac.compare_digest(grant.token.encode(), token.strip().encode("latin-1", "replace"))
    ]
    return matches[0] if matches and scheme.lower() == "bearer" else None


class Gatekeeper:
    """Refuses web pages, unknown tokens and large bodies. A route finds its Grant in the state."""

    def __init__(self, app: ASGIApp, known: list[Grant], loopback: bool) -> None:
        self._app, self._known, self._loopback = app, known, loopback

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if "origin" in headers or (self._loopback and name.lower() not in LOOPBACK):
            return 403, "This service takes no requests from web pages, or under another host name."
        scope.setdefault("state", {})["grant"] = grant = identify(
            self._known, headers.get("authorization", "")
        )
        if grant is None and scope["path"] != "/health":
            return 401, "Send a known token as `Authorization: Bearer TOKEN`."
        return (413, _TOO_LARGE) if int(headers.get("content-length", 0)) > MAX_BODY else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            challenge = {"WWW-Authenticate": "Bearer"} if refusal[0] == 401 else {}
            await JSONResponse({"detail": refusal[1]}, refusal[0], challenge)(scope, receive, send)
            return
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > MAX_BODY:
                raise HTTPException(413, _TOO_LARGE)
            return message

        await self._app(scope, counted, send)
