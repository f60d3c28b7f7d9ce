"""A real Chromium, in which an error or a request to another host fails the test."""

import contextlib
import functools
import os
import re
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

PLAYWRIGHT = os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or os.path.expanduser(
    "~/.cache/ms-playwright"
)


@pytest.fixture
def page(monkeypatch):
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", PLAYWRIGHT)
    found = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=found, args=["--disable-background-networking"]
        )
        tab, faults = browser.new_page(), []
        tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.on(
            "request",
            lambda request: (
                request.url.startswith(("file:", "data:", "http://127.0.0.1:"))
                or faults.append(request.url)
            ),
        )
        tab.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
        yield tab
        browser.close()
    assert faults == []


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # a browser opens more connections at once than the default of 5


@contextlib.contextmanager
def serving(folder):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with _Server(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
