"""Bring in what people already have: notes as proposals, and reference docs as they are."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from memkb.errors import FormatError, MemkbError
from memkb.importers import Imported, artifacts, notes
from memkb.learn.filing import file_candidates
from memkb.learn.runs import Options, Report
from memkb.lesson import marker
from memkb.lesson.candidate import Candidate
from memkb.lesson.formats import parse_scope
from memkb.review.decide import land
from memkb.store.git import Commit
from memkb.store.rows import REFERENCE_TYPES
from memkb.store.table import Table
from memkb.store.workspace import Workspace
from memkb.transcripts.discover import walk
from memkb.util.redact import redact
from memkb.util.text import MAX_NOTE_BYTES, count, decode, slug
from memkb.util.types import Json

_NOTE_TYPES = (".md", ".markdown", ".mdx", ".txt", ".json", ".jsonl")


def _text(path: Path) -> str:
    with path.open("rb") as file:
        text = decode(file.read(MAX_NOTE_BYTES + 1))
    if text.count("\0") > len(text) // 100:
        raise FormatError("it is not a text file")
    return text


def _read(path: Path, origin: str, project: str) -> Imported:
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
    return notes.read(text, origin)


def import_notes(space: Workspace, paths: Sequence[Path], scope: str, options: Options) -> Json:
    report, candidates = Report(), list[Candidate]()
    chosen, usual = (
        parse_scope(scope, space.project) if scope else {},
        parse_scope("repo", space.project),
    )
    own = [
        Path(root, folder)
        for root in space.roots
        for folder in ("lessons", "evidence", "rejected", "reference")
    ]
    files = {path: top for top in paths for path in walk([top], _NOTE_TYPES)}
    for number, (path, top) in enumerate(files.items(), 1):
        try:
            origin = path.name if path == top else path.relative_to(top).as_posix()
            inside = any(path.resolve().is_relative_to(folder) for folder in own)
            found = (
                Imported(derived=1)
                if inside
                else _read(path, origin, space.project if space.chosen else "")
            )
        except (FormatError, OSError) as error:
            report.skip(path, error)
            continue
        report.imported(path, found)
        for each in found.candidates:
            keyed = each.meta.get("key") or each.meta.get("scope") == "global"
            candidates.append(replace(each, meta=each.meta | (chosen or ({} if keyed else usual))))
        if options.progress:
            options.progress(number, len(files))
    file_candidates(space.target(create=not options.dry_run), candidates, options, report)
    keys = ("lessons", "derived_excluded", "files", "warnings", "skipped")
    return {"entries": len(candidates)} | {
        key: value for key, value in report.json().items() if key in keys
    }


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
