"""Commands that set memkb up."""

import click

from memkb.cli.common import command, near, say, warn
from memkb.kb import KnowledgeBase
from memkb.model import Json


def _show_init(result: Json) -> None:
    created, where = result["created"], near(result["path"])
    if not any(path.endswith("memkb.toml") for path in created):
        say(f"{where} is already a knowledge base.")
    else:
        say(f"Made a knowledge base in {where}" + (f" for {result['project']}." if result["project"] else "."))
        say("Keep formatters off its evidence/ folder, for example in .prettierignore.")
    for path in (path for path in created if path.startswith(".github/")):
        say(f"Wrote {path}. Set the repository variable MEMKB_SOURCE to where pip gets memkb from.")
    if any(path.endswith("pages.yml") for path in created):
        warn("GitHub Pages may be public even if the repository is private, and lessons quote your commands and errors. Check Settings > Pages before you push.")
    say("Next: `memkb ingest` learns from this project's transcripts.")


@command("init", "memkb init --review pr --workflow check", _show_init)
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--review", type=click.Choice(["local", "pr"]), default="local", show_default=True, help="How lessons are approved.")
@click.option("--workflow", "workflows", multiple=True, type=click.Choice(["check", "pages"]), help="Also write this GitHub workflow.")
def init(kb: KnowledgeBase, folder: str | None, review: str, workflows: tuple[str, ...]) -> Json:
    """Make a knowledge base in DIR, or in kb/ of this repository, and commit it."""
    return kb.init(folder, review=review, workflows=workflows)
