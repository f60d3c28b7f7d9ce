"""Serve the site on loopback. A page is made when it is asked for, from the base as it then is."""

import io
import os
import tempfile
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from memkb.env import paths
from memkb.errors import MemkbError
from memkb.publish import inert, pages
from memkb.publish.content import Content
from memkb.publish.inert import Sheet
from memkb.publish.layout import Page
from memkb.publish.theme import Theme
from memkb.store.base import Base
from memkb.store.proposals import FOLDERS

_NO_PAGE = "<p>There is no such page. Its lesson may have been renamed or removed.</p>"


class _Site:
    def __init__(self, root: str, proposed: bool, folder: Path) -> None:
        self._root, self._proposed = root, proposed
        self._lock, self._state = threading.Lock(), ""
        self._refresh()
        self._theme = Theme(self._content.title, folder)

    def _refresh(self) -> None:
        base = Base(self._root)
        refs = base.proposed().token() if base.repo else ""
        state = f"{base.work_tree.token(*FOLDERS)} {refs} {paths.fingerprint(base.watched)}"
        if state != self._state:
            self._content = Content(base, self._proposed, edits=True)
            self._sheets, self._assets = pages.sheets(self._content), pages.assets(self._content)
            self._state = state

    def _mistakes(self) -> list[str]:
        """The pages go on from the last sound state if not even the settings can be read."""
        try:
            self._refresh()
        except MemkbError as error:
            return [str(error)]
        unread = [
            f"{os.path.relpath(each['source'], self._root)}, line {each['line']}: {each['reason']}."
            for each in self._content.warnings
        ]
        return unread + self._content.notices

    def _page(self, path: str) -> tuple[HTTPStatus, str]:
        banners = "".join(
            f'<p class="kb-note kb-mistake" role="alert">{inert.phrase(mistake)}</p>'
            for mistake in self._mistakes()
        )
        status, make = HTTPStatus.OK, self._sheets.get(path)
        if make:
            sheet: Sheet = make()
        else:  # a lesson with a mistake has no page, and that mistake is what its editor wants
            status = HTTPStatus.OK if banners else HTTPStatus.NOT_FOUND
            title = "This page cannot be made" if banners else "Not found"
            sheet = Page(path, False).finish(title, "" if banners else _NO_PAGE)
        return status, self._theme.page(path, sheet._replace(body=banners + sheet.body))

    def get(self, path: str) -> tuple[HTTPStatus, str] | None:
        """None for a file of the theme."""
        with self._lock:
            if path.endswith(".html"):
                return self._page(path.removesuffix(".html"))
            if path not in self._assets:
                return None
            self._mistakes()
            return HTTPStatus.OK, self._assets[path]()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # a browser opens more connections at once than the default of 5
    site: _Site
    folder: str


class _Handler(SimpleHTTPRequestHandler):
    server: _Server

    def __init__(self, request: Any, address: Any, server: _Server) -> None:
        super().__init__(request, address, server, directory=server.folder)

    def send_head(self) -> Any:
        if self.headers.get("Host", "").rpartition(":")[0] not in ("127.0.0.1", "localhost"):
            return self.send_error(HTTPStatus.FORBIDDEN, "This preview answers only as localhost")
        path = unquote(urlsplit(self.path).path).lstrip("/") or "index.html"
        if (found := self.server.site.get(path)) is None:
            return super().send_head()
        data = found[1].encode()
        self.send_response(found[0])
        self.send_header("Content-Type", f"{self.guess_type(path)}; charset=utf-8")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        return io.BytesIO(data)

    def log_message(self, format: str, *args: Any) -> None:
        """A preview needs no access log."""


def serve(base: Base, port: int, proposed: bool, ready: Callable[[str], None]) -> None:
    try:
        server = _Server(("127.0.0.1", port), _Handler)
    except OSError as error:
        raise MemkbError(
            f"Port {port} cannot be used ({error.strerror}). Choose another with --port."
        ) from None
    with server, tempfile.TemporaryDirectory() as server.folder:
        server.site = _Site(base.root, proposed, Path(server.folder))
        ready(f"http://127.0.0.1:{server.server_port}/")
        server.serve_forever()
