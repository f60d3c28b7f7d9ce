"""Lessons recorded by a person or an agent, which must first qualify as a real failure."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import closing

from memkb.env import journal, paths
from memkb.errors import FormatError, MemkbError
from memkb.index import ranking
from memkb.known_errors import patterns
from memkb.learn import propose, three_parts
from memkb.lesson import formats
from memkb.lesson.action import Root
from memkb.lesson.candidate import Candidate, Evidence
from memkb.lesson.formats import parse_scope
from memkb.lesson.model import Lesson, Trigger
from memkb.recall.answer import Recall, prepare
from memkb.review import check, decide
from memkb.review.replay import Past, examples
from memkb.shell import parse, signature
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.store.table import Table
from memkb.store.workspace import Workspace
from memkb.util import markdown
from memkb.util.redact import redact
from memkb.util.text import count, ends, one_line
from memkb.util.types import Json

CLASSES = (
    "real_failure",
    "correction",
    "requirement_update",
    "clarification",
    "preference",
    "mixed",
    "uncertain",
)
CRITERIA = {
    "expectation": "what should have happened",
    "mismatch": "what happened instead",
    "impact": "what it cost, or why it will recur",
    "cause": "why it happened",
    "prevention": "what to do next time",
}
FIELDS = {
    "title": "What goes wrong and what to do, in one line. Optional with failed, error and worked.",
    "expectation": "What had been established beforehand.",
    "mismatch": "What was observed instead.",
    "impact": "What it cost, or why it will recur.",
    "cause": "The cause; one that can be controlled.",
    "prevention": "What to do next time.",
    "classification": "real_failure (the default), or correction for a rule that the user gave. "
    "requirement_update, clarification, preference, mixed and uncertain are not proposed.",
    "failed": "The failing command.",
    "error": "Its error text.",
    "worked": "The working command.",
    "tags": "Separated by commas.",
    "category": "Such as build, deploy or config.",
    "scope": "global, repo (the default), or a scope with its key: language:go.",
    "trigger": 'The calls to stop, as JSON: {"tool": "edit", "paths": ["vendor"]}. Its keys are '
    "tool, program, args, has, lacks, paths, matches, marks, shell and cwd.",
}
_COMMANDS = {
    "failed": "the command that failed",
    "error": "what it printed",
    "worked": "another command, that worked",
}
_ERROR_CHARS = 1200  # in a lesson, which is read in a diff; its evidence has all of the error
_EMPTY = ("", "-", "?", "n/a", "na", "none", "unknown", "no", "tbd", "todo", "not sure", "false")
_RELATED = 0.3  # confidence from which a lesson is worth the reviewer's look


def _commands_given(fields: dict[str, str]) -> list[str]:
    return [name for name in _COMMANDS if fields[name]]


def _lacking_commands(fields: dict[str, str]) -> list[str]:
    """With all three, a failure speaks for itself. A working command must differ from the failed one."""
    given = _commands_given(fields)
    is_same = fields["worked"] == fields["failed"]
    return [name for name in _COMMANDS if name not in given or (name == "worked" and is_same)]


def _fields(given: Mapping[str, object], root: Root) -> dict[str, str]:
    fields = {str(key).lower(): value for key, value in given.items() if value is not None}
    if unknown := fields.keys() - set(FIELDS):
        raise MemkbError(f"There is no field {min(unknown)!r}. The fields are {', '.join(FIELDS)}.")
    if isinstance(fields.get("trigger"), Mapping):
        fields["trigger"] = json.dumps(fields["trigger"], default=str) if fields["trigger"] else ""
    texts = {
        name: (
            ", ".join(map(str, v))
            if isinstance(v := fields.get(name, ""), list | tuple)
            else str(v)
        ).strip()
        for name in FIELDS
    }
    if not (texts["title"] or _commands_given(texts)):
        raise MemkbError("The title is missing. Say in one line what goes wrong and what to do.")
    if sum(map(len, texts.values())) > 1 << 20:
        raise MemkbError(
            "The fields are longer than the limit of 1 MiB. Quote only the lines that matter."
        )
    texts["trigger"] = "" if texts["trigger"] == "{}" else root.portable(texts["trigger"])
    is_rule = texts["trigger"] and not (texts["error"] or texts["mismatch"])
    usual = "correction" if is_rule else "real_failure"
    texts["classification"] = re.sub("[ -]", "_", texts["classification"].lower()) or usual
    if texts["classification"] not in CLASSES:
        raise MemkbError(
            f"The classification cannot be {texts['classification']!r}. Use one of {', '.join(CLASSES)}."
        )
    return texts


def _trigger(text: str) -> Trigger | None:
    """From JSON, or from YAML as a lesson's file has it."""
    try:
        found = formats.read_trigger(markdown.load_yaml(text))
    except FormatError as error:
        raise MemkbError(f"The trigger cannot be read: {error}.") from None
    if redact(text) != text:
        raise MemkbError(
            "The trigger holds what looks like a secret or a home folder. Leave that part out."
        )
    return found


