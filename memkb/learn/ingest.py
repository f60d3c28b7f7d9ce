"""Learn from transcripts: read each through the gate, and hand the result to the write path."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from memkb.learn import backfill
from memkb.learn.runs import Options, Report
from memkb.learn.unread import Shelf
from memkb.lesson import TOOL_FAILURES
from memkb.store.workspace import Workspace
from memkb.util.bulk import without_collections
from memkb.util.types import Json

Sequel = Callable[[list[tuple[Path, str]], Report], None]  # given each transcript and its project


@without_collections()
def ingest(
    space: Workspace, paths: Sequence[Path], options: Options, then: Sequel | None = None
) -> Json:
    """`then` runs after the rules, while exported sessions still lie in their scratch folder."""
    shelf = Shelf(space, paths, options)
    if not options.dry_run:
        backfill.catch_up(space)
    shelf.report.chunks[TOOL_FAILURES, "rules"] = 0
    with ExitStack() as cleanup:
        if files := list(shelf.unread(cleanup)):
            from memkb.learn import batch  # only now, as most runs find nothing new

            batch.learn_from(shelf, files)
        if then:
            then([each for each in shelf.projects.items() if each[1]], shelf.report)
    return shelf.report.json(options.explain)
