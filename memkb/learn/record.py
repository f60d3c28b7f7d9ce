"""Record a failure that a person or an agent tells of. It must first qualify as a real one."""

from collections.abc import Mapping
from contextlib import closing

from memkb.env import journal, paths
from memkb.env.forgotten import redact
from memkb.index import ranking
from memkb.learn import claim_lesson, claims, coverage, propose
from memkb.learn.claim_ruling import Ruling
from memkb.learn.claims import Claim
from memkb.lesson.action import Root
from memkb.lesson.candidate import Candidate
from memkb.lesson.model import Lesson, Trigger
from memkb.lesson.parts import sections, with_section
from memkb.recall.answer import Recall, prepare
from memkb.results.learning import AddBacktest, AddResult, RelatedLesson
from memkb.review import decide
from memkb.review.replay import Past, examples
from memkb.shell import parse
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.store.table import Table
from memkb.store.workspace import Workspace
from memkb.util import markdown
from memkb.util.text import count

# The fields of a Claim, as the command line and the MCP tool explain them.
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
_RELATED = 0.3  # confidence from which a lesson is worth the reviewer's look
_MOST_RELATED = 3
_QUERY_CHARS = 300  # of a command or an error, when related lessons are sought
_TITLES_COMPARED = 100
_JOURNAL_CHARS = 2000  # of each field


def related(recall: Recall, lesson: Lesson) -> list[Lesson]:
    """A few approved lessons that a proposal may repeat. Only a reviewer can say that it does."""
    parts = [lesson.title, lesson.failed[:_QUERY_CHARS], lesson.error[:_QUERY_CHARS], lesson.tip]
    scored = []
    for each in recall.lessons(prepare("\n".join(parts)), None):
        scored.append((each.score, each.lesson))
    # One rule can be told with quite other details, which drown what the two titles share.
    for each in recall.lessons(prepare(lesson.title), None, limit=_TITLES_COMPARED):
        scored.append((ranking.overlap(lesson.title, each.lesson.title), each.lesson))
    others: dict[str, Lesson] = {}
    for score, other in sorted(scored, key=lambda pair: -pair[0]):
        if score >= _RELATED and other.id != lesson.id and other.serves(lesson.key):
            others.setdefault(other.id, other)
    return list(others.values())[:_MOST_RELATED]


def _related_to(claim: Claim, lesson_id: str, space: Workspace) -> list[RelatedLesson]:
    lesson = Lesson(
        lesson_id,
        claim.title,
        failed=claim.failed,
        error=claim.error or claim.mismatch,
        tip=claim.prevention,
        key=space.project,
    )
    tables = [Table(base) for base in space.bases]
    with closing(Recall(tables)) as recall:
        return [{"id": each.id, "title": each.title} for each in related(recall, lesson)]


def _programs_and_flags(line: str) -> set[str]:
    """How a command works, whatever it acts on."""
    found: set[str] = set()
    for step in parse.split(line):
        command = step.layers[-1]
        found.update(command.prefix, [command.program])
        found.update(word for word in command.words if word.startswith("-"))
    return found


def _add_fix(base: Base, lesson_id: str, worked: str) -> bool:
    """Propose a working command beside those that a lesson has, if it works in another way."""
    entries = Catalog(base).entries()
    entry = next((each for each in entries if each.lesson.id == lesson_id), None)
    if not (worked and entry and coverage.is_live(entry)):
        return False
    old = entry.lesson
    worked = redact(worked)
    added = _programs_and_flags(worked) - _programs_and_flags(old.failed)
    if added <= _programs_and_flags(old.worked):
        return False
    _, body = markdown.split_front(old.text)
    earlier, _ = sections(body).get("Worked", ("", []))
    both = f"{earlier}\n\n{markdown.fenced(worked, 'sh')}".strip()
    text = with_section(old.text, "Worked", both)
    decide.revise(entry, text, "Another command has worked for the same failure.")
    return True


def _file(candidate: Candidate, claim: Claim, space: Workspace, result: AddResult) -> None:
    """Propose a claim's lesson, and put into `result` what became of it."""
    base = space.target()
    [filed] = propose.submit(base, [candidate])
    result["id"] = filed.id
    if filed.result == "refused":
        result["decision"] = "rejected"
        result["reason"] = "a reviewer has turned this lesson down"
    elif filed.result == "evidence" and _add_fix(base, filed.id, claim.worked):
        result["reason"] = "the failure is on record with another fix; this revision shows both"
    elif filed.result != "new":
        result["decision"] = "known"
        result["reason"] = "the same failure is on record; this is further evidence"
    result["related"] = _related_to(claim, filed.id, space)


def _journal(claim: Claim, result: AddResult, project: str, client: str) -> None:
    """Every claim is kept for `add --history`, as one that is not proposed leaves no other trace."""
    fields = {}
    for name, text in claim._asdict().items():
        if text and name != "classification":
            fields[name] = redact(text)[:_JOURNAL_CHARS]
    row = {"project": project, "by": client, "fields": fields, **result}
    del row["related"]
    journal.append("evaluations", [row])


def _backtest(form: Trigger, project: str) -> AddBacktest:
    """This is only for the writer to see, as a call that breaks a rule may well have worked."""
    try:
        fitting = Past().of(project).fitting(form)
    except TimeoutError:
        fitting = []
    failed = sum(call.has_failed for call in fitting)
    return {"failed": failed, "worked": len(fitting) - failed, "calls": examples(fitting)}


def add(space: Workspace, given: Mapping[str, object], client: str) -> AddResult:
    """Evaluate the claim in some fields, and propose it if it qualifies. `client` is who tells it."""
    repo = paths.find_repo(space.cwd)
    claim = claims.read(given, Root(repo.root if repo else space.cwd))
    evaluation = claims.evaluate(claim)
    qualifies = evaluation.decision == "proposed"
    ruled = claim_lesson.ruling(claim, space) if qualifies else Ruling()
    claim = claim._replace(title=claim.title or ruled.title or claim_lesson.plain_title(claim))
    form = claim_lesson.read_trigger(claim.trigger) or ruled.trigger

    result: AddResult = {
        "classification": evaluation.classification,
        "decision": evaluation.decision,
        "reason": evaluation.reason,
        "missing": evaluation.missing,
        "id": None,
        "related": [],
    }
    if qualifies:
        _file(
            claim_lesson.candidate(claim, ruled, form, space.project, client), claim, space, result
        )
    _journal(claim, result, space.project, client)
    if form:
        result["backtest"] = _backtest(form, space.project)
    return result


def as_text(result: AddResult) -> list[str]:
    """The lines that follow the decision: the backtest, and related lessons."""
    lines = []
    if tried := result.get("backtest"):
        failed = count(tried["failed"], "failed call")
        lines.append(f"In the history its trigger fits {failed} and {tried['worked']} that worked.")
        lines += [f"  {call}" for call in tried["calls"]]
    for each in result["related"]:
        lines.append(f"Related: {each['id']}  {each['title']}")
    return lines
