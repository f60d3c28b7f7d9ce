"""Bring in what people already have: notes as proposals, and reference docs as they are."""

import contextlib
import functools
import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from memkb.errors import FormatError, MemkbError
from memkb.importers import Imported, artifacts, front_matter, notes, places
from memkb.importers.files import read as read_notes
from memkb.learn import propose
from memkb.learn.finish import conclude
from memkb.learn.runs import Options, Report
from memkb.lesson import marker
from memkb.lesson.candidate import Candidate
from memkb.lesson.front_matter import parse_scope
from memkb.results.learning import AddReferenceResult, ImportResult, LeftSection, NotesSource
from memkb.review.decide import land
from memkb.review.layout import BASE_FOLDERS
from memkb.store.git import Commit
from memkb.store.rows import REFERENCE_TYPES
from memkb.store.table import Table
from memkb.store.workspace import Workspace
from memkb.transcripts.adapter import dig
from memkb.transcripts.discover import walk
from memkb.util.redact import redact
from memkb.util.text import count, slug

_JSON_TYPES = (".json", ".jsonl")
_NOTE_TYPES = (".md", ".markdown", ".mdx", ".mdc", ".txt", *_JSON_TYPES)
_JSON_STARTS = ('{"', "{\n", "[{", "[\n")  # a bare `[` may start a link of Markdown
_NAME_CHARS = 60  # of a folder of reference docs


def _path_from(top: Path, path: Path) -> str:
    """A file's path from the folder that the user named, or its name if they named the file."""
    if path == top:
        return path.name
    return path.relative_to(top).as_posix()


def _files(space: Workspace, paths: Sequence[Path] | None) -> dict[Path, str]:
    """The files at some paths, or with None the project's notes. Each has its origin."""
    if paths is None:
        return places.notes_of(space.cwd)
    files = {}
    for top in paths:
        for path in walk([top], _NOTE_TYPES):
            files[path] = _path_from(top, path)
    return files


def _is_in_a_base(path: Path, space: Workspace) -> bool:
    above = path.resolve().parents
    folders = itertools.product(space.roots, BASE_FOLDERS)
    return any(Path(root, folder) in above for root, folder in folders)


def _read(path: Path, origin: str, space: Workspace, sections: Sequence[str]) -> Imported:
    # What memkb has written itself is never learned again.
    if _is_in_a_base(path, space):
        return Imported(derived=1)
    saved = read_notes(path)
    found = _entries(saved.text, path, origin, space, sections)
    if not saved.is_unicode:
        found.guessed_encoding = saved.encoding
    return found


def _entries(
    text: str, path: Path, origin: str, space: Workspace, sections: Sequence[str]
) -> Imported:
    if marker.is_export(text):
        return Imported(derived=1)
    is_json = path.suffix.lower() in _JSON_TYPES
    if is_json or text.lstrip().startswith(_JSON_STARTS):
        # Artifacts do not name their project, and it is not guessed from the current folder.
        project = space.project if space.chosen else ""
        if found := artifacts.parse(text, origin, project):
            return found
    if is_json:
        raise FormatError(
            "it holds neither lesson artifacts nor a memory store; for a transcript, use `memkb ingest`"
        )
    return notes.read(text, origin, places.is_mixed(path.absolute().as_posix()), sections)


def _is_no_pitfall(found: Imported) -> bool:
    """Is it an agent's memory of who the user is, or of where to look things up?"""
    for candidate in found.candidates:
        meta = candidate.meta
        if front_matter.is_memory_topic(meta):
            kind = meta.get("type") or dig(meta, "metadata", "type")
            if kind in ("user", "reference"):
                return True
    return False


def _read_all(
    space: Workspace,
    paths: Sequence[Path] | None,
    sections: Sequence[str],
    options: Options,
    report: Report,
) -> dict[Path, Imported]:
    files = _files(space, paths)
    read = {}
    for number, (path, origin) in enumerate(files.items(), 1):
        try:
            found = _read(path, origin, space, sections)
        except (FormatError, OSError) as error:
            report.skip(path, error)
            continue
        # A file that the user has named is taken whatever it is about.
        if paths is None and _is_no_pitfall(found):
            found = Imported(left=[(1, "")])
        report.imported(path, found)
        read[path] = found
        if options.progress:
            options.progress(number, len(files))
    return read


def _source(path: Path, found: Imported) -> NotesSource:
    left: list[LeftSection] = [{"line": line, "heading": heading} for line, heading in found.left]
    return {
        "source": str(path),
        "entries": len(found.candidates),
        "left": left,
        "guessed_encoding": found.guessed_encoding,
    }


