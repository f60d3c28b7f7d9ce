"""`memkb-hook CLIENT [EVENT]`: answer a client's hook, quickly, and always exit 0.

This runs around every call of a tool. Until there is something to say it imports only `json`,
`sqlite3` and the memkb modules whose docstrings say that hooks import them.
"""

import _thread
import gc
import os
import sys
import time

from memkb.env import variables

DEADLINE = 4.0  # seconds; clients are set to wait 10
PERSON = "shell"  # stands in a client's place when a person's shell calls
_USAGE = "Usage: memkb-hook CLIENT [EVENT] < payload\nAgents call this. `memkb install` sets it up."
_PROBLEM_CHARS = 200
_replied = _thread.allocate_lock()


def _leave(reply: str, problem: str = "") -> None:
    """Write the reply and end the process, from either thread."""
    # The lock is never released, so that the watchdog and the main thread cannot both speak.
    _replied.acquire()
    try:
        os.write(1, reply.encode())
        if problem:
            from memkb.env import journal

            where = " ".join(["memkb-hook", *sys.argv[1:3]])
            journal.note("problems", where=where, problem=problem)
    finally:
        os._exit(0)


def _watch(silence: str) -> None:
    """Give up in time, so that the client need not."""
    seconds = DEADLINE
    # An upload to a server cannot be left to the worker, and needs longer.
    if variables.server_url():
        seconds *= 2
    time.sleep(seconds)
    _leave(silence, f"gave up after {seconds:g} seconds")


def respond(client: str, event: str, payload: bytes) -> str:
    """The reply to one payload. `client` is the one that the hook was installed for."""
    from memkb import clients
    from memkb.hooks import moments

    moment = clients.read(client, event, payload)
    return clients.reply(moment, moments.answer(moment))


def _respond_to_person(payload: bytes) -> str:
    """For `memkb-hook shell SHELL FOLDER`, whose payload is the command line that has failed."""
    from memkb.hooks import person

    shell, folder = sys.argv[2:4]
    return person.after_status(payload.decode("utf-8", "replace"), shell, folder)


def main() -> None:
    client, event, *_ = [*sys.argv[1:], "", ""]
    if client in ("-h", "--help"):
        print(_USAGE)
        return
    # The process ends in a moment, and most of its work is imports, which leave no garbage.
    gc.disable()
    silence = ""
    try:
        from memkb import clients
        from memkb.env import journal

        journal.is_hurried = True
        if client != PERSON:
            silence = clients.get(client).silence
        _thread.start_new_thread(_watch, (silence,))
        payload = sys.stdin.buffer.read()
        if variables.is_disabled():
            _leave(silence)
        elif client == PERSON:
            _leave(_respond_to_person(payload))
        else:
            _leave(respond(client, event, payload))
    except BaseException as error:
        # Whatever has gone wrong, the agent must go on.
        _leave(silence, f"{type(error).__name__}: {str(error)[:_PROBLEM_CHARS]}")
