"""Serve the site on loopback. A page is made when it is asked for, from the base as it then is."""

import io
import os
import tempfile
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from urllib.parse import unquote, urlsplit

from memkb.env import paths
from memkb.errors import MemkbError
from memkb.publish import sitemap
from memkb.publish.content import Content
from memkb.publish.page import Page
from memkb.publish.templating import render
from memkb.publish.theme import Theme
from memkb.store.base import Base
from memkb.store.proposals import FOLDERS

_ADDRESS = "127.0.0.1"
_HOST_NAMES = (_ADDRESS, "localhost")


class Reply(NamedTuple):
    status: HTTPStatus
    text: str


def _fingerprint(base: Base) -> str:
    """A text that changes whenever the site would."""
    proposals = base.proposed().token() if base.repo else ""
    return f"{base.work_tree.token(*FOLDERS)} {proposals} {paths.fingerprint(base.watched)}"


class LiveSite:
    """A site that follows its base. The theme's own files are written to `theme_folder`."""

    def __init__(self, root: str, proposed: bool, theme_folder: Path) -> None:
        self._root = root
        self._proposed = proposed
        self._lock = threading.Lock()
        self._fingerprint = ""
        self._read_base()
        self._theme = Theme(self._content.title, theme_folder)

    def get(self, path: str) -> Reply | None:
        """A page or an asset of memkb's, or None for a file of the theme."""
        with self._lock:
            if path.endswith(".html"):
                return self._page(path.removesuffix(".html"))
            if path not in self._assets:
                return None
            self._refresh()
            return Reply(HTTPStatus.OK, self._assets[path]())

    def _read_base(self) -> None:
        base = Base(self._root)
        fingerprint = _fingerprint(base)
        if fingerprint == self._fingerprint:
            return
        self._content = Content(base, self._proposed, edits=True)
        self._sheets = sitemap.sheets(self._content)
        self._assets = sitemap.assets(self._content)
        self._fingerprint = fingerprint

    def _refresh(self) -> list[str]:
        """Catch up with the base, and return the mistakes in its files."""
        try:
            self._read_base()
        except MemkbError as error:
            # Not even the settings can be read, so the pages go on from the last sound state.
            return [str(error)]
        mistakes = []
        for warning in self._content.warnings:
            path = os.path.relpath(warning["source"], self._root)
            mistakes.append(f"{path}, line {warning['line']}: {warning['reason']}.")
        return mistakes + self._content.notices

    def _page(self, path: str) -> Reply:
        mistakes = self._refresh()
        status = HTTPStatus.OK
        if path in self._sheets:
            sheet = self._sheets[path]()
        elif mistakes:
            # A lesson with a mistake has no page, and that mistake is what its editor wants to see.
            sheet = Page(path).fill("page.html", "This page cannot be made")
        else:
            status = HTTPStatus.NOT_FOUND
            sheet = Page(path).fill("not_found.html", "Not found")
        banners = render("mistakes.html", mistakes=mistakes)
        return Reply(status, self._theme.frame(path, sheet._replace(body=banners + sheet.body)))


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # a browser opens more connections at once than the default of 5
    site: LiveSite
    theme_folder: str


class _Handler(SimpleHTTPRequestHandler):
    server: _Server

    def __init__(self, request: Any, address: Any, server: _Server) -> None:
        super().__init__(request, address, server, directory=server.theme_folder)

    def send_head(self) -> BinaryIO | None:
        # A web page could point a name of its own at this machine, and read the lessons under it.
        host_name = self.headers.get("Host", "").rpartition(":")[0]
        if host_name not in _HOST_NAMES:
            self.send_error(HTTPStatus.FORBIDDEN, "This preview answers only as localhost")
            return None
        path = unquote(urlsplit(self.path).path).lstrip("/") or "index.html"
        reply = self.server.site.get(path)
        if reply is None:
            return super().send_head()
        body = reply.text.encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", f"{self.guess_type(path)}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        return io.BytesIO(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Print nothing, as a preview needs no access log."""


def serve(base: Base, port: int, proposed: bool, ready: Callable[[str], None]) -> None:
    """Serve until interrupted. `ready` is told the address."""
    try:
        server = _Server((_ADDRESS, port), _Handler)
    except OSError as error:
        raise MemkbError(
            f"Port {port} cannot be used ({error.strerror}). Choose another with --port."
        ) from None
    with server, tempfile.TemporaryDirectory() as theme_folder:
        server.theme_folder = theme_folder
        server.site = LiveSite(base.root, proposed, Path(theme_folder))
        ready(f"http://{_ADDRESS}:{server.server_port}/")
        server.serve_forever()
