"""`memkb export`: write the approved lessons in another format."""

import click

from memkb.cli.common import command
from memkb.cli.output import say
from memkb.kb import KnowledgeBase
from memkb.results.recall import ExportResult
from memkb.util.text import count


def _show(result: ExportResult) -> None:
    # Skills have no text to print, even when there are none to write.
    if result["files"] or result["format"] == "skills":
        lessons = count(result["exported"], "lesson")
        say(f"Wrote {lessons} to {count(len(result['files']), 'file')}.")
    else:
        say(result["text"].removesuffix("\n"))


@command("export", "memkb export --format agents-md --out AGENTS.md", _show)
@click.option(
    "--format",
    "form",
    required=True,
    type=click.Choice(["failures-md", "agents-md", "skills", "json"], case_sensitive=False),
)
@click.option("--out", metavar="PATH", help="A file, or for skills a folder. By default, stdout.")
@click.option(
    "--budget",
    type=click.IntRange(0),
    default=1000,
    show_default=True,
    help="Most tokens for agents-md.",
)
def export(kb: KnowledgeBase, form: str, out: str | None, budget: int) -> ExportResult:
    """Write approved lessons as a failure log, a block for AGENTS.md, Agent Skills or JSON."""
    return kb.export(form, out=out, budget=budget)
