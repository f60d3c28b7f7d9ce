"""Bring in what people already have: notes as proposals, and reference docs as they are."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from memkb.errors import FormatError, MemkbError
from memkb.importers import Imported, artifacts, notes, places
from memkb.learn.finish import file_candidates
from memkb.learn.runs import Options, Report
from memkb.lesson import marker
from memkb.lesson.candidate import Candidate
from memkb.lesson.formats import parse_scope
from memkb.review.decide import land
from memkb.store.git import Commit
from memkb.store.rows import REFERENCE_TYPES
from memkb.store.table import Table
from memkb.store.workspace import Workspace
from memkb.transcripts.adapter import dig
from memkb.transcripts.discover import walk
from memkb.util.redact import redact
from memkb.util.text import MAX_NOTE_BYTES, count, decode, slug
from memkb.util.types import Json

_BASE_FOLDERS = ("lessons", "evidence", "rejected", "reference")
_NOTE_TYPES = (".md", ".markdown", ".mdx", ".mdc", ".txt", ".json", ".jsonl")


def _text(path: Path) -> str:
    with path.open("rb") as file:
        text = decode(file.read(MAX_NOTE_BYTES + 1), is_foreign=True)
    if text.count("\0") > len(text) // 100:
        raise FormatError("it is not a text file")
    return text


def _read(path: Path, origin: str, project: str, sections: Sequence[str] = ()) -> Imported:
    text = _text(path)
    if marker.is_export(text):
        return Imported(derived=1)
    is_json = path.suffix.lower() in (".json", ".jsonl")
    if (is_json or text.lstrip()[:2] in ('{"', "{\n", "[{", "[\n")) and (
        found := artifacts.parse(text, origin, project)
    ):
        return found
    if is_json:
        raise FormatError(
            "it holds neither lesson artifacts nor a memory store; for a transcript, use `memkb ingest`"
        )
    return notes.read(text, origin, places.is_mixed(path.absolute().as_posix()), sections)


def _is_about_a_person(found: Imported) -> bool:
    """An agent's memory of who the user is, or of where to look things up, is no pitfall."""
    metas = [each.meta for each in found.candidates if notes.is_memory_topic(each.meta)]
    kinds = [meta.get("type") or dig(meta, "metadata", "type") for meta in metas]
    return any(kind in ("user", "reference") for kind in kinds)


def _named_files(paths: Sequence[Path]) -> dict[Path, str]:
    """Each with its origin: its path from the folder that the user named."""
    return {
        path: path.name if path == top else path.relative_to(top).as_posix()
        for top in paths
        for path in walk([top], _NOTE_TYPES)
    }


def _read_all(
    space: Workspace,
    paths: Sequence[Path] | None,
    sections: Sequence[str],
    options: Options,
    report: Report,
) -> dict[Path, Imported]:
    own = [Path(root, folder) for root in space.roots for folder in _BASE_FOLDERS]
    files = places.notes_of(space.cwd) if paths is None else _named_files(paths)
    project, read = space.project if space.chosen else "", {}
    for number, (path, origin) in enumerate(files.items(), 1):
        try:
            is_ours = any(path.resolve().is_relative_to(folder) for folder in own)
            found = Imported(derived=1) if is_ours else _read(path, origin, project, sections)
        except (FormatError, OSError) as error:
            report.skip(path, error)
            continue
        if paths is None and _is_about_a_person(found):
            found = Imported(left=[(1, "")])
        report.imported(path, found)
        read[path] = found
        if options.progress:
            options.progress(number, len(files))
    return read


def _sources(read: dict[Path, Imported]) -> list[Json]:
    return [
        {
            "source": str(path),
            "entries": len(found.candidates),
            "left": [{"line": line, "heading": heading} for line, heading in found.left],
        }
        for path, found in read.items()
    ]


def survey(space: Workspace) -> list[Json]:
    """The files of this project that `import` would take entries from."""
    read = _read_all(space, None, (), Options(), Report())
    return [each for each in _sources(read) if each["entries"]]


def import_notes(
    space: Workspace,
    paths: Sequence[Path] | None,
    scope: str,
    options: Options,
    sections: Sequence[str] = (),
) -> Json:
    report, candidates = Report(), list[Candidate]()
    chosen = parse_scope(scope, space.project) if scope else {}
    usual = parse_scope("repo", space.project)
    read = _read_all(space, paths, sections, options, report)
    for each in (each for found in read.values() for each in found.candidates):
        has_scope = each.meta.get("key") or each.meta.get("scope") == "global"
        candidates.append(replace(each, meta=each.meta | (chosen or ({} if has_scope else usual))))
    if candidates or paths:
        file_candidates(space.target(create=not options.dry_run), candidates, options, report)
    keys = ("lessons", "derived_excluded", "files", "warnings", "skipped")
    reported = {key: value for key, value in report.json().items() if key in keys}
    return {"entries": len(candidates), **reported, "sources": _sources(read)}


def add_reference(space: Workspace, source: Path, name: str = "") -> Json:
    """Copy a folder of cheat sheets into reference/<name>, replacing an earlier copy."""
    report, name = Report(), slug(name or source.resolve().stem, 60) or "docs"
    changes: dict[str, bytes | None] = {}
    for path in walk([source], REFERENCE_TYPES):
        try:
            inner = path.name if path == source else path.relative_to(source).as_posix()
            if not any(part.startswith(".") for part in inner.split("/")):
                changes[f"reference/{name}/{inner}"] = redact(_text(path)).encode()
        except (FormatError, OSError) as error:
            report.skip(path, error)
    if not any(path.lower().endswith(REFERENCE_TYPES) for path in changes):
        why = (
            report.skipped[0]["reason"]
            if report.skipped
            else f"it has no {', '.join(REFERENCE_TYPES)} file"
        )
        raise MemkbError(f"Nothing to add from {source}: {why}.")
    base, files = space.target(), len(changes)
    with base.writing():
        changes = dict.fromkeys(Table(base).files.stamps(f"reference/{name}")) | changes
        land(base, Commit(f"Add reference {name}: {count(files, 'file')}", changes))
    return {
        "name": name,
        "files": files,
        "path": str(Path(base.root, "reference", name)),
        "skipped": report.skipped,
    }
