"""Ask the memkb server that MEMKB_URL and MEMKB_TOKEN name."""

import http.client
import json
import os
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypedDict, cast

from memkb.env import paths, variables
from memkb.env.forgotten import redact
from memkb.errors import MemkbError
from memkb.lesson.scope import Situation
from memkb.util.deadline import within
from memkb.util.text import MIB, ends
from memkb.util.types import Json

if TYPE_CHECKING:
    from memkb.results.recall import ContextResult
    from memkb.results.review import FeedbackResult

_USUAL_SECONDS = 2  # a hook is waiting, and can do with what is at hand
_MOST_TASK_CHARS = 2 * MIB
_QUOTED_BYTES = 300  # of a refusal


class MirroredLesson(TypedDict):
    id: str
    text: str  # its whole file


class Triggers(TypedDict):
    """The reply of /memory/triggers."""

    guard: str  # the setting of the server's base
    lessons: list[MirroredLesson]


def request(
    path: str,
    query: Mapping[str, str],
    body: bytes | None = None,
    content_type: str = "application/json",
    seconds: float = _USUAL_SECONDS,
) -> Json:
    """The server's reply to a GET, or with a body to a POST."""
    try:
        call = _call(path, query, body, content_type)
        # A socket's timeout starts again with each byte, so a peer that trickles would outlast it.
        return within(seconds, lambda: _exchange(call, seconds))
    except urllib.error.HTTPError as error:
        said = error.read(_QUOTED_BYTES).decode("utf-8", "replace")
        raise MemkbError(
            f"the server answered {error.code} {said}; check MEMKB_TOKEN and the project"
        ) from None
    except (OSError, ValueError, TypeError, http.client.HTTPException) as error:
        # The error may quote the URL or the token.
        cause = redact(str(error)) or "timed out"
        raise MemkbError(f"the server cannot be reached ({cause}); check MEMKB_URL") from None


def _call(
    path: str, query: Mapping[str, str], body: bytes | None, content_type: str
) -> urllib.request.Request:
    server = variables.server_url().rstrip("/")
    # urllib would open a file: URL too.
    if not server.startswith(("http://", "https://")):
        raise ValueError("MEMKB_URL must start with http:// or https://")
    url = f"{server}{path}?{urllib.parse.urlencode(query)}"
    call = urllib.request.Request(url, body, {"Content-Type": content_type})
    # The token must not follow a redirect to another host.
    call.add_unredirected_header("Authorization", f"Bearer {variables.get('token')}")
    return call


def _exchange(call: urllib.request.Request, seconds: float) -> Json:
    with urllib.request.urlopen(call, timeout=seconds) as reply:
        return dict(json.load(reply))


def _post(path: str, body: Mapping[str, object]) -> Json:
    return request(path, {}, json.dumps(body).encode())


def context(
    text: str, situation: Situation, budget: int, limit: int, explain: bool = False
) -> "ContextResult":
    """The server's answer to `memkb context`."""
    # The project has a field of its own, and the global scope always applies.
    scopes = [place for place in situation.places if not place.startswith(("global:", "repo:"))]
    question = {
        "task": redact(ends(text, _MOST_TASK_CHARS)),
        "budget": budget,
        "limit": limit,
        "explain": explain,
        "project": situation.project,
        "platform": situation.platform,
        "scope": sorted(scopes),
    }
    return cast("ContextResult", _post("/memory/context", question))


def feedback(project: str, verdict: str, lesson_id: str, note: str) -> "FeedbackResult":
    """Record feedback on the server."""
    said = {"project": project, "verdict": verdict, "id": lesson_id}
    # A server of an earlier release knows no such field.
    if note:
        said["note"] = redact(note)
    return cast("FeedbackResult", _post("/memory/feedback", said))


def mirror(situation: Situation) -> None:
    """Copy the project's triggers and known errors here, so that no command waits on the server."""
    # A prompt's hook loads this module too, and needs neither of these.
    from memkb.store.base import Base
    from memkb.store.table import refresh

    root = paths.mirror_base()
    reply = cast(Triggers, request("/memory/triggers", {"project": situation.project}))
    folder = os.path.join(root, "lessons", paths.file_name(situation.project))
    _replace_lessons(folder, reply["lessons"])
    settings = f"guard = {json.dumps(reply['guard'])}\n"
    paths.write_atomic(os.path.join(root, paths.SETTINGS), settings.encode())
    refresh(Base(root))


def _replace_lessons(folder: str, lessons: list[MirroredLesson]) -> None:
    """Leave a folder with just these lessons."""
    texts = {}
    for lesson in lessons:
        # An id from the network is not trusted as a file's name.
        texts[f"{paths.file_name(str(lesson['id']))}.md"] = str(lesson["text"])
    if os.path.isdir(folder):
        for name in os.listdir(folder):
            if name not in texts:
                os.unlink(os.path.join(folder, name))
    for name, text in texts.items():
        path = os.path.join(folder, name)
        # The table would parse a file again that was only written again.
        if paths.read_text(path) != text.strip():
            paths.write_atomic(path, text.encode())
