"""Write a claim that has qualified up as a lesson. The writer's own words go before the rules'."""

import hashlib

from memkb.env import journal
from memkb.errors import FormatError, MemkbError
from memkb.known_errors import patterns
from memkb.learn import claim_ruling
from memkb.learn.claim_ruling import Ruling
from memkb.learn.claims import Claim
from memkb.lesson import front_matter
from memkb.lesson.candidate import Candidate, Evidence
from memkb.lesson.model import Lesson, Trigger
from memkb.review import check
from memkb.shell import parse, signature
from memkb.store.workspace import Workspace
from memkb.util import markdown
from memkb.util.redact import redact
from memkb.util.text import ends, one_line

_TITLE_CHARS = 200
_ERROR_CHARS = 1200  # in a lesson, which is read in a diff; its evidence has all of the error


def ruling(claim: Claim, space: Workspace) -> Ruling:
    """What the rules can add to a claim, if it shows a command's failure and its fix."""
    if claim.lacking_parts:
        return Ruling()
    known = patterns.load(space.target().read_own("patterns.toml"))
    found = claim_ruling.by_rules(
        redact(claim.failed), redact(claim.error), redact(claim.worked), space.cwd, known
    )
    if found is None:
        found = Ruling(tip=f"Run {markdown.code(one_line(claim.worked, 200))} instead.")
    if claim.prevention:
        # A lesson with no tip takes it from its Prevention section.
        return found._replace(tip="")
    return found


def plain_title(claim: Claim) -> str:
    """A title from the commands, where neither the writer nor the rules have one."""
    parts = []
    if claim.failed:
        parts.append(f"{one_line(claim.failed, 60)} fails")
    if error := one_line(signature.error_line(claim.error).strip(), 100):
        parts.append(error)
    return ": ".join(parts) or one_line(claim.worked, 100)


def read_trigger(text: str) -> Trigger | None:
    """A trigger from JSON, or from YAML as a lesson's file has it."""
    try:
        found = front_matter.read_trigger(markdown.load_yaml(text))
    except FormatError as error:
        raise MemkbError(f"The trigger cannot be read: {error}.") from None
    # Redaction would change what it fits.
    if redact(text) != text:
        raise MemkbError(
            "The trigger holds what looks like a secret or a home folder. Leave that part out."
        )
    return found


def _tags(claim: Claim) -> list[str]:
    """Those that were given, or else the failed command's program."""
    tags = []
    for each in claim.tags.split(","):
        if words := each.lower().split():
            tags.append("-".join(words))
    if tags:
        return tags
    return [step.program for step in parse.split(redact(claim.failed))[:1]]


def _fenced(text: str, language: str) -> str:
    return markdown.fenced(text, language) if text else ""


def _body(claim: Claim, cause: str, error: str) -> str:
    context = {"Expectation": claim.expectation, "Mismatch": claim.mismatch, "Impact": claim.impact}
    sections = {
        "Context": "\n\n".join(f"{label}: {text}" for label, text in context.items() if text),
        "Failed": _fenced(claim.failed, "sh"),
        "Error": _fenced(error, "text"),
        "Worked": _fenced(claim.worked, "sh"),
        "Root cause": cause,
        "Prevention": claim.prevention,
    }
    if not any(sections.values()):
        # A rule may be only a title and a trigger, and its evidence still needs a text.
        sections["Prevention"] = markdown.escape(one_line(claim.title, _TITLE_CHARS))
    return "\n\n".join(f"## {name}\n\n{text}" for name, text in sections.items() if text)


def _evidence(body: str, client: str) -> Evidence:
    """With no transcript to point to, what was told is its own evidence."""
    stored = redact(body)
    lines = (1, stored.count("\n") + 1)
    sha256 = hashlib.sha256(f"{stored}\n".encode()).hexdigest()
    return Evidence(body, "recorded", lines, sha256, client, journal.now()[:10])


def _require_fit(form: Trigger | None, claim: Claim) -> None:
    """The trigger must stop the failed command, and let the working one pass."""
    example = Lesson("", claim.title, failed=claim.failed, worked=claim.worked, trigger=form)
    for _, _, problem in check.trigger_problems(example):
        raise MemkbError(f"Nothing was recorded, as {problem}.")


def candidate(
    claim: Claim, ruled: Ruling, form: Trigger | None, project: str, client: str
) -> Candidate:
    """The lesson of a claim, with the trigger `form`. `client` is who told it."""
    meta = {
        "title": one_line(claim.title, _TITLE_CHARS),
        "tip": ruled.tip,
        "category": claim.category.lower() or ruled.category,
        "tags": _tags(claim),
        **front_matter.parse_scope(claim.scope or "repo", project),
        "platform": ruled.platform,
        "shell": ruled.shell,
        "change": dict(ruled.change or {}),
        "trigger": dict(form or {}),
        "correction": claim.classification == "correction",
    }
    _require_fit(form, claim)
    cause = claim.cause or ruled.cause
    evidence = _evidence(_body(claim, cause, claim.error), client)
    identity = ""
    # A command and its error make a signature. Any other lesson is known again only by its words.
    if not (claim.failed and claim.error):
        identity = redact(claim.title) + redact(evidence.body) + claim.trigger
    body = _body(claim, cause, ends(claim.error, _ERROR_CHARS))
    # There is no session either, so each day counts as one.
    return Candidate(meta, body, evidence, session=evidence.at, identity=identity)
