"""memkb as the client of a memkb server, named by MEMKB_URL and MEMKB_TOKEN."""

import http.client
import json
import os
import urllib.error
import urllib.parse
import urllib.request

from memkb.env import paths, variables
from memkb.errors import MemkbError
from memkb.lesson.scope import Situation
from memkb.util.deadline import within
from memkb.util.redact import redact
from memkb.util.text import ends
from memkb.util.types import Json


def _exchange(call: urllib.request.Request, seconds: float) -> Json:
    with urllib.request.urlopen(call, timeout=seconds) as reply:
        return dict(json.load(reply))


def request(
    path: str,
    query: Json,
    body: bytes | None = None,
    kind: str = "application/json",
    seconds: float = 2,
) -> Json:
    url = variables.server_url().rstrip("/")
    try:
        if not url.startswith(("http://", "https://")):
            raise ValueError("MEMKB_URL must start with http:// or https://")
        call = urllib.request.Request(
            f"{url}{path}?{urllib.parse.urlencode(query, True)}", body, {"Content-Type": kind}
        )
        call.add_unredirected_header("Authorization", f"Bearer {variables.get('token')}")
        return within(seconds, lambda: _exchange(call, seconds))
    except urllib.error.HTTPError as error:
        said = error.read(300).decode("utf-8", "replace")
        raise MemkbError(
            f"the server answered {error.code} {said}; check MEMKB_TOKEN and the project"
        ) from None
    except (OSError, ValueError, TypeError, http.client.HTTPException) as error:
        raise MemkbError(
            f"the server cannot be reached ({redact(str(error)) or 'timed out'}); check MEMKB_URL"
        ) from None


def _where(situation: Situation) -> Json:
    scopes = sorted(
        place for place in situation.places if not place.startswith(("global:", "repo:"))
    )
    return {"project": situation.project, "platform": situation.platform, "scope": scopes}


def context(
    text: str, situation: Situation, budget: int, limit: int, explain: bool = False
) -> Json:
    asked = {
        "task": redact(ends(text, 1 << 21)),
        "budget": budget,
        "limit": limit,
        "explain": explain,
    }
    return request("/memory/context", {}, json.dumps(asked | _where(situation)).encode())


def feedback(project: str, verdict: str, lesson_id: str, note: str) -> Json:
    said = {"project": project, "verdict": verdict, "id": lesson_id}
    said |= {"note": redact(note)} if note else {}  # an earlier server takes no such field
    return request("/memory/feedback", {}, json.dumps(said).encode())


def mirror(situation: Situation) -> None:
    """Copy the project's triggers and known errors here, so that no command waits on the server."""
    from memkb.store.base import Base
    from memkb.store.table import refresh

    root, answer = paths.mirror_base(), request("/memory/triggers", {"project": situation.project})
    folder = os.path.join(root, "lessons", paths.file_name(situation.project))
    files = {
        f"{paths.file_name(str(each['id']))}.md": str(each["text"]) for each in answer["lessons"]
    }
    for name in set(os.listdir(folder) if os.path.isdir(folder) else ()) - files.keys():
        os.unlink(os.path.join(folder, name))
    for name, text in files.items():
        if paths.read_text(os.path.join(folder, name)) != text.strip():
            paths.write_atomic(os.path.join(folder, name), text.encode())
    paths.write_atomic(
        os.path.join(root, paths.SETTINGS), f"guard = {json.dumps(answer['guard'])}\n".encode()
    )
    refresh(Base(root))
