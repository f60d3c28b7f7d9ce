"""Standing questions: queries/default.yaml, overridden by id from the project's own file."""

import os
from dataclasses import dataclass
from typing import NamedTuple

from memkb.errors import FormatError, QueriesError
from memkb.store.base import Base
from memkb.store.setup import template
from memkb.util import markdown
from memkb.util.encoding import decode
from memkb.util.types import Json

MAX_BUDGET = 1024
_MAX_BUDGET_DIGITS = 9  # `int` refuses a text of thousands


@dataclass(frozen=True)
class Query:
    """A question that is asked of each transcript, or at level 2 of the lessons."""

    id: str
    question: str
    level: int = 1
    budget: int = MAX_BUDGET  # tokens of memory that a model may keep
    digest: bool = False  # at level 2: one lesson for the whole answer


class _File(NamedTuple):
    project: str  # the one that it names, if it does
    entries: list[Json]  # as typed, with the file's name under "file"


def _lower_keys(value: object) -> Json:
    """A mapping with its keys in lower case. Anything else counts as an empty one."""
    if not isinstance(value, dict):
        return {}
    return {str(key).lower(): member for key, member in value.items()}


def _read(data: bytes, name: str) -> _File:
    try:
        loaded = markdown.load_yaml(decode(data))
    except FormatError as error:
        raise QueriesError(f"{name}:{error.line}: {error}.", name) from None
    if not loaded:
        return _File("", [])
    document = _lower_keys(loaded)
    listed = document.get("queries") or []
    if "queries" in document and isinstance(listed, list):
        entries = [_lower_keys(entry) | {"file": name} for entry in listed]
        if all(isinstance(entry.get("id"), str) for entry in entries):
            return _File(str(document.get("project", "")), entries)
    raise QueriesError(
        f"{name} needs a `queries:` list in which each entry has an `id`. Correct it.", name
    )


def _query(entry: Json) -> Query:
    path = entry["file"]
    where = f"{path}, query {entry['id']}"
    question = entry.get("question")
    level = str(entry.get("level") or 1)
    budget = str(entry.get("budget") or MAX_BUDGET)
    if not isinstance(question, str) or not question.strip():
        raise QueriesError(f"{where} has no `question`. Add one.", path)
    if level not in ("1", "2"):
        raise QueriesError(
            f"{where}: `level` cannot be {level}. Use 1 (transcripts) or 2 (lessons).", path
        )
    if not budget.isdecimal() or not 0 < int(budget[:_MAX_BUDGET_DIGITS]) <= MAX_BUDGET:
        raise QueriesError(
            f"{where}: `budget` cannot be {budget}. Use 1 to {MAX_BUDGET} tokens.", path
        )
    return Query(
        id=entry["id"].lower(),
        question=" ".join(question.split()),
        level=int(level),
        budget=int(budget),
        digest=str(entry.get("digest")).lower() in ("true", "yes"),
    )


def _is_enabled(entry: Json) -> bool:
    return str(entry.get("enabled")).lower() not in ("false", "no", "off")


def _is_for(project: str, file: _File, stem: str) -> bool:
    """Whether a file is a project's: by the key that it states, or else by the key's last part."""
    if file.project:
        return file.project.lower() == project.lower()
    return stem == project.lower().rpartition("/")[2]


def load(base: Base, project: str) -> list[Query]:
    """The queries that are in force for a project."""
    default = _read(template("default.yaml").encode(), "the template").entries
    own = []
    for path in sorted(base.work_tree.stamps("queries")):
        stem, suffix = os.path.splitext(os.path.basename(path).lower())
        if suffix not in (".yaml", ".yml"):
            continue
        file = _read(base.read_own(path), os.path.join(base.root, path))
        if stem == "default":
            default = file.entries or default
        elif _is_for(project, file, stem):
            own += file.entries
    # An entry need only have the keys that it changes.
    merged: dict[str, Json] = {}
    for entry in default + own:
        merged.setdefault(entry["id"].lower(), {}).update(entry)
    return [_query(entry) for entry in merged.values() if _is_enabled(entry)]
