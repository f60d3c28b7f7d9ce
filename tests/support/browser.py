"""A real Chromium, in which an error or a request to another host fails the test."""

import contextlib
import functools
import os
import re
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock

import pytest
from playwright.sync_api import expect, sync_playwright

# This is read on import, as each test has a home folder of its own.
_BROWSERS = os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or os.path.expanduser(
    "~/.cache/ms-playwright"
)
_OWN_URLS = ("file:", "data:", "http://127.0.0.1:")
_OTHER_HOST = re.compile(r"^https?://(?!127\.0\.0\.1:)")
_BROWSER = pytest.StashKey()

# A busy machine may need more than the usual five seconds. Only a failing test waits this long.
expect.set_options(timeout=30_000)


def _system_chromium():
    """Its path, or None for the one that Playwright has downloaded."""
    for name in ("chromium", "chromium-browser", "google-chrome"):
        if path := shutil.which(name):
            return path
    return None


def _browser_of(module):
    """One browser for all tests of a module.

    It cannot last longer, as `asyncio.run` fails in a thread in which Playwright is running.
    """
    if _BROWSER not in module.stash:
        with mock.patch.dict(os.environ, PLAYWRIGHT_BROWSERS_PATH=_BROWSERS):
            driver = sync_playwright().start()
        module.addfinalizer(driver.stop)
        browser = driver.chromium.launch(
            executable_path=_system_chromium(), args=["--disable-background-networking"]
        )
        module.stash[_BROWSER] = browser

        @module.addfinalizer
        def close():
            del module.stash[_BROWSER]
            browser.close()

    return module.stash[_BROWSER]


@pytest.fixture
def page(request):
    """A tab that shares nothing with those of other tests."""
    faults = []

    def note_message(message):
        if message.type == "error":
            faults.append(f"{message.text} ({message.location['url']})")

    def note_request(sent):
        if not sent.url.startswith(_OWN_URLS):
            faults.append(sent.url)

    tab = _browser_of(request.node.getparent(pytest.Module)).new_page()
    tab.on("console", note_message)
    tab.on("request", note_request)
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.route(_OTHER_HOST, lambda route: route.abort())
    yield tab
    tab.close()
    assert not faults, faults


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # a browser opens more connections at once than the default of 5


@contextlib.contextmanager
def serving(folder, tab):
    """The address of a plain web server for a folder. The tab that uses it is closed at the end."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with _Server(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            # A request for an icon may still be under way, and would fail without the server.
            tab.close()
            server.shutdown()
