"""Learn from transcripts: read each through the gate, and hand the result to the write path."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from memkb.learn import backfill
from memkb.learn.runs import Options, Report
from memkb.learn.unread import Shelf
from memkb.lesson import TOOL_FAILURES
from memkb.store.workspace import Workspace
from memkb.util.bulk import without_collections

if TYPE_CHECKING:
    from memkb.results.learning import IngestResult

Sequel = Callable[[list[tuple[Path, str]], Report], None]  # given each transcript and its project


@without_collections()
def ingest(
    space: Workspace, paths: Sequence[Path], options: Options, then: Sequel | None = None
) -> "IngestResult":
    """Learn what is new in some transcripts, or with none in those that the clients keep.

    `then` runs after the rules, while exported sessions still lie in their scratch folder.
    """
    shelf = Shelf(space, paths, options)
    if not options.dry_run:
        backfill.catch_up(space)
    # The result names this query even if there is nothing to read.
    shelf.report.chunks[TOOL_FAILURES, "rules"] = 0
    with ExitStack() as cleanup:
        if files := list(shelf.unread(cleanup)):
            # Most runs find nothing new, and so never load the readers and the rules.
            from memkb.learn import batch

            batch.learn_from(shelf, files)
        if then:
            wanted = [(path, project) for path, project in shelf.projects.items() if project]
            then(wanted, shelf.report)
    return shelf.report.json(options.explain)
