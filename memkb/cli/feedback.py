"""`memkb feedback`: say whether recall helped."""

import click

from memkb.cli.common import command
from memkb.cli.output import say
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase
from memkb.lesson.trust import FEEDBACK
from memkb.results.review import FeedbackResult


def _starts_with_id(verdict: str, said: tuple[str, ...]) -> bool:
    if not said:
        return False
    # Only a miss can do without a lesson, and no id has a space.
    return verdict != "missed" or len(said[0].split()) <= 1


def _show(result: FeedbackResult) -> None:
    if result.get("note"):
        say("Recorded. `memkb stats` shows the note.")
    else:
        say("Recorded.")


@command("feedback", 'memkb feedback missed "nothing warned that make seed needs a schema"', _show)
@click.argument("verdict", type=click.Choice(FEEDBACK, case_sensitive=False))
@click.argument("said", metavar="[ID] [NOTE]", nargs=-1)
@click.option("--note", default="", help="What was missed, or wrong, in your own words.")
def feedback(kb: KnowledgeBase, verdict: str, said: tuple[str, ...], note: str) -> FeedbackResult:
    """Say that a recalled lesson helped or was off the point, or that one should have come.

    After `missed`, a text of several words, in quotes, is a note and no id.
    """
    words = [*said, note]
    lesson_id = ""
    if _starts_with_id(verdict, said):
        lesson_id = words.pop(0)
    try:
        return kb.feedback(verdict, lesson_id, note=" ".join(words).strip())
    except MemkbError as error:
        if verdict == "missed":
            raise MemkbError(f"{error} For a note with no lesson, use --note.") from None
        raise
