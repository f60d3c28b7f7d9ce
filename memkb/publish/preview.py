"""Serve the site on loopback, building it again when the base has changed."""

import tempfile
import threading
from collections.abc import Callable
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from memkb.errors import MemkbError
from memkb.publish.build import build
from memkb.store.base import Base


def serve(base: Base, port: int, proposed: bool, ready: Callable[[str], None]) -> None:
    built, lock = [""], threading.Lock()

    def refresh(folder: str) -> None:
        with lock:
            now = Base(base.root)
            token = now.approved().token("lessons", "rejected", "evidence") + (
                now.proposed().token() if now.repo else ""
            )
            if token != built[0]:
                build(now, Path(folder), proposed)
                built[0] = token

    with tempfile.TemporaryDirectory() as folder:

        class Handler(SimpleHTTPRequestHandler):
            def __init__(self, *args: Any) -> None:
                super().__init__(*args, directory=folder)

            def send_head(self) -> Any:
                if self.headers.get("Host", "").rpartition(":")[0] not in (
                    "127.0.0.1",
                    "localhost",
                ):
                    return self.send_error(403, "This preview answers only as localhost")
                if self.path.partition("?")[0].endswith(("/", ".html")):
                    refresh(folder)
                return super().send_head()

            def log_message(self, format: str, *args: Any) -> None:
                """A preview needs no access log."""

        try:
            server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        except OSError as error:
            raise MemkbError(
                f"Port {port} cannot be used ({error.strerror}). Choose another with --port."
            ) from None
        with server:
            refresh(folder)
            ready(f"http://127.0.0.1:{server.server_port}/")
            server.serve_forever()
