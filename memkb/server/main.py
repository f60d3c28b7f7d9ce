"""Start the service: its socket, its job worker, and the thread that follows the git remote."""

import shutil
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import uvicorn
from filelock import FileLock, Timeout
from starlette.types import ASGIApp

from memkb.env import config, paths
from memkb.errors import MemkbError
from memkb.review import sync
from memkb.server import access, app, patience
from memkb.server.gatekeeper import LOOPBACK
from memkb.server.jobs import FolderQueue, Queue
from memkb.store.base import Base

_USUAL_FETCH_SECONDS = 30
_LOCK_SECONDS = 1
_BACKLOG = 512  # connections that wait to be accepted


def run(root: str, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Serve a base until the process is stopped. `announce` is told the address."""
    base = Base(root)
    fetch_seconds = _fetch_seconds()
    with _sole_server_lock(base), _listen(host, port) as listener:
        spool = _empty_spool(root)
        queue = _queue(root)
        service = app.create(root, queue, spool, access.grants(announce), host in LOOPBACK)
        threading.Thread(target=queue.work, daemon=True).start()
        # With review by request, a lesson counts once it is on the remote's default branch.
        if base.remote and base.settings.review == "pr":
            threading.Thread(target=_follow_remote, args=(root, fetch_seconds), daemon=True).start()
        announce(f"Serving {root} at {_url(host, listener)}")
        http_server(service).run([listener])


def http_server(service: ASGIApp) -> uvicorn.Server:
    """The server that speaks HTTP for an application."""
    return uvicorn.Server(
        uvicorn.Config(service, http=patience.Protocol, log_level="warning", access_log=False)
    )


def _fetch_seconds() -> int:
    setting = config.user_setting("server", "fetch", str(_USUAL_FETCH_SECONDS))
    if not setting.isdecimal() or int(setting) == 0:
        raise MemkbError(
            f"MEMKB_SERVER_FETCH is a whole number of seconds above 0, not {setting!r}."
        )
    return int(setting)


def _sole_server_lock(base: Base) -> AbstractContextManager[object]:
    # Two servers of one base would take each other's jobs, and empty each other's spool.
    lock = FileLock(base.shared_path(f"server-{paths.file_name(base.prefix)}.lock"))
    try:
        return lock.acquire(timeout=_LOCK_SECONDS)
    except Timeout:
        raise MemkbError(
            f"Another server is using {base.root}. Stop it, or give each replica a clone of its own."
        ) from None


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise MemkbError(
            f"{host}:{port} cannot be used ({error.strerror}). Choose another --host or --port."
        ) from None
    # Or a reply's body would wait until the client has acknowledged its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(host: str, listener: socket.socket) -> str:
    # With --port 0, the system has chosen the port.
    port = listener.getsockname()[1]
    if listener.family == socket.AF_INET6:
        return f"http://[{host}]:{port}"
    return f"http://{host}:{port}"


def _empty_spool(root: str) -> Path:
    spool = Path(paths.user_dir("state", "server", paths.file_name(root) + ".incoming"))
    # It may hold bodies that a killed server never accepted.
    shutil.rmtree(spool, ignore_errors=True)
    spool.mkdir(mode=0o700, parents=True)
    return spool


def _queue(root: str) -> Queue:
    if not config.user_setting("database", "url"):
        return FolderQueue(root)
    try:
        from memkb.server.replicas import PostgresQueue
    except ImportError as error:
        raise MemkbError(
            f"A database needs the `postgres` extra ({error}). Install memkb again with [postgres]."
        ) from None
    return PostgresQueue(root)


def _follow_remote(root: str, seconds: float) -> None:
    while True:
        try:
            base = Base(root)
            with base.writing():
                sync.fetch(base)
        except (MemkbError, OSError) as error:
            print(f"The remote could not be fetched: {error}", file=sys.stderr)
        time.sleep(seconds)
