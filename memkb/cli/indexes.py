"""`memkb rebuild` and `memkb semantic`: make the indexes."""

from memkb.cli.common import command
from memkb.cli.output import near, progress, say, warn_of_unread
from memkb.kb import KnowledgeBase
from memkb.results.recall import RebuildResult
from memkb.util.text import count


class _SemanticResult(RebuildResult):
    model: str  # its folder


def _show_rebuilt(result: RebuildResult) -> None:
    for base in result["bases"]:
        indexed = f"Indexed {count(base['lessons'], 'lesson')} in {near(base['path'])}"
        if base["semantic"]:
            indexed += ", with vectors"
        say(f"{indexed}.")
        warn_of_unread(base["warnings"])
    if not result["bases"]:
        say("There is no knowledge base to index yet.")


@command("rebuild", "memkb rebuild", _show_rebuilt)
def rebuild(kb: KnowledgeBase) -> RebuildResult:
    """Throw the indexes away and make them again from the files."""
    with progress("Embedding") as step:
        return kb.rebuild(progress=step)


def _show_semantic(result: _SemanticResult) -> None:
    say(f"Semantic recall is on. To turn it off, delete {result['model']}.")
    _show_rebuilt(result)


@command("semantic", "memkb semantic", _show_semantic)
def semantic(kb: KnowledgeBase) -> _SemanticResult:
    """Download the embedding model (90 MB) and embed the lessons. Needs the `semantic` extra."""
    from memkb.index import vectors

    folder = vectors.download()
    with progress("Embedding") as step:
        return {"model": folder, **kb.rebuild(progress=step)}
