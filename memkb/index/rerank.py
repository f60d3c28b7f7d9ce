"""Score hits through a rerank endpoint that the user names, such as text-embeddings-inference."""

import json

from memkb.env import config, journal

_SECONDS = 3
_QUERY_CHARS = 4000
_TEXT_CHARS = 2000
_REPLY_BYTES = 1 << 20


def _ask(url: str, query: str, texts: list[str]) -> list[float]:
    import urllib.request

    from memkb.env.forgotten import redact

    # `urlopen` would also read a `file:` URL.
    if not url.startswith(("http://", "https://")):
        raise ValueError("its URL must start with http:// or https://")
    body = {
        "query": redact(query[:_QUERY_CHARS]),
        "texts": [redact(text[:_TEXT_CHARS]) for text in texts],
        "truncate": True,
    }
    headers = {"Content-Type": "application/json"}
    if key := config.user_setting("rerank", "key"):
        headers["Authorization"] = f"Bearer {key}"
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=_SECONDS) as reply:
        rows = json.loads(reply.read(_REPLY_BYTES))
    by_number = {row["index"]: float(row["score"]) for row in rows}
    return [by_number[number] for number in range(len(texts))]


def scores(query: str, texts: list[str]) -> list[float] | None:
    """A score for each text; None if no endpoint is set, or it gives no usable answer in time."""
    url = config.user_setting("rerank", "url")
    if not url or len(texts) < 2:
        return None
    # Most users have no endpoint, and a prompt's hook must not pay for these imports.
    from http.client import HTTPException

    from memkb.env.forgotten import redact

    try:
        return _ask(url, query, texts)
    except (OSError, ValueError, KeyError, TypeError, HTTPException) as error:
        problem = redact(f"the endpoint was passed over: {error!r}")
        journal.note("problems", where="rerank", problem=problem)
        return None
