"""`memkb review`: walk the proposals in a terminal, one key for each decision."""

import sys
from collections import Counter
from contextlib import closing
from typing import Literal

import click

from memkb.cli.common import command_without_json, flag, space_of
from memkb.cli.edit import in_editor
from memkb.cli.output import paint, say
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

# What becomes of a proposal, in the words of the closing line. None means that it is still open.
_Fate = Literal["approved", "rejected", "skipped", "merged", "made personal", "decided elsewhere"]

_MENU = "[a]pprove [r]eject [s]kip [e]dit [m]erge [w]iden [p]ersonal [v]iew [q]uit"
_MENU_KEYS = "arsemwpvq"
_ESCAPE = "\x1b"
_REASONS = {"1": "not a real failure", "2": "a one-off", "3": "the fix is wrong", "4": "obvious"}
_MERGE_NOTE = "\n<!-- To cover as well"


def _key(prompt: str, keys: str) -> str:
    """Wait until one of some keys is pressed."""
    click.echo(paint(prompt, fg="cyan") + " ", nl=False)
    while True:
        key = click.getchar().lower()
        # An arrow key gives several characters, so the test is not one for a substring.
        if key in set(keys):
            click.echo(key.strip(_ESCAPE))
            return key


def _reject(entry: Entry) -> _Fate | None:
    menu = " ".join(f"[{key}] {reason}" for key, reason in _REASONS.items())
    key = _key(f"{menu} [o]ther, or Esc:", "".join(_REASONS) + "o" + _ESCAPE)
    # A rejection is for good, so there is a way back from a slip of the finger.
    if key == _ESCAPE:
        return None
    decide.reject(entry, _REASONS.get(key) or click.prompt("Reason"))
    return "rejected"


def _view(entry: Entry) -> None:
    say(entry.lesson.text.rstrip())
    for evidence in Catalog(entry.base).evidence(entry.lesson.id).values():
        say(f"\nEvidence\n\n{evidence.body}")


def _edited(text: str, path: str) -> str | None:
    """The text as the editor leaves it, sent back until it is a lesson; None if it is not saved."""
    while True:
        saved = click.edit(text, extension=".md")
        if saved is None:
            return None
        text = saved
        try:
            formats.parse_lesson(text, path)
            return text
        except MemkbError as error:
            say(f"That is no lesson: {error}.", fg="red")
        if _key("[e]dit again or [d]iscard?", "ed") == "d":
            return None


def _generalised(target: Entry, entry: Entry) -> str | None:
    """The target's text, once the user has made it cover the proposal too."""
    # The proposal stands in a comment, which nothing in its text may close.
    hint = formats.bare_body(entry.lesson.text).replace("-->", "- ->")
    form = f"{target.lesson.text}{_MERGE_NOTE} (this note is removed):\n{hint}-->\n"
    text = _edited(form, target.lesson.path)
    if text is None:
        return None
    return text.partition(_MERGE_NOTE)[0]


def _merge_target(similar: list[str]) -> str:
    """The id of the lesson to merge into, or nothing."""
    if similar:
        by_key = {str(number): name for number, name in enumerate(similar, 1)}
        menu = ", ".join(f"[{key}]" for key in by_key)
        key = _key(f"Into {menu}, an [i]d, or [k]eep it distinct?", "".join(by_key) + "ik")
        if key != "i":
            return by_key.get(key, "")
    return str(click.prompt("Id", default="", show_default=False))


def _merge(space: Workspace, entry: Entry, similar: list[str]) -> _Fate | None:
    name = _merge_target(similar)
    if not name:
        return None
    target = lookup.find(space, name, "approved", "proposed")
    text = None
    if _key("[r]euse it, adding this evidence, or [g]eneralise it in the editor?", "rg") == "g":
        text = _generalised(target, entry)
        if text is None:
            return None
    reshape.merge(entry, target, text)
    return "merged"


def _as_it_stands(entry: Entry) -> Entry | None:
    """A proposal read again, after an edit or another process; None if it has been decided."""
    for waiting in Catalog(entry.base).waiting():
        if waiting.lesson.id == entry.lesson.id:
            return waiting
    return None


class _Quit(Exception):
    """The user has ended the walk."""


