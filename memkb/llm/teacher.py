"""Have a program teach from the backlog: one request, and one more with the backtest's results."""

import json
from collections.abc import Callable

from memkb import llm
from memkb.env import paths
from memkb.errors import FormatError, MemkbError
from memkb.history.archive import History
from memkb.learn import backlog, teach
from memkb.llm.client import Endpoint, ModelClient, NoAnswer
from memkb.store.setup import template
from memkb.store.workspace import Workspace
from memkb.util.redact import redact
from memkb.util.text import one_line, tokens
from memkb.util.types import Json

_REPLY_TOKENS = 200  # for each family, as an estimate
_RESULT_TOKENS = 100


def _instructions() -> str:
    """The skill's own guide, so that both ways teach alike."""
    skill = template("skills/memkb-learn/SKILL.md")
    guide = skill[skill.index("## Reading a family") : skill.index("<!-- Written by")]
    return llm.prompt("teach.md").replace("{guide}", guide.strip())


def estimate(page: Json) -> Json:
    """For two requests, of which the second is made only if a lesson can be improved."""
    number = len(page["families"]) + len(page["rules"])
    first, reply = tokens(_instructions() + backlog.as_text(page)), number * _REPLY_TOKENS
    return {
        "project": page["project"],
        "families": len(page["families"]),
        "rules": len(page["rules"]),
        "requests": 2 if number else 0,
        "tokens_in": 2 * first + reply + number * _RESULT_TOKENS if number else 0,
        "tokens_out": 2 * reply,
    }


def _ask(client: ModelClient, question: str, most: int) -> list[object]:
    system = _instructions()
    try:
        reply = client.ask(system, question, most)
    except NoAnswer as failure:
        llm.trace(system, question, failure.text, "unjudged", str(failure))
        raise
    llm.trace(system, question, reply, "replied")
    try:
        entries = teach.parse(reply)
    except FormatError:
        entries = None
    entries = entries.get("lessons") if isinstance(entries, dict) else entries
    if not isinstance(entries, list):
        said = one_line(redact(reply), 120)
        raise NoAnswer(
            f"the reply of {client.endpoint.model} is no JSON list of lessons (“{said}”)"
        )
    return entries


def _can_improve(tried: Json) -> bool:
    return bool(tried["refused"]) or any(
        each.get("dropped")
        or each.get("blocked")
        or each.get("missed")
        or each.get("error", {}).get("dropped")
        for each in tried["lessons"]
    )


def _mend(
    client: ModelClient, question: str, entries: list[object], tried: Json, most: int
) -> list[object]:
    """The first list, with each entry that the model sends again in place of its earlier self."""
    numbered = "\n".join(
        f"[{n}] {json.dumps(each, ensure_ascii=False)}" for n, each in enumerate(entries)
    )
    again = llm.prompt("teach_again.md").format(lessons=numbered, results=teach.as_text(tried))
    mended = dict(enumerate(entries))
    for entry in _ask(client, f"{question}\n\n{again}", most):
        if isinstance(entry, dict):
            index = entry.pop("index", None)
            mended[index if isinstance(index, int) and index in mended else len(mended)] = entry
    return list(mended.values())


def _keep(entries: list[object], project: str) -> str:
    """What was paid for is saved before anything can go wrong with it."""
    path = str(History(project).folder / "taught.json")  # erased with the history that it quotes
    if entries:
        paths.write_atomic(path, redact(json.dumps(entries, indent=1)).encode(), 0o600)
    return path


def teach_with(
    space: Workspace,
    endpoint: Endpoint,
    page: Json,
    confirm: Callable[[Json], bool],
    dry_run: bool,
) -> Json:
    """`confirm` is shown the cost. Nothing is sent unless it agrees."""
    cost = {"with": endpoint.model, **estimate(page)}
    result: Json = {"lessons": [], "refused": [], "estimate": cost, "asked": False, "problem": ""}
    if not cost["requests"] or not confirm(cost):
        return result
    client, question = ModelClient(endpoint), backlog.as_text(page)
    try:
        entries = _ask(client, question, cost["tokens_out"])
    except NoAnswer as failure:
        raise MemkbError(
            f"Nothing was taught, as {str(failure).rstrip('.')}. The backlog is unchanged. "
            "Check that the program is logged in and answers, and try again."
        ) from None
    saved = _keep(entries, space.project)
    try:
        if _can_improve(tried := teach.teach(space, entries, dry_run=True)):
            entries = _mend(client, question, entries, tried, cost["tokens_out"])
            saved = _keep(entries, space.project)
    except NoAnswer as failure:
        result["problem"] = (
            f"the second round failed, so the first round's lessons stand: {failure}"
        )
    try:
        result |= teach.teach(space, entries, dry_run)
    except MemkbError as error:
        raise MemkbError(
            f"{error} The model's lessons are kept: `memkb teach {saved}` files them."
        ) from None
    spent = {"model": endpoint.model, "requests": client.requests, "tokens": client.spent}
    return result | {"asked": True, "cost": spent, "saved": saved}
