"""The routes that answer a question: `memkb context` and `memkb search` over HTTP."""

import os
from pathlib import Path
from typing import Annotated

from fastapi import Query

from memkb.lesson.scope import Situation
from memkb.recall.search import Filters, search
from memkb.server import schema
from memkb.server.memory import table_of
from memkb.server.provenance import provenance_of
from memkb.server.routes.common import Caller, ThisService, memory_router

router = memory_router()


@router.post("/context")
def context(service: ThisService, grant: Caller, asked: schema.Question) -> schema.Context:
    """What `memkb context --json` gives, with each item's provenance."""
    situation = Situation(grant.admit(asked.project), _keys_by_scope(asked.scope), asked.platform)
    items = []
    with service.memory.recall() as recall:
        answer = recall.context(asked.task, situation, asked.budget, asked.limit, asked.explain)
        for item in answer["items"]:
            path_in_base = Path(os.path.relpath(item["path"], service.memory.root)).as_posix()
            provenance = []
            if item["kind"] == "lesson":
                provenance = provenance_of(table_of(recall), item["id"])
            items.append({**item, "path": path_in_base, "provenance": provenance})
    # The server's warnings are about its own files, which a client cannot mend.
    return schema.Context.model_validate({**answer, "items": items, "warnings": []})


@router.get("/context")
def context_by_get(
    service: ThisService, grant: Caller, asked: Annotated[schema.Question, Query()]
) -> schema.Context:
    return context(service, grant, asked)


@router.post("/query")
def query(service: ThisService, grant: Caller, asked: schema.Search) -> schema.Hits:
    """Ranked hits, with no floor, as `memkb search` lists them."""
    filters = Filters(tuple(asked.tag), asked.category, asked.tool, grant.admit(asked.project))
    hits = []
    with service.memory.recall() as recall:
        for hit in search(recall, asked.text, filters, asked.limit):
            provenance = provenance_of(table_of(recall), hit["id"])
            hits.append(schema.Item.model_validate({**hit, "provenance": provenance}))
    return schema.Hits(hits=hits)


@router.get("/query")
def query_by_get(
    service: ThisService, grant: Caller, asked: Annotated[schema.Search, Query()]
) -> schema.Hits:
    return query(service, grant, asked)


def _keys_by_scope(places: list[str]) -> dict[str, list[str]]:
    """The keys of places such as `language:go`."""
    found: dict[str, list[str]] = {}
    for place in places:
        scope, _, key = place.lower().partition(":")
        keys = found.setdefault(scope, [])
        # A `repo` would bring in another project than the one that the token was admitted to.
        if scope != "repo":
            keys.append(key)
    return found