class _Walk:
    """Shows proposals one by one, and carries out the user's keys."""

    def __init__(self, kb: KnowledgeBase, everything: list[Entry]) -> None:
        self._kb = kb
        self._space = space_of(kb)
        self._everything = everything  # the lessons of all projects
        self._past = replay.Past(self._space.project, REPLAYED)

    def through(self, queue: list[Entry]) -> Counter[_Fate]:
        fates: Counter[_Fate] = Counter()
        for number, entry in enumerate(queue, 1):
            try:
                fates[self._settle(entry, f"{number}/{len(queue)}")] += 1
            except _Quit:
                break
        return fates

    def _settle(self, proposal: Entry, position: str) -> _Fate:
        """Show one proposal until a key decides it."""
        while entry := _as_it_stands(proposal):
            similar = self._show(entry, position)
            try:
                if fate := self._act(_key(_MENU, _MENU_KEYS), entry, similar):
                    return fate
            except (MemkbError, click.ClickException) as error:
                # An editor that is missing, or is left with `:cq`, must not end the whole review.
                say(str(error), fg="red")
        return "decided elsewhere"

    def _show(self, entry: Entry, position: str) -> list[str]:
        """Print a proposal, and return the ids of the approved lessons that are like it."""
        with closing(Recall([Table(base) for base in self._space.bases])) as recall:
            similar = record.related(recall, entry.lesson)
        say(f"\n{position}  {entry.lesson.id}", dim=True)
        describe(entry, self._past)
        if projects := reshape.elsewhere(entry, self._everything):
            field("Also in", f"{', '.join(projects)}: consider widening its scope", fg="yellow")
        for number, lesson in enumerate(similar, 1):
            field(f"Like [{number}]", lesson.title)
        return [lesson.id for lesson in similar]

    def _act(self, key: str, entry: Entry, similar: list[str]) -> _Fate | None:
        if key == "q":
            raise _Quit
        if key == "s":
            return "skipped"
        if key == "a":
            decide.approve(entry.base, [entry.lesson.id])
            return "approved"
        if key == "r":
            return _reject(entry)
        if key == "v":
            _view(entry)
            return None
        return self._reshape(key, entry, similar)

    def _reshape(self, key: str, entry: Entry, similar: list[str]) -> _Fate | None:
        """Carry out a key that changes the proposal."""
        if entry.change == "retire":
            say("A retirement can only be approved, rejected or skipped.")
        elif key == "m":
            return _merge(self._space, entry, similar)
        elif key == "p":
            reshape.make_personal(entry)
            return "made personal"
        elif key == "w":
            question = "Scope (global, language:go, runtime:node, agent:NAME...)"
            reshape.widen(entry, click.prompt(question, default="global"))
        elif key == "e":
            for remark in in_editor(self._kb, entry.lesson.id).get("remarks", ()):
                say(remark, fg="yellow")
        return None


def _show_fates(fates: Counter[_Fate], queue: list[Entry]) -> None:
    if fates:
        say("\n" + ", ".join(f"{number} {fate}" for fate, number in fates.items()) + ".")
    elif queue:
        say("Nothing was decided.")
    else:
        say("No proposals are waiting.")


def _share_approvals(queue: list[Entry]) -> None:
    """Commit the user's counts where an approval reaches the team, or say that `pr` must."""
    bases = {entry.base.root: entry.base for entry in queue}.values()
    for base in bases:
        if base.remote and base.settings.review == "local":
            decide.approve(base, [], with_counts=True)
    if any(base.settings.review == "pr" for base in bases):
        say("Your agents use them now. `memkb pr` takes them to the team.")


@command_without_json("review", "memkb review")
@flag("--all-projects", "Include other projects' proposals in the personal base.")
def review(kb: KnowledgeBase, all_projects: bool) -> None:
    """Walk the proposals, most repeated first. Each decision takes one key and counts at once."""
    space = space_of(kb)
    everything = lookup.entries(space, "proposed", "approved")
    waiting = [entry for entry in everything if entry.status == "proposed"]
    waiting.sort(key=lambda entry: -entry.lesson.seen)
    queue = [entry for entry in waiting if all_projects or lookup.is_local(space, entry)]
    if queue and not sys.stdin.isatty():
        raise MemkbError(
            "`review` needs a terminal. "
            "In a script, use `list --status proposed`, `approve` and `reject`."
        )
    fates = _Walk(kb, everything).through(queue)
    _show_fates(fates, queue)
    if elsewhere := len(waiting) - len(queue):
        say(f"{elsewhere} belong to other projects; --all-projects includes them.")
    if fates["approved"]:
        _share_approvals(queue)
