"""Commands that look after a base."""

import click

from memkb.cli.common import command, near, progress, say, warn
from memkb.kb import KnowledgeBase
from memkb.model import Json
from memkb.text import count


def _show_rebuilt(result: Json) -> None:
    for base in result["bases"]:
        say(f"Indexed {count(base['lessons'], 'lesson')} in {near(base['path'])}{', with vectors' * base['semantic']}.")
        for warning in base["warnings"]:
            warn(f"{near(warning['source'])}:{warning['line']} was passed over: {warning['reason']}.")
    if not result["bases"]:
        say("There is no knowledge base to index yet.")


@command("rebuild", "memkb rebuild", _show_rebuilt)
def rebuild(kb: KnowledgeBase) -> Json:
    """Throw the indexes away and make them again from the files."""
    with progress("Embedding") as step:
        return kb.rebuild(progress=step)


def _show_semantic(result: Json) -> None:
    say(f"Semantic recall is on. To turn it off, delete {result['model']}.")
    _show_rebuilt(result)


@command("semantic", "memkb semantic", _show_semantic)
def semantic(kb: KnowledgeBase) -> Json:
    """Download the embedding model (90 MB) and embed the lessons. Needs the `semantic` extra."""
    from memkb.index import vectors

    folder = vectors.download()
    with progress("Embedding") as step:
        return {"model": folder} | kb.rebuild(progress=step)


def _show_export(result: Json) -> None:
    if result["files"] or result["format"] == "skills":
        say(f"Wrote {count(result['lessons'], 'lesson')} to {count(len(result['files']), 'file')}.")
    else:
        say(result["text"].removesuffix("\n"))


@command("export", "memkb export --format agents-md --out AGENTS.md", _show_export)
@click.option("--format", "form", required=True, type=click.Choice(["failures-md", "agents-md", "skills", "json"]))
@click.option("--out", metavar="PATH", help="A file, or for skills a folder. By default, stdout.")
@click.option("--budget", type=click.IntRange(0), default=1000, show_default=True, help="Most tokens for agents-md.")
def export(kb: KnowledgeBase, form: str, out: str | None, budget: int) -> Json:
    """Write approved lessons as a failure log, a block for AGENTS.md, Agent Skills or JSON."""
    return kb.export(form, out=out, budget=budget)
