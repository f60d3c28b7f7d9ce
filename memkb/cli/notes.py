"""`memkb import` and `memkb reference add`: take in what people have written down."""

from typing import Any

import click

from memkb.cli import learned
from memkb.cli.common import command, example, given, paths_argument
from memkb.cli.output import (
    first_few,
    list_first,
    near,
    paint,
    progress,
    say,
    warn,
    warn_of_skipped,
)
from memkb.kb import KnowledgeBase
from memkb.results.learning import AddReferenceResult, ImportResult, NotesSource
from memkb.util.text import count, one_line

_HEADINGS_NAMED = 6
_HEADING_CHARS = 40


def entries_text(number: int) -> str:
    if number == 1:
        return "1 entry"
    return f"{number} entries"


def _source_line(source: NotesSource) -> str:
    line = f"{near(source['source'])}: {entries_text(source['entries'])}"
    headings = []
    for section in source["left"]:
        headings.append(one_line(section["heading"], _HEADING_CHARS) or "all of it")
    if headings:
        line += f"; left {first_few(headings, _HEADINGS_NAMED)}"
    return paint(line)


def _has_left_heading(source: NotesSource) -> bool:
    return any(section["heading"] for section in source["left"])


def _show_import(result: ImportResult) -> None:
    sources = result["sources"]
    if given("paths"):
        # The user knows which files they have named, so only those with something left are listed.
        sources = [source for source in sources if source["left"]]
    elif not (sources or result["skipped"]):
        say("This project has no notes in the usual places. Name a file: `memkb import PATH`.")
        return
    say(f"Found {entries_text(result['entries'])} in {count(result['files']['read'], 'file')}.")
    lines = [_source_line(source) for source in sources]
    list_first(lines, learned.MOST_LISTED, hint=", which --json lists")
    if any(_has_left_heading(source) for source in sources):
        say("To take a section that was left: `memkb import FILE --section HEADING`.")
    for source in result["sources"]:
        if source["guessed_encoding"]:
            warn(
                f"{near(source['source'])} is not valid UTF-8, and was read as {source['guessed_encoding']}. "
                "If letters come out wrong, save it as UTF-8 and import it again."
            )
    learned.show_new(result)
    learned.show_next_step(result["lessons"])


@command("import", "memkb import AGENTS.md --section Rules", _show_import, learned.has_failed)
@paths_argument
@click.option(
    "--scope", default="", help="global, repo (the default), or a scope with its key: language:go."
)
@click.option(
    "--section",
    "sections",
    multiple=True,
    metavar="HEADING",
    help="Take what stands under each heading with these words, and nothing else.",
)
@learned.writing_options
def import_(kb: KnowledgeBase, paths: tuple[str, ...], **options: Any) -> ImportResult:
    """Propose lessons from notes: failure logs, write-ups, lesson artifacts or a memory store.

    With no PATH, it finds this project's. Of instructions such as AGENTS.md, it takes the pitfalls.
    """
    learned.check_writing_options()
    with progress("Reading") as step:
        return kb.import_notes(paths or None, progress=step, **options)


def _show_reference(result: AddReferenceResult) -> None:
    say(f"Added {count(result['files'], 'file')} to {near(result['path'])}.")
    warn_of_skipped(result["skipped"])


@command("add", "memkb reference add docs/cheatsheets --name ops", _show_reference)
@click.argument("folder", metavar="DIR", type=click.Path())
@click.option("--name", default="", help="Its name in the base; by default the folder's.")
def reference_add(kb: KnowledgeBase, folder: str, name: str) -> AddReferenceResult:
    """Copy the text files in DIR into the base and commit them, replacing an earlier copy."""
    return kb.add_reference(folder, name=name)


@click.group(
    "reference", commands=[reference_add], epilog=example("memkb reference add docs/cheatsheets")
)
def reference() -> None:
    """Cheat sheets and manuals, which `context` gives below lessons."""
