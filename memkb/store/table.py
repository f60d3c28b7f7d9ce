"""Parsed lessons in SQLite, kept in step with their files. Hooks read this table directly."""

import json
import os
import sqlite3
from collections.abc import Iterable

from memkb import __version__
from memkb.env import journal, paths
from memkb.errors import FormatError
from memkb.lesson import scope
from memkb.lesson.model import Lesson
from memkb.store.base import Base
from memkb.store.files import Files
from memkb.util.types import Json

_SCHEMA = """
create table if not exists meta (key text primary key, value text);
create table if not exists files (path text primary key, stamp text, problem text, line integer);
create table if not exists lessons (
  path text primary key, id text, place text, seen integer, tool text, error text, verb text,
  card text, text text);
create table if not exists sections (path text, number integer, title text, text text);
create table if not exists watch (word text, role text, spec text, path text);
create index if not exists lessons_id on lessons (id);
create index if not exists lessons_error on lessons (error);
create index if not exists lessons_place on lessons (place, seen);
create index if not exists sections_path on sections (path, number);
create index if not exists watch_word on watch (word, role);
create index if not exists watch_path on watch (path);
create index if not exists watch_role on watch (role, word);
"""
_FOLDERS = ("lessons", "rejected", "reference")
_BATCH = 500
_LARGE = 2000  # files, past which a look at each is slow enough to notice
_ROWS = 4  # raise it when the same file gives other rows


def refresh(base: Base, proposed: bool = False) -> None:
    """Bring a table up to date after a write, so that the next hook need not."""
    Table(base, proposed).db.close()


