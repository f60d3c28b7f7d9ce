"""`memkb review`: walk the proposals in a terminal, one key for each decision."""

import sys
from collections import Counter
from contextlib import closing

import click

from memkb.cli.common import command, flag, paint, say, space_of
from memkb.cli.edit import in_editor
from memkb.cli.proposal import REPLAYED, describe, field
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase
from memkb.learn import record
from memkb.lesson import formats
from memkb.recall.answer import Recall
from memkb.review import decide, lookup, replay, reshape
from memkb.store.catalog import Catalog, Entry
from memkb.store.table import Table
from memkb.store.workspace import Workspace

_KEYS = "[a]pprove [r]eject [s]kip [e]dit [m]erge [w]iden [p]ersonal [v]iew [q]uit"


def _show_kin(neighbours: list[Entry], twins: list[str]) -> None:
    if twins:
        field("Also in", f"{', '.join(twins)}: consider widening its scope", fg="yellow")
    for number, other in enumerate(neighbours, 1):
        field(f"Like [{number}]", other.lesson.title)


def _key(prompt: str, keys: str) -> str:
    click.echo(paint(prompt, fg="cyan") + " ", nl=False)
    while (key := click.getchar().lower()) not in set(keys):
        pass
    click.echo(key.strip("\x1b"))
    return key


def _edited(text: str, path: str) -> str | None:
    """The text as the editor leaves it, sent back until it is a lesson; None if it is unchanged."""
    while (new := click.edit(text, extension=".md")) is not None:
        try:
            formats.parse_lesson(text := new, path)
            return new
        except MemkbError as error:
            say(f"That is no lesson: {error}.", fg="red")
            if _key("[e]dit again or [d]iscard?", "ed") == "d":
                break
    return None


def _merge(space: Workspace, entry: Entry, neighbours: list[Entry]) -> str:
    numbers = "".join(str(n) for n in range(1, len(neighbours) + 1))
    key = (
        _key(
            f"Into {', '.join(f'[{n}]' for n in numbers)}, an [i]d, or [k]eep it distinct?",
            numbers + "ik",
        )
        if numbers
        else "i"
    )
    if key == "k" or not (
        name := neighbours[int(key) - 1].lesson.id
        if key != "i"
        else click.prompt("Id", default="", show_default=False)
    ):
        return ""
    target, text = lookup.find(space, name, "approved", "proposed"), None
    if _key("[r]euse it, adding this evidence, or [g]eneralise it in the editor?", "rg") == "g":
        hint = formats.bare_body(entry.lesson.text).replace("-->", "- ->")
        if (
            text := _edited(
                f"{target.lesson.text}\n<!-- To cover as well (this note is removed):\n{hint}-->\n",
                target.lesson.path,
            )
        ) is None:
            return ""
        text = text.partition("\n<!-- To cover as well")[0]
    reshape.merge(entry, target, text)
    return "merged"


def _act(space: Workspace, entry: Entry, key: str, neighbours: list[Entry]) -> str:
    """Carry out a key. Returns the decision, or nothing if the proposal is still open."""
    if key == "a":
        decide.approve(entry.base, [entry.lesson.id])
        return "approved"
    if key == "r":
        reasons = {
            "1": "not a real failure",
            "2": "a one-off",
            "3": "the fix is wrong",
            "4": "obvious",
        }
        choice = _key(
            " ".join(f"[{n}] {why}" for n, why in reasons.items()) + " [o]ther, or Esc:",
            "1234o\x1b",
        )
        if choice == "\x1b":
            return ""
        decide.reject(entry, reasons.get(choice) or click.prompt("Reason"))
        return "rejected"
    if key == "v":
        evidence = (each.body for each in Catalog(entry.base).evidence(entry.lesson.id).values())
        say("\n\nEvidence\n\n".join([entry.lesson.text.rstrip(), *evidence]))
    elif entry.change == "retire":
        say("A retirement can only be approved, rejected or skipped.")
    elif key == "m":
        return _merge(space, entry, neighbours)
    elif key == "p":
        reshape.make_personal(entry)
        return "made personal"
    elif key == "w":
        reshape.widen(
            entry,
            click.prompt(
                "Scope (global, language:go, runtime:node, agent:NAME...)", default="global"
            ),
        )
    else:
        kb = KnowledgeBase(space.named, project=space.chosen, cwd=space.cwd)
        for remark in in_editor(kb, entry.lesson.id).get("remarks", ()):
            say(remark, fg="yellow")
    return ""


def _walk(space: Workspace, queue: list[Entry], everyone: list[Entry], done: Counter[str]) -> None:
    past = replay.Past(space.project, REPLAYED)
    for number, first in enumerate(queue, 1):
        decision = ""
        while not decision and (
            entry := next(
                (e for e in Catalog(first.base).waiting() if e.lesson.id == first.lesson.id), None
            )
        ):
            tables = [Table(base) for base in space.bases]
            with closing(Recall(tables)) as recall:
                related = record.related(recall, entry.lesson)
            neighbours = [
                Entry(next(t.base for t in tables if t.find(each.id)), each, "approved")
                for each in related
            ]
            say(f"\n{number}/{len(queue)}  {entry.lesson.id}", dim=True)
            describe(entry, past)
            _show_kin(neighbours, reshape.elsewhere(entry, everyone))
            if (key := _key(_KEYS, "arsemwpvq")) == "q":
                return
            try:
                decision = "skipped" if key == "s" else _act(space, entry, key, neighbours)
            except MemkbError as error:
                say(str(error), fg="red")
        done[decision or "decided elsewhere"] += 1


@command("review", "memkb review")
@flag("--all-projects", "Include other projects' proposals in the personal base.")
def review_(kb: KnowledgeBase, all_projects: bool) -> None:
    """Walk the proposals, most repeated first. Each decision takes one key and counts at once."""
    space = space_of(kb)
    everyone = lookup.entries(space, "proposed", "approved")
    waiting = sorted(
        (entry for entry in everyone if entry.status == "proposed"),
        key=lambda entry: -entry.lesson.seen,
    )
    queue = [entry for entry in waiting if all_projects or lookup.is_local(space, entry)]
    if queue and not sys.stdin.isatty():
        raise MemkbError(
            "`review` needs a terminal. In a script, use `list --status proposed`, `approve` and `reject`."
        )
    done: Counter[str] = Counter()
    _walk(space, queue, everyone, done)
    say(
        "\n" + ", ".join(f"{number} {decision}" for decision, number in done.items()) + "."
        if done
        else "Nothing was decided."
        if queue
        else "No proposals are waiting."
    )
    if len(waiting) > len(queue):
        say(f"{len(waiting) - len(queue)} belong to other projects; --all-projects includes them.")
    for base in (
        {entry.base.root: entry.base for entry in queue}.values() if done["approved"] else ()
    ):
        if base.remote and base.settings.review == "local":
            decide.approve(base, [], with_counts=True)
    if done["approved"] and any(entry.base.settings.review == "pr" for entry in queue):
        say("Your agents use them now. `memkb pr` takes them to the team.")
