"""Reorder hits through a rerank endpoint that the user names, such as text-embeddings-inference."""

import json

from memkb.env import config, journal

_SECONDS = 3


def scores(query: str, texts: list[str]) -> list[float] | None:
    """A score for each text; None if no endpoint is set, or it gives no usable answer in time."""
    url = config.user_setting("rerank", "url")
    if not url or len(texts) < 2:
        return None
    import http.client
    import urllib.request

    from memkb.util.redact import redact

    body = json.dumps(
        {
            "query": redact(query[:4000]),
            "texts": [redact(text[:2000]) for text in texts],
            "truncate": True,
        }
    )
    key = config.user_setting("rerank", "key")
    headers = {"Content-Type": "application/json"} | (
        {"Authorization": f"Bearer {key}"} if key else {}
    )
    try:
        if not url.startswith(("http://", "https://")):
            raise ValueError("its URL must start with http:// or https://")
        with urllib.request.urlopen(
            urllib.request.Request(url, body.encode(), headers), timeout=_SECONDS
        ) as reply:
            answer = {row["index"]: float(row["score"]) for row in json.loads(reply.read(1 << 20))}
        return [answer[number] for number in range(len(texts))]
    except (OSError, ValueError, KeyError, TypeError, http.client.HTTPException) as error:
        journal.note(
            "problems", where="rerank", problem=redact(f"the endpoint was passed over: {error!r}")
        )
        return None