def _evaluate_correction(fields: dict[str, str]) -> Json:
    """The user has said so, and that is enough, if it can be acted on."""
    result: Json = {
        "classification": "correction",
        "decision": "proposed",
        "reason": "",
        "missing": [],
    }
    if fields["trigger"] or fields["prevention"]:
        return result
    reason = "it lacks a `trigger` (the calls that break the rule) or a `prevention` (what to do)"
    return result | {"decision": "deferred", "reason": reason, "missing": ["prevention"]}


def _what_is_missing(fields: dict[str, str], missing: list[str]) -> str:
    """Where part of a command's failure was given, the rest of that is the shortest way."""

    def listed(names: list[str], meanings: dict[str, str]) -> str:
        return " and ".join(f"`{name}` ({meanings[name]})" for name in names)

    if _commands_given(fields):
        commands = listed(_lacking_commands(fields), _COMMANDS)
        return f"give {commands}; or else {', '.join(f'`{name}`' for name in missing)}"
    return f"give {listed(missing, CRITERIA)}"


def evaluate(fields: dict[str, str]) -> Json:
    """A claim of a real failure stands if its commands show it, or if all five criteria are met."""
    kind = fields["classification"]
    if kind == "correction":
        return _evaluate_correction(fields)
    lacking = _lacking_commands(fields)
    shown = {
        "expectation": not {"failed", "worked"} & set(lacking),
        "mismatch": "error" not in lacking,
        "prevention": "worked" not in lacking,
    }
    stated = {name for name in CRITERIA if fields[name].lower().rstrip(".") not in _EMPTY}
    missing = [name for name in CRITERIA if lacking and not (name in stated or shown.get(name))]
    if kind == "real_failure" and not missing:
        decision, reason = "proposed", ""
    elif kind not in ("real_failure", "mixed", "uncertain"):
        decision = "rejected"
        reason = (
            f"a {kind.replace('_', ' ')} is no failure; it belongs in the project's own instructions, "
            "unless the user has corrected an agent on it, which is a `correction`"
        )
    elif missing:
        decision, reason = "deferred", _what_is_missing(fields, missing)
        kind = "uncertain" if kind == "real_failure" else kind
    else:
        decision = "deferred"
        reason = "record the part that is a real failure by itself, once that is clear"
    return {"classification": kind, "decision": decision, "reason": reason, "missing": missing}


def _plain_title(fields: dict[str, str]) -> str:
    error = signature.error_line(fields["error"]).strip()
    failed = f"{one_line(fields['failed'], 60)} fails" if fields["failed"] else ""
    said = ": ".join(filter(None, [failed, one_line(error, 100)]))
    return said or one_line(fields["worked"], 100)


def _filled_in(fields: dict[str, str], space: Workspace) -> Json:
    """What the rules can add to a command's failure. The writer's own words go first."""
    if _lacking_commands(fields):
        return {}
    known = patterns.load(space.target().read_own("patterns.toml"))
    failed, error, worked = (redact(fields[name]) for name in _COMMANDS)
    found = three_parts.by_rules(failed, error, worked, space.cwd, known)
    if fields["prevention"]:
        found.pop("tip", None)
    elif not found:
        found["tip"] = f"Run {markdown.code(one_line(fields['worked'], 200))} instead."
    return found


def _candidate(fields: dict[str, str], ruled: Json, project: str, client: str) -> Candidate:
    parts = {
        "Context": "\n\n".join(
            f"{name.capitalize()}: {fields[name]}"
            for name in ("expectation", "mismatch", "impact")
            if fields[name]
        ),
        "Failed": fields["failed"] and markdown.fenced(fields["failed"], "sh"),
        "Error": fields["error"] and markdown.fenced(fields["error"]),
        "Worked": fields["worked"] and markdown.fenced(fields["worked"], "sh"),
        "Root cause": fields["cause"] or ruled.get("cause", ""),
        "Prevention": fields["prevention"],
    }
    body = "\n\n".join(f"## {name}\n\n{text}" for name, text in parts.items() if text)
    tags = [tag for each in fields["tags"].split(",") if (tag := "-".join(each.lower().split()))]
    meta: Json = {
        "title": one_line(fields["title"], 200),
        "tip": ruled.get("tip"),
        "category": fields["category"].lower() or ruled.get("category"),
        "tags": tags or [s.program for s in parse.split(redact(fields["failed"]))[:1]],
    }
    meta |= parse_scope(fields["scope"] or "repo", project)
    meta |= {key: ruled.get(key) for key in ("platform", "shell", "change")}
    meta |= {
        "trigger": dict(_trigger(fields["trigger"]) or ruled.get("trigger", {})),
        "correction": fields["classification"] == "correction",
    }
    body = body or f"## Prevention\n\n{markdown.escape(meta['title'])}"
    draft = formats.parse_lesson(markdown.compose(meta, body), "lessons/draft.md")
    for _, _, problem in check.trigger_problems(draft):
        raise MemkbError(f"Nothing was recorded, as {problem}.")
    record, today = redact(body), journal.now()[:10]
    evidence = Evidence(
        body,
        "recorded",
        (1, record.count("\n") + 1),
        hashlib.sha256(f"{record}\n".encode()).hexdigest(),
        client,
        today,
    )
    short = markdown.fenced(ends(fields["error"], _ERROR_CHARS))
    return Candidate(
        meta,
        body.replace(parts["Error"], short, 1) if parts["Error"] else body,
        evidence,
        today,
        ""
        if fields["failed"] and fields["error"]
        else redact(fields["title"]) + record + fields["trigger"],
    )


