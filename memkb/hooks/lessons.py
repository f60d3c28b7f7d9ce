"""Approved lessons as hooks see them: read from each base's table, with no file parsed."""

from __future__ import annotations

import json
import os
import sqlite3
import time

from memkb.env import jobs, journal, paths, project, variables
from memkb.env.bases import base_roots, is_base, project_base
from memkb.lesson import scope, trust, worth

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from memkb.lesson.model import Trigger
    from memkb.util.types import Json

_META = "select key, value from meta"
_CATCH_UP_SECONDS = 2.5


def _user_guard() -> str:
    if not (variables.get("guard") or os.path.exists(paths.user_config())):
        return ""
    from memkb.env import config
    from memkb.errors import MemkbError

    try:
        return config.user_guard()
    except MemkbError as error:
        journal.note("problems", where="guard", problem=str(error))
        return ""


class LessonTables:
    def __init__(self, cwd: str, agent: str, base: str = "", project: str = "") -> None:
        self._cwd, self._agent = cwd, agent
        self._base = base or variables.base()
        self._project = project or variables.project()
        self.roots = [root for root in base_roots(cwd, self._base) if is_base(root)]
        self._tables: list[tuple[str, sqlite3.Connection, dict[str, str]]] = []
        self._situation: scope.Situation | None = None
        self._user_guard: str | None = None
        self.read_at = time.time_ns()
        self.is_current = True  # every table could be read, and is in step with its files
        self.watched: list[str] = []  # the paths of which one changes when that ends
        for root in self.roots:
            self._open(root)

    def _open(self, root: str) -> None:
        path = os.path.join(paths.cache_dir(root), paths.TABLE)
        db = sqlite3.connect(path if os.path.exists(path) else ":memory:", timeout=0.2)
        try:
            meta = dict(db.execute(_META))
        except sqlite3.Error:
            meta = {}
        watched = meta.get("watched", "").split("\n")
        is_its_own = watched[0] == os.path.join(root, paths.SETTINGS)  # not after `cp -r` or `mv`
        if not is_its_own or paths.fingerprint(watched) != meta["seen_at"]:
            db = self._caught_up(root) or db
            meta = dict(self._ask(root, db, _META))
        if meta:
            self._tables.append((root, db, meta))
            self.watched += [path, *meta["watched"].split("\n")]

    def _caught_up(self, root: str) -> sqlite3.Connection | None:
        """Now, so that a lesson guards straight after its pull. A long job goes to the worker."""
        from memkb.errors import MemkbError
        from memkb.store.base import Base
        from memkb.store.table import Table
        from memkb.util.deadline import within

        left = _CATCH_UP_SECONDS - (time.time_ns() - self.read_at) / 1e9
        try:
            return within(max(0, left), lambda: Table(Base(root))).db
        except (MemkbError, OSError, sqlite3.Error):
            self.is_current = False
            jobs.submit("refresh", root=root)  # meanwhile, the lessons as they were
            return None

    @property
    def versions(self) -> list[list[str]]:
        return [[root, meta["token"], meta["made_by"]] for root, _, meta in self._tables]

    def guard_of(self, card: Json) -> str:
        """The user's setting, else the base's. A session's own fix belongs to no base yet."""
        first = next((meta["guard"] for _, _, meta in self._tables), "deny")
        if self._user_guard is None:
            self._user_guard = _user_guard()
        return self._user_guard or str(card.get("guard", first))

    def _ask(
        self, root: str, db: sqlite3.Connection, query: str, values: Iterable[str] = ()
    ) -> list[Any]:
        try:
            return db.execute(query, list(values)).fetchall()
        except sqlite3.Error as error:
            self.is_current = False
            if not isinstance(error, sqlite3.OperationalError):
                journal.note(
                    "problems",
                    where=root,
                    problem=f"its table was damaged ({error}), and is being rebuilt",
                )
            if "locked" not in str(error):
                jobs.submit("refresh", root=root, afresh="no such" not in str(error))
            return []

    @property
    def situation(self) -> scope.Situation:
        if self._situation is None:
            named = self._base and paths.find_repo(self._cwd)  # it may be another project's
            pinned = next(
                (
                    meta["project"]
                    for _, _, meta in self._tables[:1]
                    if not named or self.roots[0] == project_base(self._cwd)
                ),
                "",
            )
            key = project.clean_key(self._project) or pinned or project.project_key(self._cwd)
            self._situation = scope.Situation(
                key, {**scope.detect(self._cwd), "agent": [self._agent]}
            )
        return self._situation

    def _cards(self, query: str, values: Iterable[str]) -> list[tuple[Json, str]]:
        """The lessons that apply here, each with the query's second column.

        One that gives its cause comes first, and then the most repeated.
        """
        found, values = [], list(values)
        homes: dict[str, str] = {}  # a lesson in both bases counts once, as the project's
        for root, db, meta in self._tables:
            for card, extra in self._ask(
                root, db, query.replace("(?)", f"({', '.join('?' * len(values))})"), values
            ):
                lesson = json.loads(card) | {"guard": meta["guard"]}
                if homes.setdefault(lesson["id"], root) != root:
                    continue
                if not self.situation.rules_out(lesson) and not self._is_superseded(lesson["id"]):
                    found.append((lesson, extra))
        return sorted(
            found, key=lambda pair: ("cause" not in pair[0], -pair[0].get("seen", 1), pair[0]["id"])
        )

    def _is_superseded(self, lesson_id: str) -> bool:
        rows = (self._ask(root, db, scope.SUPERSEDING, [lesson_id]) for root, db, _ in self._tables)
        return bool(
            self.situation.superseding(json.loads(card) for each in rows for (card,) in each)
        )

    def with_needle(self, role: str, text: str) -> list[Json]:
        """Lessons whose pattern for a `call` or an `output` may match a text."""
        query = (
            "select card, path from lessons where path in "
            "(select path from watch where role = ? and instr(?, word))"
        )
        text = text.lower().replace("\0", " ").encode("utf-8", "replace").decode()
        return [card for card, _ in self._cards(query, [role, text])]

    def watching(self, role: str, words: Iterable[str], line: str) -> list[tuple[Json, Trigger]]:
        """Lessons whose failing (`guard`) or working (`works`) form may be in a command line."""
        from memkb.lesson.trigger import needs

        found, words = [], list(words)[:900]
        among = ", ".join("?" * len(words))
        for root, db, _ in self._tables:
            rows = self._ask(
                root,
                db,
                f"select spec, path from watch where word in ({among}) and role = ?",
                [*words, role],
            )
            for spec, path in rows:
                form = json.loads(spec)
                if all(text in line for text in needs(form)):
                    found.append((path, form))
        forms = dict(found[:500])
        cards = (
            self._cards("select card, path from lessons where path in (?)", forms) if forms else []
        )
        return [
            (card, card["trigger"] if role == "guard" else forms[path])
            for card, path in cards
            if role != "guard" or card.get("trigger")
        ]

    def with_error(self, lines: Iterable[str]) -> list[Json]:
        return [
            card
            for card, _ in self._cards(
                "select card, error from lessons where error in (?) and place != ''", lines
            )
        ]

    def everything(self) -> tuple[list[tuple[Json, str]], list[Trigger]]:
        """All that may ever apply in this project: each card with its error, and the working forms."""
        here = "(place = ? or (place != '' and place not like 'repo:%'))"
        works = f"select spec from watch join lessons using (path) where role = 'works' and {here}"
        place, platform = [f"repo:{self.situation.project.lower()}"], self.situation.platform
        cards, forms = [], []
        for root, db, _ in self._tables:
            rows = self._ask(root, db, f"select card, error from lessons where {here}", place)
            cards += [(json.loads(card), error) for card, error in rows]
            forms += [json.loads(spec) for (spec,) in self._ask(root, db, works, place)]
        return [row for row in cards if platform in row[0].get("platform", [platform])], forms

    def costliest(self) -> list[Json]:
        """The recurring failures that are most worth a warning, and that no doubt is cast on."""
        if not self._tables:
            return []
        self.situation.shell = scope.usual_shell()  # no call is at hand to tell
        costs = worth.saved(self.situation.project)
        share = f"case when json_extract(card, '$.trigger') is null then 1 else {worth.STOPPED_ANYWAY} end"
        query = "select card, '' from lessons where place in (?) and seen > 1 order by seen * {} desc, id limit 30"
        found = self._cards(query.format(share), self.situation.places)
        recurring = [name for name, cost in costs.items() if cost["sessions"] > 1][:900]
        found += self._cards(
            "select card, '' from lessons where id in (?) and place != ''", recurring
        )
        cards = {card["id"]: card for card, _ in found}
        standings = trust.of(*cards)

        def order(name: str) -> tuple[float, str]:
            is_guarding = standings[name].guards and self.guard_of(cards[name]) != "off"
            return -worth.weight(cards[name], costs.get(name), is_guarding), name

        return [cards[name] for name in sorted(cards, key=order) if not standings[name].doubt]

    def recurring_proposals(self) -> int:
        waiting = 0
        for root, db, _ in self._tables:
            path = os.path.join(paths.cache_dir(root), "proposed.sqlite")
            if os.path.exists(path):
                query = "select id from lessons where place in (?, 'global:') and seen > 1"
                ids = self._ask(
                    root,
                    sqlite3.connect(path, timeout=0.2),
                    query,
                    [f"repo:{self.situation.project.lower()}"],
                )
                waiting += sum(
                    not self._ask(root, db, "select 1 from lessons where id = ?", row)
                    for row in ids
                )
        return waiting
