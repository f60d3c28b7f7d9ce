"""`memkb init`: make a knowledge base."""

import click

from memkb.cli.common import command, given
from memkb.cli.output import near, say, warn
from memkb.kb import KnowledgeBase
from memkb.results.setup import InitResult


def _show_base(result: InitResult) -> None:
    where = near(result["path"])
    is_new = any(path.endswith("memkb.toml") for path in result["created"])
    if not is_new:
        say(f'{where} is already a knowledge base. It has review = "{result["review"]}".')
        if given("review") not in (None, result["review"]):
            say("The change is committed, and counts once the remote's default branch has it.")
        return
    if result["project"]:
        where += f" for {result['project']}"
    say(f"Made a knowledge base in {where}.")
    # Evidence is named after its content, so a reformatted file fails the check.
    say("Keep formatters off its evidence/ folder, for example in .prettierignore.")


def _show_workflow(path: str, source: str) -> None:
    say(f"Wrote {path}. It installs memkb from {source or 'the repository variable MEMKB_SOURCE'}.")
    if not source:
        warn("Set that variable. Requests from forks get none: for them, fill in SOURCE there.")


def _show(result: InitResult) -> None:
    _show_base(result)
    workflows = [path for path in result["created"] if path.startswith(".github/")]
    for path in workflows:
        _show_workflow(path, result["source"])
    if any(path.endswith("pages.yml") for path in workflows):
        warn(
            "GitHub Pages may be public even if the repository is private, and lessons "
            "quote your commands and errors. Check Settings > Pages before you push."
        )
    say("Next: `memkb ingest` learns from this project's transcripts.")


@command("init", "memkb init --review pr --workflow check", _show)
@click.argument("folder", metavar="[DIR]", required=False)
@click.option(
    "--review",
    type=click.Choice(["local", "pr"], case_sensitive=False),
    help="How lessons are approved, also in a base that exists.  [default: local]",
)
@click.option(
    "--workflow",
    "workflows",
    multiple=True,
    type=click.Choice(["check", "pages"], case_sensitive=False),
    help="Also write this GitHub workflow.",
)
@click.option(
    "--source",
    default="",
    metavar="URL",
    help="Where a workflow's pip gets memkb from. By default, the URL that this one came from.",
)
def init(
    kb: KnowledgeBase,
    folder: str | None,
    review: str | None,
    workflows: tuple[str, ...],
    source: str,
) -> InitResult:
    """Make a knowledge base in DIR, or in kb/ of this repository, and commit it."""
    return kb.init(folder, review=review or "", workflows=workflows, source=source)
