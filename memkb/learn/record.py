"""Lessons recorded by a person or an agent, which must first qualify as a real failure."""

import hashlib
from collections.abc import Mapping
from contextlib import closing

from memkb.env import journal
from memkb.errors import MemkbError
from memkb.learn import propose
from memkb.lesson.formats import parse_scope
from memkb.lesson.model import Candidate, Evidence, Lesson
from memkb.recall.answer import Recall, prepare
from memkb.shell import parse
from memkb.shell.risk import risk
from memkb.store.table import Table
from memkb.store.workspace import Workspace
from memkb.util import markdown
from memkb.util.redact import redact
from memkb.util.text import one_line
from memkb.util.types import Json

CLASSES = (
    "real_failure",
    "requirement_update",
    "clarification",
    "preference",
    "mixed",
    "uncertain",
)
CRITERIA = {
    "expectation": "an expectation that was established beforehand",
    "mismatch": "an observable mismatch with it",
    "impact": "an impact, or a risk that it recurs",
    "cause": "a cause that can be controlled",
    "prevention": "a durable prevention",
}
FIELDS = (
    "title",
    *CRITERIA,
    "classification",
    "failed",
    "error",
    "worked",
    "tags",
    "category",
    "scope",
)
_EMPTY = ("", "-", "?", "n/a", "na", "none", "unknown", "no", "tbd", "todo", "not sure", "false")
_RELATED = 0.3  # confidence from which a lesson is worth the reviewer's look


def _fields(given: Mapping[str, object]) -> dict[str, str]:
    fields = {str(key).lower(): value for key, value in given.items() if value is not None}
    if unknown := fields.keys() - set(FIELDS):
        raise MemkbError(f"There is no field {min(unknown)!r}. The fields are {', '.join(FIELDS)}.")
    texts = {
        name: (
            ", ".join(map(str, v))
            if isinstance(v := fields.get(name, ""), list | tuple)
            else str(v)
        ).strip()
        for name in FIELDS
    }
    if not texts["title"]:
        raise MemkbError("The title is missing. Say in one line what goes wrong and what to do.")
    if sum(map(len, texts.values())) > 1 << 20:
        raise MemkbError(
            "The fields are longer than the limit of 1 MiB. Quote only the lines that matter."
        )
    texts["classification"] = (
        texts["classification"].lower().replace(" ", "_").replace("-", "_") or CLASSES[0]
    )
    if texts["classification"] not in CLASSES:
        raise MemkbError(
            f"The classification cannot be {texts['classification']!r}. Use one of {', '.join(CLASSES)}."
        )
    return texts


def evaluate(fields: dict[str, str]) -> Json:
    """A claim of a real failure stands only if all five criteria are met."""
    fix = fields["worked"] != fields["failed"] and fields["worked"]
    shown = {
        "expectation": fields["failed"] and fix,
        "mismatch": fields["error"],
        "prevention": fix,
    }
    missing = [
        name
        for name in CRITERIA
        if fields[name].lower().rstrip(".") in _EMPTY and not shown.get(name)
    ]
    kind = (
        "uncertain"
        if missing and fields["classification"] == CLASSES[0]
        else fields["classification"]
    )
    decision = (
        "proposed"
        if kind == CLASSES[0]
        else "deferred"
        if kind in ("mixed", "uncertain")
        else "rejected"
    )
    reason = {
        "proposed": "",
        "rejected": f"a {kind.replace('_', ' ')} is no failure; it belongs in the project's own instructions",
        "deferred": "it lacks " + ", ".join(f"`{name}` ({CRITERIA[name]})" for name in missing)
        if missing
        else "record the part that is a real failure by itself, once that is clear",
    }[decision]
    return {"classification": kind, "decision": decision, "reason": reason, "missing": missing}


def _candidate(fields: dict[str, str], project: str, client: str) -> Candidate:
    parts = {
        "Context": "\n\n".join(
            f"{name.capitalize()}: {fields[name]}"
            for name in ("expectation", "mismatch", "impact")
            if fields[name]
        ),
        "Failed": fields["failed"] and markdown.fenced(fields["failed"], "sh"),
        "Error": fields["error"] and markdown.fenced(fields["error"]),
        "Worked": fields["worked"] and markdown.fenced(fields["worked"], "sh"),
        "Root cause": fields["cause"],
        "Prevention": fields["prevention"],
    }
    body = "\n\n".join(f"## {name}\n\n{text}" for name, text in parts.items() if text)
    tags = [tag for each in fields["tags"].split(",") if (tag := "-".join(each.lower().split()))]
    meta: Json = {
        "title": one_line(fields["title"], 200),
        "category": fields["category"].lower(),
        "tags": tags or [s.program for s in parse.split(redact(fields["failed"]))[:1]],
    }
    meta |= parse_scope(fields["scope"] or "repo", project) | {
        "risk": risk(fields["failed"], f"{fields['worked']}\n{fields['prevention']}")
    }
    record, today = redact(body), journal.now()[:10]
    evidence = Evidence(
        body,
        "recorded",
        (1, record.count("\n") + 1),
        hashlib.sha256(f"{record}\n".encode()).hexdigest(),
        client,
        today,
    )
    return Candidate(
        meta,
        body,
        evidence,
        today,
        "" if fields["failed"] and fields["error"] else redact(fields["title"]) + record,
    )


def related(recall: Recall, lesson: Lesson) -> list[Lesson]:
    """At most three approved lessons that a proposal may repeat. Only a reviewer can say so."""
    found = recall.lessons(
        prepare("\n".join([lesson.title, lesson.failed[:300], lesson.error[:300], lesson.tip])),
        None,
    )
    others = (
        each.lesson for each in found if each.lesson.id != lesson.id and each.score >= _RELATED
    )
    return [
        other
        for other in others
        if other.scope != "repo" or other.key.lower() == lesson.key.lower()
    ][:3]


def add(space: Workspace, given: Mapping[str, object], client: str) -> Json:
    fields = _fields(given)
    result: Json = evaluate(fields) | {"id": None, "related": []}
    if result["decision"] == "proposed":
        base, candidate = space.target(), _candidate(fields, space.project, client)
        filed = propose.submit(base, [candidate])[0]
        result["id"] = filed.id
        if filed.result != "new":
            refused = filed.result == "refused"
            result |= {
                "decision": "rejected" if refused else "known",
                "reason": "a reviewer has turned this lesson down"
                if refused
                else "the same failure is on record; this is further evidence",
            }
        draft = Lesson(
            filed.id,
            fields["title"],
            failed=fields["failed"],
            error=fields["error"] or fields["mismatch"],
            tip=fields["prevention"],
            key=space.project,
        )
        with closing(Recall([Table(each) for each in space.bases])) as recall:
            result["related"] = [
                {"id": each.id, "title": each.title} for each in related(recall, draft)
            ]
    record = {
        name: redact(text)[:2000]
        for name, text in fields.items()
        if text and name != "classification"
    }
    journal.append(
        "evaluations",
        [
            {"project": space.project, "by": client, "fields": record}
            | {k: v for k, v in result.items() if k != "related"}
        ],
    )
    return result
