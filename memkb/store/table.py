"""Parsed lessons in SQLite, kept in step with their files. Hooks read this table directly."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from memkb import __version__
from memkb.env import journal, paths
from memkb.errors import FormatError
from memkb.lesson import scope
from memkb.lesson.model import Card, Lesson
from memkb.store.base import Base
from memkb.store.files import Files

if TYPE_CHECKING:
    from memkb.results.review import CheckProblem, UnreadFile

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
# That index is made last, so it shows that the whole schema is there.
_HAS_SCHEMA = "select 1 from sqlite_master where name = 'watch_role'"
_TABLES_BY_PATH = ("files", "lessons", "sections", "watch")
_IN_MEMORY = ":memory:"
_LOCK_SECONDS = 60
_FOLDERS = ("lessons", "rejected", "reference")
_BATCH_FILES = 500  # that are held in memory at once
_LARGE_FILES = 2000  # past this, a look at each is slow enough to notice
_ROWS_VERSION = 4  # raise it when the same file gives other rows


class WorkingForm(NamedTuple):
    """What a command that follows a lesson looks like."""

    path: str  # of the lesson
    spec: str  # a trigger, as JSON


def refresh(base: Base, proposed: bool = False) -> None:
    """Bring a table up to date after a write, so that the next hook need not."""
    Table(base, proposed).db.close()


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    """Whether the file itself is at fault, and not a lock or the disk."""
    # SQLite gives a missing table or column no class or code of its own.
    return type(error) is sqlite3.DatabaseError or "no such" in str(error)


class Table:
    """The approved files of a base, or with `proposed` those on its proposals branch.

    With `landed`, only those that the whole team has count as approved.

    When `hurried`, the files of a large base are looked at only if a watched path has changed, so
    one that was edited in place is left for the next use that is not hurried.
    """

    def __init__(
        self, base: Base, proposed: bool = False, hurried: bool = False, landed: bool = False
    ) -> None:
        self.base = base
        self._is_hurried = hurried
        self.files: Files
        if proposed:
            self.files = base.proposed()
            name = "proposed.sqlite"
        else:
            self.files = base.approved(landed)
            name = "landed.sqlite" if landed and base.settings.review == "pr" else paths.TABLE
        try:
            self._open_or_rebuild(os.path.join(base.cache, name))
        except (OSError, sqlite3.OperationalError):
            # A read-only or full disk makes answers slower, but stops none.
            self._open(_IN_MEMORY)

    def _open_or_rebuild(self, path: str) -> None:
        os.makedirs(self.base.cache, exist_ok=True)
        try:
            self._open(path)
        except sqlite3.DatabaseError as error:
            if not _is_damage(error):
                raise
            journal.note("problems", where=path, problem=f"rebuilt after: {error}", mended=True)
            self.db.close()
            os.unlink(path)
            self._open(path)

    def _open(self, path: str) -> None:
        self.db = sqlite3.connect(
            path, timeout=_LOCK_SECONDS, isolation_level=None, check_same_thread=False
        )
        # This is a cache, in which damage is noticed and repaired.
        self.db.execute("pragma synchronous = off")
        if not self.db.execute(_HAS_SCHEMA).fetchone():
            self.db.executescript(_SCHEMA)
        stored = dict(self.db.execute("select key, value from meta"))
        current = self._current_meta(stored)
        self.token = f"{current['token']}/{current['made_by']}"
        if stored == current:
            return
        self.db.execute("begin immediate")
        with self.db:
            if stored.get("made_by") != current["made_by"]:
                # With no stamp, each file counts as changed.
                self.db.execute("update files set stamp = ''")
            self._catch_up()
            self.db.executemany("replace into meta values (?, ?)", current.items())

    def _current_meta(self, stored: dict[str, str]) -> dict[str, str]:
        """What the rows depend on, and the settings that a hook needs, as they are at this moment."""
        watched = self.base.watched
        settings = self.base.settings
        seen_at = paths.fingerprint(watched)
        if self._is_hurried and stored.get("seen_at") == seen_at and self._is_large():
            token = stored["token"]
        else:
            token = self.files.token(*_FOLDERS)
        return {
            "seen_at": seen_at,
            "watched": "\n".join(watched),
            "token": token,
            "made_by": f"{__version__}.{_ROWS_VERSION}.{len(Lesson._fields)} {settings.project}",
            "project": settings.project,
            "guard": settings.guard,
        }

    def _is_large(self) -> bool:
        found = self.db.execute("select 1 from files limit 1 offset ?", [_LARGE_FILES])
        return found.fetchone() is not None

    def _catch_up(self) -> None:
        # The parsers are slow to load, and a table that is current needs none.
        from memkb.store import rows

        listed = self.files.stamps(*_FOLDERS)
        current = {path: stamp for path, stamp in listed.items() if rows.is_indexed(path)}
        stored = self.stamps()
        stale = [[path] for path in stored if current.get(path) != stored[path]]
        for table in _TABLES_BY_PATH:
            self.db.executemany(f"delete from {table} where path = ?", stale)
        fresh = sorted(path for path in current if stored.get(path) != current[path])
        for start in range(0, len(fresh), _BATCH_FILES):
            for path, data in self.files.read(fresh[start : start + _BATCH_FILES]).items():
                try:
                    if rows.is_reference(path):
                        self._add_reference(path, data)
                    else:
                        self._add_lesson(path, data)
                except FormatError as error:
                    self._insert("files", path, current[path], str(error), error.line)
                else:
                    self._insert("files", path, current[path], "", 0)

    def _insert(self, table: str, *values: str | int) -> None:
        self.db.execute(f"insert into {table} values ({', '.join('?' * len(values))})", values)

    def _add_reference(self, path: str, data: bytes | OSError) -> None:
        from memkb.store import sections

        for number, section in enumerate(sections.cut(path, data)):
            self._insert("sections", path, number, section.title, section.text)

    def _add_lesson(self, path: str, data: bytes | OSError) -> None:
        from memkb.lesson import formats
        from memkb.store import rows

        pinned = self.base.settings.project
        lesson, verb, error = rows.signed(formats.read_lesson(data, path), pinned)
        # A rejected or retired lesson has no place, by which queries leave it out.
        place = ""
        if path.startswith("lessons/"):
            place = lesson.place
            for watch in rows.watches(lesson):
                self._insert("watch", *watch, path)
        card = json.dumps(lesson.card)
        row = (path, lesson.id, place, lesson.seen, lesson.tool, error, verb, card, lesson.text)
        self._insert("lessons", *row)

    def is_current(self) -> bool:
        """Whether the files are still as they were when the table was opened."""
        return self.token.startswith(f"{self.files.token(*_FOLDERS)}/")

    def stamps(self) -> dict[str, str]:
        """The stamp that each file had when it was read."""
        return dict(self.db.execute("select path, stamp from files"))

    def problems(self) -> "list[CheckProblem]":
        """The files that could not be read."""
        found = self.db.execute(
            "select path, line, problem from files where problem != '' order by path"
        )
        return [{"path": path, "line": line, "message": problem} for path, line, problem in found]

    def warnings(self) -> "list[UnreadFile]":
        """The `problems`, in the shape in which every command but `check` reports them."""
        warnings: list[UnreadFile] = []
        for problem in self.problems():
            source = os.path.join(self.base.root, problem["path"])
            warnings.append(
                {"source": source, "line": problem["line"], "reason": problem["message"]}
            )
        return warnings

    def _select(self, condition: str, values: Iterable[str] = ()) -> list[Lesson]:
        found = self.db.execute(
            f"select card, text from lessons where {condition} order by path", list(values)
        )
        return [Lesson(**json.loads(card), text=text) for card, text in found]

    def _first(self, condition: str, values: Iterable[str]) -> Lesson | None:
        return next(iter(self._select(condition, values)), None)

    def lessons(self, folder: str = "lessons") -> list[Lesson]:
        return self._select("path like ?", [f"{folder}/%"])

    def ids(self, folder: str = "lessons") -> set[str]:
        found = self.db.execute("select id from lessons where path like ?", [f"{folder}/%"])
        return {lesson_id for (lesson_id,) in found}

    def find(self, lesson_id: str, folder: str = "lessons") -> Lesson | None:
        return self._first("id = ? and path like ?", [lesson_id, f"{folder}/%"])

    def at(self, path: str) -> Lesson | None:
        return self._first("path = ?", [path])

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

    def superseding(self, lesson_id: str) -> list[Card]:
        """The cards of the approved lessons that replace one."""
        return [json.loads(card) for (card,) in self.db.execute(scope.SUPERSEDING, [lesson_id])]

    def drawn(self) -> list[Lesson]:
        """Approved lessons that rules or teaching drew from a history."""
        origin = "coalesce(json_extract(card, '$.families'), json_extract(card, '$.rule'))"
        return self._select(f"place != '' and {origin} is not null")

    def patterned(self) -> list[Lesson]:
        """Lessons, rejected ones too, that have an error pattern."""
        return self._select("json_extract(card, '$.error_pattern') is not null")

    def working_forms(self) -> dict[str, list[WorkingForm]]:
        """The working forms of approved lessons, by a word that the form needs."""
        forms = defaultdict(list)
        found = self.db.execute("select word, path, spec from watch where role = 'works'")
        for word, path, spec in found:
            forms[word].append(WorkingForm(path, spec))
        return dict(forms)

    def places(self) -> dict[str, str]:
        """Each lesson's `place` by its path; nothing for a rejected one."""
        return dict(self.db.execute("select path, place from lessons"))

    def signed(self) -> list[tuple[Lesson, tuple[str, str, str]]]:
        """Each lesson that records an error or was rejected, without its text, and its signature."""
        found = self.db.execute(
            "select card, tool, verb, error from lessons "
            "where error != '' or place = '' order by path"
        )
        return [
            (Lesson(**json.loads(card)), (tool, verb, error)) for card, tool, verb, error in found
        ]

    def sections(self, path: str) -> list[tuple[str, str]]:
        """The title and text of each section of a reference file."""
        return self.db.execute(
            "select title, text from sections where path = ? order by number", [path]
        ).fetchall()
