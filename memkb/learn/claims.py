"""A failure as a person or an agent tells it, and whether it qualifies as a real one."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from memkb.errors import MemkbError
from memkb.lesson.action import Root
from memkb.results.learning import AddDecision

CLASSES = (
    "real_failure",
    "correction",
    "requirement_update",
    "clarification",
    "preference",
    "mixed",
    "uncertain",
)
_CRITERIA = {
    "expectation": "what should have happened",
    "mismatch": "what happened instead",
    "impact": "what it cost, or why it will recur",
    "cause": "why it happened",
    "prevention": "what to do next time",
}
_COMMAND_PARTS = {
    "failed": "the command that failed",
    "error": "what it printed",
    "worked": "another command, that worked",
}
# The criteria that need no words, if these parts of a command's failure are given.
_SHOWN_BY = {"expectation": {"failed", "worked"}, "mismatch": {"error"}, "prevention": {"worked"}}
_NO_ANSWERS = (
    "",
    "-",
    "?",
    "n/a",
    "na",
    "none",
    "unknown",
    "no",
    "tbd",
    "todo",
    "not sure",
    "false",
)
_MOST_CHARS = 1 << 20  # of all fields together


class Claim(NamedTuple):
    """The fields of `add`, each as text. `record.FIELDS` describes them."""

    title: str = ""
    expectation: str = ""
    mismatch: str = ""
    impact: str = ""
    cause: str = ""
    prevention: str = ""
    classification: str = ""
    failed: str = ""
    error: str = ""
    worked: str = ""
    tags: str = ""
    category: str = ""
    scope: str = ""
    trigger: str = ""  # as JSON or YAML

    @property
    def has_command_parts(self) -> bool:
        return bool(self.failed or self.error or self.worked)

    @property
    def lacking_parts(self) -> list[str]:
        """What it lacks of a failed command, its error, and a working command that differs."""
        is_given = {
            "failed": bool(self.failed),
            "error": bool(self.error),
            "worked": self.worked not in ("", self.failed),
        }
        return [name for name in _COMMAND_PARTS if not is_given[name]]


class Evaluation(NamedTuple):
    """Whether a claim qualifies."""

    classification: str
    decision: AddDecision
    reason: str
    missing: list[str]  # the criteria that it does not meet


def _as_text(name: str, value: object) -> str:
    if name == "trigger" and isinstance(value, Mapping):
        return json.dumps(value, default=str) if value else ""
    if isinstance(value, list | tuple):
        return ", ".join(str(each) for each in value).strip()
    return str(value).strip()


def _classification(claim: Claim) -> str:
    given = re.sub("[ -]", "_", claim.classification.lower())
    if given in CLASSES:
        return given
    if given:
        raise MemkbError(
            f"The classification cannot be {given!r}. Use one of {', '.join(CLASSES)}."
        )
    # Calls to stop, with nothing that went wrong, make a rule.
    if claim.trigger and not (claim.error or claim.mismatch):
        return "correction"
    return "real_failure"


def read(given: Mapping[str, object], root: Root) -> Claim:
    """The claim in some fields, whose names may be in any case. `root` is the repository's."""
    texts = {}
    for key, value in given.items():
        if value is not None:
            name = str(key).lower()
            texts[name] = _as_text(name, value)
    if unknown := texts.keys() - set(Claim._fields):
        names = ", ".join(Claim._fields)
        raise MemkbError(f"There is no field {min(unknown)!r}. The fields are {names}.")
    claim = Claim(**texts)
    if not (claim.title or claim.has_command_parts):
        raise MemkbError("The title is missing. Say in one line what goes wrong and what to do.")
    if len("".join(claim)) > _MOST_CHARS:
        raise MemkbError(
            "The fields are longer than the limit of 1 MiB. Quote only the lines that matter."
        )
    if claim.trigger == "{}":
        claim = claim._replace(trigger="")
    claim = claim._replace(trigger=root.portable(claim.trigger))
    return claim._replace(classification=_classification(claim))


def _evaluate_correction(claim: Claim) -> Evaluation:
    """The user has said so, and that is enough, if it can be acted on."""
    if claim.trigger or claim.prevention:
        return Evaluation("correction", "proposed", "", [])
    reason = "it lacks a `trigger` (the calls that break the rule) or a `prevention` (what to do)"
    return Evaluation("correction", "deferred", reason, ["prevention"])


def _unmet_criteria(claim: Claim) -> list[str]:
    lacking = claim.lacking_parts
    # With all three parts, a failure speaks for itself.
    if not lacking:
        return []
    missing = []
    for name in _CRITERIA:
        is_stated = getattr(claim, name).lower().rstrip(".") not in _NO_ANSWERS
        is_shown = name in _SHOWN_BY and _SHOWN_BY[name].isdisjoint(lacking)
        if not (is_stated or is_shown):
            missing.append(name)
    return missing


def _explained(names: list[str], meanings: dict[str, str]) -> str:
    return " and ".join(f"`{name}` ({meanings[name]})" for name in names)


def _what_to_give(claim: Claim, missing: list[str]) -> str:
    if not claim.has_command_parts:
        return f"give {_explained(missing, _CRITERIA)}"
    # Where part of a command's failure was given, the rest of that is the shortest way.
    criteria = ", ".join(f"`{name}`" for name in missing)
    return f"give {_explained(claim.lacking_parts, _COMMAND_PARTS)}; or else {criteria}"


def evaluate(claim: Claim) -> Evaluation:
    """A claim of a real failure stands if its commands show it, or if all five criteria are met."""
    kind = claim.classification
    if kind == "correction":
        return _evaluate_correction(claim)
    missing = _unmet_criteria(claim)
    if kind == "real_failure":
        if missing:
            return Evaluation("uncertain", "deferred", _what_to_give(claim, missing), missing)
        return Evaluation(kind, "proposed", "", [])
    if kind in ("mixed", "uncertain"):
        reason = "record the part that is a real failure by itself, once that is clear"
        if missing:
            reason = _what_to_give(claim, missing)
        return Evaluation(kind, "deferred", reason, missing)
    reason = (
        f"a {kind.replace('_', ' ')} is no failure; it belongs in the project's own instructions, "
        "unless the user has corrected an agent on it, which is a `correction`"
    )
    return Evaluation(kind, "rejected", reason, missing)
