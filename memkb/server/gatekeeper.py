"""The checks that come before any route."""

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memkb.server.access import Grant, identify
from memkb.util.text import MIB

LOOPBACK = ("127.0.0.1", "localhost", "::1")
MAX_BODY = 64 * MIB
_TOO_LARGE = f"The body is larger than the limit of {MAX_BODY // MIB} MiB. Send it in parts."


class Gatekeeper:
    """Refuses web pages, unknown tokens and large bodies. A route finds its Grant in the state."""

    def __init__(self, app: ASGIApp, known: list[Grant], loopback: bool) -> None:
        self._app = app
        self._known = known
        self._loopback = loopback

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            grant = identify(self._known, headers.get("authorization", ""))
            if refusal := self._refusal(scope["path"], headers, grant):
                await refusal(scope, receive, send)
                return
            scope.setdefault("state", {})["grant"] = grant
        await self._app(scope, _limited(receive), send)

    def _refusal(self, path: str, headers: Headers, grant: Grant | None) -> JSONResponse | None:
        if self._is_from_a_web_page(headers):
            detail = "This service takes no requests from web pages, or under another host name."
            return JSONResponse({"detail": detail}, 403)
        if grant is None and path != "/health":
            detail = "Send a known token as `Authorization: Bearer TOKEN`."
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        if int(headers.get("content-length", 0)) > MAX_BODY:
            return JSONResponse({"detail": _TOO_LARGE}, 413)
        return None

    def _is_from_a_web_page(self, headers: Headers) -> bool:
        if "origin" in headers:
            return True
        # A page that points its own name at this machine may send no Origin, but sends that name.
        return self._loopback and _without_port(headers.get("host", "")).lower() not in LOOPBACK


def _without_port(host: str) -> str:
    if host.startswith("["):  # as in [::1]:8765
        return host.removeprefix("[").partition("]")[0]
    return host.partition(":")[0]


def _limited(receive: Receive) -> Receive:
    """`receive`, with the limit on a body's size. A body that comes in chunks states no length."""
    size = 0

    async def receive_and_count() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return receive_and_count