def survey(space: Workspace) -> list[NotesSource]:
    """The files of this project that `import` would take entries from."""
    read = _read_all(space, None, (), Options(), Report())
    return [_source(path, found) for path, found in read.items() if found.candidates]


def _scoped(candidate: Candidate, chosen: dict[str, str], project: str) -> Candidate:
    """An entry with the scope that the user chose, or else its own, or else this project's."""
    meta = candidate.meta
    if chosen:
        return replace(candidate, meta=meta | chosen)
    if meta.get("key") or meta.get("scope") == "global":
        return candidate
    return replace(candidate, meta=meta | parse_scope("repo", project))


def _lines_left(path: Path, taken: list[Candidate]) -> list[str]:
    """The lines of a file that belong to none of some entries."""
    lines = read_notes(path).text.split("\n")
    for candidate in taken:
        first, last = candidate.evidence.lines
        lines[first - 1 : last] = [""] * (last - first + 1)
    return lines


def _rest_of_file(space: Workspace, read: dict[Path, Imported], origin: str) -> str:
    """What the notes of an origin say beside the entries that this import takes."""
    # An origin may be a bare name, which the project's other files of that name would share.
    taken: dict[Path, list[Candidate]] = {path.resolve(): [] for path in places.notes_of(space.cwd)}
    for path, found in read.items():
        taken[path.resolve()] = found.candidates
    lines = []
    for path, candidates in taken.items():
        is_its_file = any(each.meta["origin"] == origin for each in candidates)
        if is_its_file or path.name == origin:
            with contextlib.suppress(FormatError, OSError):
                lines += _lines_left(path, candidates)
    # Lessons are stored redacted, so only a redacted text can have their titles.
    return redact("\n".join(lines))


def import_notes(
    space: Workspace,
    paths: Sequence[Path] | None,
    scope: str,
    options: Options,
    sections: Sequence[str] = (),
) -> ImportResult:
    """Propose the entries of the notes at some paths, or with None of those that the project has."""
    chosen = parse_scope(scope, space.project) if scope else {}
    report = Report()
    read = _read_all(space, paths, sections, options, report)
    candidates = []
    for found in read.values():
        candidates += [_scoped(each, chosen, space.project) for each in found.candidates]
    # A mere search that finds nothing makes no base.
    if candidates or paths:
        base = space.target(create=not options.dry_run)
        rest_of_file = functools.partial(_rest_of_file, space, read)
        filed = propose.submit(base, candidates, options.dry_run, rest_of_file)
        conclude(base, candidates, filed, options, report)
    return {
        "entries": len(candidates),
        "lessons": report.lessons,
        "derived_excluded": report.derived_excluded,
        "files": report.file_counts,
        "warnings": report.warnings,
        "skipped": report.skipped,
        "sources": [_source(path, found) for path, found in read.items()],
    }


def _reference_files(source: Path, report: Report) -> dict[str, bytes]:
    """The redacted text of each file that is not hidden, by its path within the source."""
    files = {}
    for path in walk([source], REFERENCE_TYPES):
        inner = _path_from(source, path)
        if any(part.startswith(".") for part in inner.split("/")):
            continue
        try:
            files[inner] = redact(read_notes(path).text).encode()
        except (FormatError, OSError) as error:
            report.skip(path, error)
    return files


def add_reference(space: Workspace, source: Path, name: str = "") -> AddReferenceResult:
    """Copy a folder of cheat sheets into reference/<name>, replacing an earlier copy."""
    name = slug(name or source.resolve().stem, _NAME_CHARS) or "docs"
    report = Report()
    files = _reference_files(source, report)
    # A file that is named by itself is read whatever its type, but would not be indexed.
    if not any(path.lower().endswith(REFERENCE_TYPES) for path in files):
        why = f"it has no {', '.join(REFERENCE_TYPES)} file"
        if report.skipped:
            why = report.skipped[0]["reason"]
        raise MemkbError(f"Nothing to add from {source}: {why}.")

    base = space.target()
    folder = f"reference/{name}"
    with base.writing():
        # A path that is left with None is deleted.
        changes: dict[str, bytes | None] = dict.fromkeys(Table(base).files.stamps(folder))
        for inner, data in files.items():
            changes[f"{folder}/{inner}"] = data
        land(base, Commit(f"Add reference {name}: {count(len(files), 'file')}", changes))
    return {
        "name": name,
        "files": len(files),
        "path": str(Path(base.root, "reference", name)),
        "skipped": report.skipped,
    }
