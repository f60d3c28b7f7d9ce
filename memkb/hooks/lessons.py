"""Approved lessons as hooks see them: read from each base's table, with no file parsed."""

from __future__ import annotations

import json
import os
import sqlite3
import time

from memkb.env import jobs, journal, paths, project, variables
from memkb.env.bases import base_roots, is_base, project_base
from memkb.lesson import scope, worth

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable
    from typing import Any

    from memkb.lesson.model import Card, Trigger

_META = "select key, value from meta"
_WITH_NEEDLE = "path in (select path from watch where role = ? and instr(?, word))"
# The guard will stop a failure that has a trigger anyway, so that is less worth a warning.
_MOST_REPEATED_FIRST = f"""
order by seen * case
  when json_extract(card, '$.trigger') is null then 1 else {worth.STOPPED_ANYWAY}
end desc, id limit 30
"""
# A rejected lesson has no place. The value is the place of this project's own lessons.
_MAY_APPLY = "(place = ? or (place != '' and place not like 'repo:%'))"
_WORKING_FORMS = "select spec from watch join lessons using (path) where role = 'works'"
_RECURRING = "select id from lessons where place in (?, 'global:') and seen > 1"

_MAX_VALUES = 900  # SQLite may take no more than 999 in one statement
_MAX_FORMS = 500
_LOCK_SECONDS = 0.2
_CATCH_UP_SECONDS = 2.5  # for all bases together, of the hook's deadline


def _among(values: Collection[str]) -> str:
    """`(?, ?, ?)`, for as many values."""
    return f"({', '.join('?' * len(values))})"


def _user_guard() -> str:
    """The user's own `guard` setting, if there is one."""
    # Reading settings takes a TOML parser, which is not loaded for nothing.
    if not (variables.get("guard") or os.path.exists(paths.user_config())):
        return ""
    from memkb.env import config
    from memkb.errors import MemkbError

    try:
        return config.user_guard()
    except MemkbError as error:
        journal.note("problems", where="guard", problem=str(error))
        return ""


def _is_in_step(root: str, meta: dict[str, str]) -> bool:
    """Does a table hold what the files of the base at `root` do?"""
    watched = meta.get("watched", "").split("\n")
    # After `cp -r` or `mv`, a table watches the files of the base that it came from.
    is_its_own = watched[0] == os.path.join(root, paths.SETTINGS)
    return is_its_own and paths.fingerprint(watched) == meta["seen_at"]


def _most_useful_first(card: Card) -> tuple[bool, int, str]:
    """A lesson that gives its cause comes first, and then the most repeated."""
    return "cause" not in card, -card.get("seen", 1), card["id"]


class _Table:
    """One base's table, as `store.table` writes it."""

    def __init__(self, root: str, db: sqlite3.Connection) -> None:
        self.root = root
        self.db = db
        self.meta: dict[str, str] = {}


