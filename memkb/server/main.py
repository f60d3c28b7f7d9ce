"""Start the service: its socket, its job worker, and the thread that follows the git remote."""

import shutil
import socket
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import uvicorn
from filelock import FileLock, Timeout

from memkb.env import config, paths
from memkb.errors import MemkbError
from memkb.review import sync
from memkb.server import access, app, patience
from memkb.server.jobs import FolderQueue, Queue
from memkb.store.base import Base


def _follow(root: str, seconds: float) -> None:
    """With review by PR, a lesson counts once it is on the remote's default branch."""
    while True:
        try:
            with (base := Base(root)).writing():
                sync.fetch(base)
        except (MemkbError, OSError) as error:
            print(f"The remote could not be fetched: {error}", file=sys.stderr)
        time.sleep(seconds)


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


def run(root: str, host: str, port: int, announce: Callable[[str], None]) -> None:
    base, fetch_every = Base(root), config.user_setting("server", "fetch", "30")
    if not fetch_every.isdecimal() or not int(fetch_every):
        raise MemkbError(
            f"MEMKB_SERVER_FETCH is a whole number of seconds above 0, not {fetch_every!r}."
        )
    spool = Path(paths.user_dir("state", "server", paths.file_name(root) + ".incoming"))
    try:
        only_one = FileLock(
            base.shared_path(f"server-{paths.file_name(base.prefix)}.lock")
        ).acquire(timeout=1)
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=512
        )
    except Timeout:
        raise MemkbError(
            f"Another server is using {root}. Stop it, or give each replica a clone of its own."
        ) from None
    except OSError as error:
        raise MemkbError(
            f"{host}:{port} cannot be used ({error.strerror}). Choose another --host or --port."
        ) from None
    with only_one, listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        shutil.rmtree(spool, ignore_errors=True)  # bodies that a killed server never accepted
        spool.mkdir(mode=0o700, parents=True)
        queue = _queue(root)
        service = app.create(root, queue, spool, access.grants(announce), host in access.LOOPBACK)
        threading.Thread(target=queue.work, daemon=True).start()
        if base.remote and base.settings.review == "pr":
            threading.Thread(target=_follow, args=(root, int(fetch_every)), daemon=True).start()
        announce(
            f"Serving {root} at http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        )
        settings = uvicorn.Config(
            service, http=patience.Protocol, log_level="warning", access_log=False
        )
        uvicorn.Server(settings).run([listener])