class Table:
    """The approved files of a base, or with `proposed` those on its proposals branch.

    With `landed`, only those that the whole team has count as approved.

    When `hurried`, the files of a large base are looked at only if a watched path has changed, so
    one that was edited in place is left for the next use that is not hurried.
    """

    def __init__(
        self, base: Base, proposed: bool = False, hurried: bool = False, landed: bool = False
    ) -> None:
        self.base, self._is_hurried = base, hurried
        self.files: Files = base.proposed() if proposed else base.approved(landed)
        name = "landed.sqlite" if landed and base.settings.review == "pr" else paths.TABLE
        self._path = os.path.join(base.cache, "proposed.sqlite" if proposed else name)
        try:
            try:
                self._open(self._path)
            except sqlite3.DatabaseError as error:
                if type(error) is not sqlite3.DatabaseError and "no such" not in str(error):
                    raise
                journal.note("problems", where=self._path, problem=f"rebuilt after: {error}")
                self.db.close()
                os.unlink(self._path)
                self._open(self._path)
        except (OSError, sqlite3.OperationalError):  # a read-only or full disk
            self._open(":memory:")

    def _open(self, path: str) -> None:
        if path != ":memory:":
            os.makedirs(self.base.cache, exist_ok=True)
        self.db = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        self.db.execute("pragma synchronous = off")  # a cache: damage is noticed and repaired
        if not self.db.execute("select 1 from sqlite_master where name = 'watch_role'").fetchone():
            self.db.executescript(_SCHEMA)
        watched = self.base.watched
        settings = self.base.settings
        seen_at, known = (
            paths.fingerprint(watched),
            dict(self.db.execute("select key, value from meta")),
        )
        is_trusted = self._is_hurried and known.get("seen_at") == seen_at and self._is_large
        facts = {
            "seen_at": seen_at,
            "watched": "\n".join(watched),
            "token": known["token"] if is_trusted else self.files.token(*_FOLDERS),
            "made_by": f"{__version__}.{_ROWS} {settings.project}",
            "project": settings.project,
            "guard": settings.guard,
        }
        self.token = "{token}/{made_by}".format(**facts)
        if known != facts:
            self.db.execute("begin immediate")
            with self.db:
                if known.get("made_by") != facts["made_by"]:
                    self.db.execute("update files set stamp = ''")
                self._catch_up()
                self.db.executemany("replace into meta values (?, ?)", facts.items())

    @property
    def _is_large(self) -> bool:
        return bool(self.db.execute("select 1 from files limit 1 offset ?", [_LARGE]).fetchone())

    def _catch_up(self) -> None:
        from memkb.store import rows

        stamps = {
            path: stamp
            for path, stamp in self.files.stamps(*_FOLDERS).items()
            if rows.is_indexed(path)
        }
        known = self.stamps()
        for table in ("files", "lessons", "sections", "watch"):
            stale = [(path,) for path, stamp in known.items() if stamps.get(path) != stamp]
            self.db.executemany(f"delete from {table} where path = ?", stale)
        fresh = sorted(path for path, stamp in stamps.items() if known.get(path) != stamp)
        for start in range(0, len(fresh), _BATCH):
            for path, data in self.files.read(fresh[start : start + _BATCH]).items():
                problem, line = "", 0
                try:
                    if path.startswith("reference/"):
                        self.db.executemany(
                            "insert into sections values (?, ?, ?, ?)", rows.sections(path, data)
                        )
                    else:
                        self._add(*rows.lesson(path, data, self.base.settings.project))
                except FormatError as error:
                    problem, line = str(error), error.line
                self.db.execute(
                    "insert into files values (?, ?, ?, ?)", (path, stamps[path], problem, line)
                )

    def _add(
        self, lesson: Lesson, error: str, verb: str, watch: list[tuple[str, str, str]]
    ) -> None:
        card = json.dumps(lesson.card)
        live = lesson.path.startswith("lessons/")
        row = (
            lesson.path,
            lesson.id,
            lesson.place if live else "",
            lesson.seen,
            lesson.tool,
            error,
            verb,
        )
        self.db.execute(
            "insert into lessons values (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, card, lesson.text)
        )
        self.db.executemany(
            "insert into watch values (?, ?, ?, ?)", [(*w, lesson.path) for w in watch if live]
        )

    def is_current(self) -> bool:
        return self.token.startswith(f"{self.files.token(*_FOLDERS)}/")

    def stamps(self) -> dict[str, str]:
        return dict(self.db.execute("select path, stamp from files"))

    def problems(self) -> list[Json]:
        found = self.db.execute(
            "select path, line, problem from files where problem != '' order by path"
        )
        return [{"path": path, "line": line, "message": problem} for path, line, problem in found]

    def warnings(self) -> list[Json]:
        """The files that were passed over, in the shape in which every command reports them."""
        root = self.base.root
        return [
            {"source": os.path.join(root, p["path"]), "line": p["line"], "reason": p["message"]}
            for p in self.problems()
        ]

    def _select(self, condition: str, values: Iterable[str] = ()) -> list[Lesson]:
        found = self.db.execute(
            f"select card, text from lessons where {condition} order by path", list(values)
        )
        return [Lesson(**json.loads(card), text=text) for card, text in found]

    def lessons(self, folder: str = "lessons") -> list[Lesson]:
        return self._select("path like ?", [f"{folder}/%"])

    def find(self, lesson_id: str, folder: str = "lessons") -> Lesson | None:
        return next(iter(self._select("id = ? and path like ?", [lesson_id, f"{folder}/%"])), None)

    def at(self, path: str) -> Lesson | None:
        return next(iter(self._select("path = ?", [path])), None)

    def with_error(self, line: str) -> list[Lesson]:
        """Lessons, rejected ones too, with this normalised error."""
        return self._select("error = ?", [line])

    def watching(self, words: list[str]) -> list[Lesson]:
        """Approved lessons whose trigger needs one of these words."""
        among = ", ".join("?" * len(words))
        return self._select(
            f"path in (select path from watch where word in ({among}) and role = 'guard')", words
        )

    def with_needle(self, role: str, text: str) -> list[Lesson]:
        """Approved lessons whose pattern for a `call` or an `output` may match a text."""
        return self._select(
            "path in (select path from watch where role = ? and instr(?, word))",
            [role, text.lower()],
        )

    def superseding(self, lesson_id: str) -> list[Json]:
        return [json.loads(card) for (card,) in self.db.execute(scope.SUPERSEDING, [lesson_id])]

    def drawn(self) -> list[Lesson]:
        """Approved lessons that rules or teaching drew from a history."""
        origin = "coalesce(json_extract(card, '$.families'), json_extract(card, '$.rule'))"
        return self._select(f"place != '' and {origin} is not null")

    def patterned(self) -> list[Lesson]:
        """Lessons, rejected ones too, that have an error pattern."""
        return self._select("json_extract(card, '$.error_pattern') is not null")

    def working_forms(self) -> dict[str, list[tuple[str, str]]]:
        """The path and the working form (as JSON) of each lesson, by a word that the form needs."""
        found: dict[str, list[tuple[str, str]]] = {}
        for word, path, spec in self.db.execute(
            "select word, path, spec from watch where role = 'works'"
        ):
            found.setdefault(word, []).append((path, spec))
        return found

    def places(self) -> dict[str, str]:
        return dict(self.db.execute("select path, place from lessons"))

    def signed(self) -> list[tuple[Lesson, tuple[str, str, str]]]:
        """Every lesson that records an error, rejected ones too, with its signature."""
        found = self.db.execute(
            "select card, tool, verb, error from lessons where error != '' or place = '' order by path"
        )
        return [(Lesson(**json.loads(row[0])), row[1:]) for row in found]

    def ids(self, folder: str = "lessons") -> set[str]:
        return {
            row[0]
            for row in self.db.execute("select id from lessons where path like ?", [f"{folder}/%"])
        }

    def sections(self, path: str) -> list[tuple[str, str]]:
        """The title and text of each section of a reference file."""
        return self.db.execute(
            "select title, text from sections where path = ? order by number", [path]
        ).fetchall()