def related(recall: Recall, lesson: Lesson) -> list[Lesson]:
    """At most three approved lessons that a proposal may repeat. Only a reviewer can say so."""
    whole = "\n".join([lesson.title, lesson.failed[:300], lesson.error[:300], lesson.tip])
    scored = [(each.score, each.lesson) for each in recall.lessons(prepare(whole), None)]
    # One rule can be told with quite other details, which drown what the two titles share.
    for each in recall.lessons(prepare(lesson.title), None, limit=100):
        scored.append((ranking.overlap(lesson.title, each.lesson.title), each.lesson))
    others: dict[str, Lesson] = {}
    for score, other in sorted(scored, key=lambda pair: -pair[0]):
        is_in_scope = other.serves(lesson.key)
        if other.id != lesson.id and is_in_scope and score >= _RELATED:
            others.setdefault(other.id, other)
    return list(others.values())[:3]


def _form(line: str) -> set[str]:
    """A command's programs and flags, whatever they act on."""
    steps = [step.layers[-1] for step in parse.split(line)]
    flags = {word for step in steps for word in step.words if word.startswith("-")}
    return flags | {word for step in steps for word in (*step.prefix, step.program)}


def _add_fix(base: Base, lesson_id: str, worked: str) -> bool:
    """Propose a working command beside those that a lesson has, if it works in another way."""
    entry = next((each for each in Catalog(base).entries() if each.lesson.id == lesson_id), None)
    if entry is None or entry.status not in ("proposed", "approved") or not worked:
        return False
    old, worked = entry.lesson, redact(worked)
    if _form(worked) - _form(old.failed) <= _form(old.worked):
        return False
    shown = formats.sections(markdown.split_front(old.text)[1]).get("Worked", ("", []))[0]
    text = formats.with_section(
        old.text, "Worked", f"{shown}\n\n{markdown.fenced(worked, 'sh')}".strip()
    )
    decide.revise(entry, text, "Another command has worked for the same failure.")
    return True


def _backtest(form: Trigger, project: str) -> Json:
    """Only for the writer to see: a call that breaks a rule may well have worked."""
    try:
        fitting = Past().of(project).fitting(form)
    except TimeoutError:
        fitting = []
    failed = sum(call.has_failed for call in fitting)
    return {"failed": failed, "worked": len(fitting) - failed, "calls": examples(fitting)}


def as_text(result: Json) -> list[str]:
    """What follows the decision: the backtest, and related lessons."""
    lines = [f"Related: {each['id']}  {each['title']}" for each in result["related"]]
    if tried := result.get("backtest"):
        failed = count(tried["failed"], "failed call")
        fits = f"In the history its trigger fits {failed} and {tried['worked']} that worked."
        return [fits, *(f"  {call}" for call in tried["calls"]), *lines]
    return lines


def add(space: Workspace, given: Mapping[str, object], client: str) -> Json:
    repo = paths.find_repo(space.cwd)
    fields = _fields(given, Root(repo.root if repo else space.cwd))
    result: Json = evaluate(fields) | {"id": None, "related": []}
    ruled = _filled_in(fields, space) if result["decision"] == "proposed" else {}
    fields["title"] = fields["title"] or ruled.get("title") or _plain_title(fields)
    form = _trigger(fields["trigger"]) or ruled.get("trigger")
    if result["decision"] == "proposed":
        base, candidate = space.target(), _candidate(fields, ruled, space.project, client)
        filed = propose.submit(base, [candidate])[0]
        result["id"] = filed.id
        if filed.result == "evidence" and _add_fix(base, filed.id, fields["worked"]):
            result["reason"] = "the failure is on record with another fix; this revision shows both"
        elif filed.result != "new":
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
    return result | ({"backtest": _backtest(form, space.project)} if form else {})