class LessonTables:
    """The lessons of a folder's bases, the project's first. Only those that apply here are given."""

    def __init__(self, cwd: str, agent: str, base: str = "", project: str = "") -> None:
        self._cwd = cwd
        self._agent = agent
        self._named_base = base or variables.base()
        self._named_project = project or variables.project()
        self._tables: list[_Table] = []
        self._situation: scope.Situation | None = None
        self._user_guard: str | None = None
        self.roots = [root for root in base_roots(cwd, self._named_base) if is_base(root)]
        self.read_at = time.time_ns()
        self.is_current = True  # every table could be read, and is in step with its files
        self.watched: list[str] = []  # the paths of which one changes when that ends
        for root in self.roots:
            self._open(root)

    def _open(self, root: str) -> None:
        path = os.path.join(paths.cache_dir(root), paths.TABLE)
        # Connecting to a file that is not there would make an empty one.
        existing = path if os.path.exists(path) else ":memory:"
        table = _Table(root, sqlite3.connect(existing, timeout=_LOCK_SECONDS))
        try:
            table.meta = dict(table.db.execute(_META))
        except sqlite3.Error:
            table.meta = {}
        if not _is_in_step(root, table.meta):
            self._catch_up(table)
            table.meta = dict(self._ask(table, _META))
        if table.meta:
            self._tables.append(table)
            self.watched += [path, *table.meta["watched"].split("\n")]

    def _catch_up(self, table: _Table) -> None:
        """Refresh a table at once, so that a lesson guards straight after its pull."""
        from memkb.errors import MemkbError
        from memkb.store.base import Base
        from memkb.store.table import Table
        from memkb.util.deadline import within

        spent = (time.time_ns() - self.read_at) / 1e9
        try:
            table.db = within(max(0, _CATCH_UP_SECONDS - spent), lambda: Table(Base(table.root))).db
        except (MemkbError, OSError, sqlite3.Error):
            # A long job goes to the worker. Meanwhile the lessons serve as they were.
            self.is_current = False
            jobs.submit("refresh", root=table.root)

    def _ask(self, table: _Table, query: str, values: Iterable[str] = ()) -> list[Any]:
        """A query's rows. A table that fails gives none, and is left to the worker to mend."""
        try:
            return table.db.execute(query, list(values)).fetchall()
        except sqlite3.Error as error:
            self.is_current = False
            if not isinstance(error, sqlite3.OperationalError):
                problem = f"its table was damaged ({error}), and is being rebuilt"
                journal.note("problems", where=table.root, problem=problem, mended=True)
            # A lock will pass, and a table that is missing needs no more than a refresh.
            if "locked" not in str(error):
                jobs.submit("refresh", root=table.root, afresh="no such" not in str(error))
            return []

    def _ask_all(self, query: str, values: Collection[str]) -> list[Any]:
        rows = []
        for table in self._tables:
            rows += self._ask(table, query, values)
        return rows

    @property
    def is_empty(self) -> bool:
        return not self._tables

    @property
    def versions(self) -> list[list[str]]:
        """What changes whenever the lessons do."""
        return [[each.root, each.meta["token"], each.meta["made_by"]] for each in self._tables]

    def guard_of(self, card: Card) -> str:
        """What to do about a call that a lesson fits: the user's setting, else its base's."""
        if self._user_guard is None:
            self._user_guard = _user_guard()
        if self._user_guard:
            return self._user_guard
        if "guard" in card:
            return card["guard"]
        # A session's own fix belongs to no base yet.
        if self._tables:
            return self._tables[0].meta["guard"]
        return "deny"

    def _pinned_project(self) -> str:
        if not self._tables:
            return ""
        # A base that is named from within a repository may be another project's.
        is_named_in_repo = self._named_base and paths.find_repo(self._cwd)
        if is_named_in_repo and self.roots[0] != project_base(self._cwd):
            return ""
        return self._tables[0].meta["project"]

    @property
    def situation(self) -> scope.Situation:
        """Where the hook is running. Most calls fit no lesson, and never need to find out."""
        if self._situation is None:
            key = (
                project.clean_key(self._named_project)
                or self._pinned_project()
                or project.project_key(self._cwd)
            )
            keys = scope.detect(self._cwd) | {"agent": [self._agent]}
            self._situation = scope.Situation(key, keys)
        return self._situation

    @property
    def _own_place(self) -> str:
        return scope.place_of("repo", self.situation.project)

    def _applies(self, card: Card) -> bool:
        if self.situation.rules_out(card):
            return False
        newer = self._ask_all(scope.SUPERSEDING, [card["id"]])
        return not self.situation.superseding(json.loads(text) for (text,) in newer)

    def _with_paths(self, condition: str, values: Collection[str]) -> list[tuple[Card, str]]:
        """The lessons that meet a condition in SQL and apply here, each with its path."""
        query = f"select card, path from lessons where {condition}"
        found = []
        home_of: dict[str, str] = {}
        for table in self._tables:
            for text, path in self._ask(table, query, values):
                card: Card = json.loads(text)
                card["guard"] = table.meta["guard"]
                # A lesson that is in both bases counts once, as the project's.
                is_at_home = home_of.setdefault(card["id"], table.root) == table.root
                if is_at_home and self._applies(card):
                    found.append((card, path))
        return sorted(found, key=lambda pair: _most_useful_first(pair[0]))

    def _cards(self, condition: str, values: Collection[str]) -> list[Card]:
        return [card for card, _ in self._with_paths(condition, values)]

    def with_needle(self, role: str, text: str) -> list[Card]:
        """The lessons whose pattern for a `call` or an `output` may match a text."""
        # SQLite cannot take a lone surrogate, and may take a NUL for the end of the text.
        text = text.lower().replace("\0", " ").encode("utf-8", "replace").decode()
        return self._cards(_WITH_NEEDLE, [role, text])

    def _watching(self, role: str, words: set[str], line: str) -> list[tuple[Card, Trigger]]:
        """The lessons whose form of a role may be in a command line, each with that form."""
        from memkb.lesson.prefilter import needs

        some_words = list(words)[:_MAX_VALUES]
        query = f"select spec, path from watch where word in {_among(some_words)} and role = ?"
        possible = []
        for spec, path in self._ask_all(query, [*some_words, role]):
            form: Trigger = json.loads(spec)
            if all(text in line for text in needs(form)):
                possible.append((path, form))
        forms = dict(possible[:_MAX_FORMS])
        if not forms:
            return []
        found = self._with_paths(f"path in {_among(forms)}", forms)
        return [(card, forms[path]) for card, path in found]

    def with_trigger(self, words: set[str], line: str) -> list[Card]:
        """The lessons whose trigger may fit a command line of these words."""
        return [card for card, _ in self._watching("guard", words, line) if card.get("trigger")]

    def with_working_form(self, words: set[str], line: str) -> list[tuple[Card, Trigger]]:
        """The lessons whose fix may be in a command line of these words, each with its form."""
        return self._watching("works", words, line)

    def with_error(self, errors: Collection[str]) -> list[Card]:
        """The lessons that have one of some normalised errors."""
        return self._cards(f"error in {_among(errors)} and place != ''", errors)

    def with_id(self, ids: list[str]) -> list[Card]:
        ids = ids[:_MAX_VALUES]
        return self._cards(f"id in {_among(ids)} and place != ''", ids)

    def most_repeated(self) -> list[Card]:
        """The lessons of each base whose failures have recurred most."""
        places = self.situation.places
        return self._cards(f"place in {_among(places)} and seen > 1 {_MOST_REPEATED_FIRST}", places)

    def all_with_errors(self) -> list[tuple[Card, str]]:
        """Every lesson that may ever apply in this project, each with its normalised error."""
        query = f"select card, error from lessons where {_MAY_APPLY}"
        found = []
        for text, error in self._ask_all(query, [self._own_place]):
            card: Card = json.loads(text)
            if self.situation.is_on_platform(card):
                found.append((card, error))
        return found

    def all_working_forms(self) -> list[Trigger]:
        """The working form of every lesson that may ever apply in this project."""
        rows = self._ask_all(f"{_WORKING_FORMS} and {_MAY_APPLY}", [self._own_place])
        return [json.loads(spec) for (spec,) in rows]

    def recurring_proposals(self) -> int:
        """How many proposed lessons have recurred in this project, and wait for a review."""
        waiting = 0
        for approved in self._tables:
            path = os.path.join(paths.cache_dir(approved.root), "proposed.sqlite")
            if not os.path.exists(path):
                continue
            proposed = _Table(approved.root, sqlite3.connect(path, timeout=_LOCK_SECONDS))
            for (lesson_id,) in self._ask(proposed, _RECURRING, [self._own_place]):
                # Hooks do not refresh that table, so it may list a lesson that has been decided.
                if not self._ask(approved, "select 1 from lessons where id = ?", [lesson_id]):
                    waiting += 1
        return waiting
