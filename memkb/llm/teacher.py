"""Have a program teach from the backlog: one request, and one more with the backtest's results."""

import json
from collections.abc import Callable

from memkb import llm
from memkb.env import paths
from memkb.env.forgotten import redact
from memkb.errors import FormatError, MemkbError
from memkb.history.archive import History
from memkb.learn import backlog, teach
from memkb.llm.client import Endpoint, ModelClient, NoAnswer
from memkb.results.learning import BacklogResult, TeachResult
from memkb.results.models import BacklogEstimate, TeachingEstimate, TeachWithResult
from memkb.store.setup import template
from memkb.store.workspace import Workspace
from memkb.util.text import one_line, tokens

_ROUNDS = 2
_LESSON_TOKENS = 200  # about what one lesson takes in a reply
_BACKTEST_TOKENS = 100  # and what its backtest takes in the second request
_QUOTED_CHARS = 120


def _instructions() -> str:
    """The prompt, with the skill's own guide in it, so that both ways teach alike."""
    skill = template("skills/memkb-learn/SKILL.md")
    guide = skill[skill.index("## Reading a family") : skill.index("<!-- Written by")]
    return llm.prompt("teach.md").replace("{guide}", guide.strip())


def estimate(page: BacklogResult) -> BacklogEstimate:
    """The cost of both rounds, though the second is made only if a lesson can be improved."""
    cost: BacklogEstimate = {
        "project": page["project"],
        "families": len(page["families"]),
        "rules": len(page["rules"]),
        "requests": 0,
        "tokens_in": 0,
        "tokens_out": 0,
    }
    if lessons := cost["families"] + cost["rules"]:
        first_request = tokens(_instructions() + backlog.as_text(page))
        reply = lessons * _LESSON_TOKENS
        second_request = first_request + reply + lessons * _BACKTEST_TOKENS
        cost["requests"] = _ROUNDS
        cost["tokens_in"] = first_request + second_request
        cost["tokens_out"] = _ROUNDS * reply
    return cost


def _ask(client: ModelClient, question: str, most_tokens: int) -> list[object]:
    """The entries that the model sends, as yet unchecked."""
    system = _instructions()
    try:
        reply = client.ask(system, question, most_tokens)
    except NoAnswer as failure:
        llm.trace(system, question, failure.text, "unjudged", str(failure))
        raise
    llm.trace(system, question, reply, "replied")
    try:
        entries = teach.parse(reply)
    except FormatError:
        entries = None
    if isinstance(entries, dict):
        entries = entries.get("lessons")
    if not isinstance(entries, list):
        said = one_line(redact(reply), _QUOTED_CHARS)
        model = client.endpoint.model
        raise NoAnswer(f"the reply of {model} is no JSON list of lessons (“{said}”)")
    return entries


def _can_improve(tried: TeachResult) -> bool:
    """Has the backtest found anything that a second round could mend?"""
    if tried["refused"]:
        return True
    for lesson in tried["lessons"]:
        if lesson.get("dropped") or lesson.get("blocked") or lesson.get("missed"):
            return True
        if "error" in lesson and lesson["error"].get("dropped"):
            return True
    return False


def _second_question(question: str, entries: list[object], tried: TeachResult) -> str:
    numbered = []
    for index, entry in enumerate(entries):
        numbered.append(f"[{index}] {json.dumps(entry, ensure_ascii=False)}")
    form = llm.prompt("teach_again.md")
    again = form.format(lessons="\n".join(numbered), results=teach.as_text(tried))
    return f"{question}\n\n{again}"


def _mended(entries: list[object], corrections: list[object]) -> list[object]:
    """The entries, with each correction in place of the one whose index it has, or else added."""
    mended = list(entries)
    for correction in corrections:
        if not isinstance(correction, dict):
            continue
        index = correction.pop("index", None)
        if isinstance(index, int) and 0 <= index < len(mended):
            mended[index] = correction
        else:
            mended.append(correction)
    return mended


def _save(entries: list[object], path: str) -> None:
    # An empty reply must not take the place of lessons that an earlier run has paid for.
    if entries:
        paths.write_atomic(path, redact(json.dumps(entries, indent=1)).encode(), paths.PRIVATE_FILE)


def teach_with(
    space: Workspace,
    endpoint: Endpoint,
    page: BacklogResult,
    confirm: Callable[[TeachingEstimate], bool],
    dry_run: bool,
) -> TeachWithResult:
    """Have a page of the backlog taught. Nothing is sent unless `confirm` agrees to the cost."""
    cost: TeachingEstimate = {"with": endpoint.model, **estimate(page)}
    if not cost["requests"] or not confirm(cost):
        return {"lessons": [], "refused": [], "estimate": cost, "asked": False, "problem": ""}

    client = ModelClient(endpoint)
    question = backlog.as_text(page)
    try:
        entries = _ask(client, question, cost["tokens_out"])
    except NoAnswer as failure:
        raise MemkbError(
            f"Nothing was taught, as {str(failure).rstrip('.')}. The backlog is unchanged. "
            "Check that the program is logged in and answers, and try again."
        ) from None
    # What was paid for is saved at once, in the history that it quotes, and is erased with that.
    saved = str(History(space.project).folder / "taught.json")
    _save(entries, saved)

    problem = ""
    tried = teach.teach(space, entries, dry_run=True)
    if _can_improve(tried):
        again = _second_question(question, entries, tried)
        try:
            entries = _mended(entries, _ask(client, again, cost["tokens_out"]))
            _save(entries, saved)
        except NoAnswer as failure:
            problem = f"the second round failed, so the first round's lessons stand: {failure}"

    try:
        taught = teach.teach(space, entries, dry_run)
    except MemkbError as error:
        raise MemkbError(
            f"{error} The model's lessons are kept: `memkb teach {saved}` files them."
        ) from None
    return {
        **taught,
        "estimate": cost,
        "asked": True,
        "problem": problem,
        "cost": client.spending(),
        "saved": saved,
    }
