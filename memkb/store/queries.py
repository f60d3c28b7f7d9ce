"""Standing questions: queries/default.yaml, overridden by id from the project's own file."""

import os
from dataclasses import dataclass

from memkb.errors import FormatError, MemkbError
from memkb.store.base import Base
from memkb.store.setup import template
from memkb.util import markdown
from memkb.util.text import decode
from memkb.util.types import Json

MAX_BUDGET = 1024


@dataclass(frozen=True)
class Query:
    id: str
    question: str
    level: int = 1
    budget: int = MAX_BUDGET  # tokens of memory that a model may keep
    digest: bool = False  # at level 2: one lesson for the whole answer


def _lower(mapping: object) -> Json:
    return (
        {str(key).lower(): value for key, value in mapping.items()}
        if isinstance(mapping, dict)
        else {}
    )


def _read(data: bytes, name: str) -> tuple[str, list[Json]]:
    """The project that a file names, and its entries."""
    try:
        document = _lower(markdown.load_yaml(decode(data)) or {"queries": []})
    except FormatError as error:
        raise MemkbError(f"{name}:{error.line}: {error}.") from None
    entries = document.get("queries") or [] if "queries" in document else None
    if not isinstance(entries, list) or not all(
        isinstance(_lower(each).get("id"), str) for each in entries
    ):
        raise MemkbError(
            f"{name} needs a `queries:` list in which each entry has an `id`. Correct it."
        )
    return str(document.get("project", "")), [_lower(each) | {"file": name} for each in entries]


def _query(entry: Json) -> Query:
    where = f"{entry['file']}, query {entry['id']}"
    level, budget = str(entry.get("level") or 1), str(entry.get("budget") or MAX_BUDGET)
    if not isinstance(entry.get("question"), str) or not entry["question"].strip():
        raise MemkbError(f"{where} has no `question`. Add one.")
    if level not in ("1", "2"):
        raise MemkbError(f"{where}: `level` cannot be {level}. Use 1 (transcripts) or 2 (lessons).")
    if not budget.isdecimal() or not 0 < int(budget[:9]) <= MAX_BUDGET:
        raise MemkbError(f"{where}: `budget` cannot be {budget}. Use 1 to {MAX_BUDGET} tokens.")
    return Query(
        entry["id"].lower(),
        " ".join(entry["question"].split()),
        int(level),
        int(budget),
        str(entry.get("digest")).lower() in ("true", "yes"),
    )


def load(base: Base, project: str) -> list[Query]:
    default, own = _read(template("default.yaml").encode(), "the template")[1], []
    for path in sorted(base.work_tree.stamps("queries")):
        stem, suffix = os.path.splitext(os.path.basename(path).lower())
        if suffix in (".yaml", ".yml"):
            named, entries = _read(base.read_own(path), os.path.join(base.root, path))
            if stem == "default":
                default = entries or default
            elif (
                named.lower() == project.lower()
                if named
                else stem == project.lower().rpartition("/")[2]
            ):
                own += entries
    merged: dict[str, Json] = {}
    for entry in default + own:
        merged[entry["id"].lower()] = merged.get(entry["id"].lower(), {}) | entry
    return [
        _query(e)
        for e in merged.values()
        if str(e.get("enabled")).lower() not in ("false", "no", "off")
    ]
