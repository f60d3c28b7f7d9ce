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
_replied = _thread.allocate_lock()


def _leave(reply: str, problem: str = "") -> None:
    _replied.acquire()  # the watchdog and the main thread must not both speak
    try:
        os.write(1, reply.encode())
        if problem:
            from memkb.env import journal

            journal.note(
                "problems", where=" ".join(["memkb-hook", *sys.argv[1:3]]), problem=problem
            )
    finally:
        os._exit(0)


def _watch(silence: str) -> None:
    seconds = DEADLINE * (2 if variables.server_url() else 1)  # an upload cannot be put off
    time.sleep(seconds)
    _leave(silence, f"gave up after {seconds:g} seconds")


def respond(client: str, event: str, payload: bytes) -> str:
    """The reply to one payload. `client` is the one that the hook was installed for."""
    from memkb import clients
    from memkb.hooks import moments

    moment = clients.read(client, event, payload)
    return clients.reply(moment, moments.answer(moment))


def main() -> None:
    client, event = [*sys.argv[1:], "", ""][:2]
    if client in ("-h", "--help"):
        print(
            "Usage: memkb-hook CLIENT [EVENT] < payload\nAgents call this. `memkb install` sets it up."
        )
        return
    gc.disable()  # the process ends in a moment, and most of its work is imports
    silence = ""
    try:
        from memkb import clients
        from memkb.env import journal

        journal.is_hurried = True
        silence = "" if client == "shell" else clients.get(client).silence
        _thread.start_new_thread(_watch, (silence,))
        payload = sys.stdin.buffer.read()
        if variables.is_disabled():
            _leave(silence)
        if client == "shell":  # a person's, named as the event; then comes the command's folder
            from memkb.hooks import person

            _leave(person.after_status(payload.decode("utf-8", "replace"), event, sys.argv[3]))
        _leave(respond(client, event, payload))
    except BaseException as error:  # whatever it is, the agent must go on
        _leave(silence, f"{type(error).__name__}: {str(error)[:200]}")
