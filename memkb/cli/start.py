"""`memkb start`: the first five minutes."""

import sys

import click

from memkb import install
from memkb.cli.common import command, flag, space_of, wants_json
from memkb.cli.install import show_installed
from memkb.cli.notes import entries_text
from memkb.cli.output import UNKNOWN, first_few, near, paint, progress, risk_label, say, warn
from memkb.cli.proposal import REPLAYED, describe
from memkb.cli.teach import cost_text, show_taught_with
from memkb.env import config, paths
from memkb.errors import MemkbError
from memkb.install.plan import FileChange
from memkb.kb import KnowledgeBase
from memkb.learn import firstrun
from memkb.learn.firstrun import LessonAtWork, Proposal, Survey
from memkb.llm import programs, teacher
from memkb.results.learning import NotesSource
from memkb.results.models import TeachingEstimate
from memkb.review import decide, lookup, replay
from memkb.review.cost import in_words
from memkb.store.workspace import Workspace
from memkb.util.text import count

_NOTES_NAMED = 3


class _Started(Survey):
    """What `start` has found, and what the user has had it do."""

    approved: list[str]
    changes: list[FileChange]
    backlog: TeachingEstimate | None  # what is left for the user to have taught


def _show_lesson(lesson: Proposal | LessonAtWork, columns: tuple[str, ...]) -> None:
    cells = []
    for column in columns:
        figure = lesson.get(column)
        cells.append(str(UNKNOWN if figure is None else figure).rjust(len(column)))
    figures = " ".join(cells)
    # The owner and the name tell projects apart, and the host would only take room.
    project = "/".join(lesson["key"].split("/")[-2:]) or "any project"
    place = paint(f" ({project})", dim=True)
    click.echo(f"  {figures}  {paint(lesson['title'])} {place}{risk_label(lesson['risk'])}")
    if lesson["cost"]:
        say(f"  {' ' * len(figures)}  cost {in_words(lesson['cost'])}", dim=True)


def _show_table(
    heading: str, lessons: list[Proposal] | list[LessonAtWork], columns: tuple[str, ...]
) -> None:
    if lessons:
        say(f"\n{heading}", bold=True)
        say("  " + " ".join(columns))
    for lesson in lessons:
        _show_lesson(lesson, columns)


def _show_survey(survey: Survey) -> None:
    files = count(survey["files"], "transcript")
    say(f"Read {files}; {count(survey['proposed'], 'lesson')} proposed.")
    _show_table(
        "Your approved lessons, and what they have done since:",
        survey["at_work"],
        ("seen", "stopped", "repaired"),
    )
    _show_table(
        "The most repeated failures, and what a guard would have done:",
        survey["lessons"],
        ("seen", "stopped", "blocked"),
    )


def _is_safe(lesson: Proposal) -> bool:
    return not (lesson["risk"] or lesson["by_model"])


def _doubt(lesson: Proposal) -> str:
    """Why Enter does not approve a lesson, or nothing if it does."""
    if lesson["seen"] < 2:
        return "It was seen only once."
    if lesson["blocked"]:
        return "Its guard would have blocked good calls."
    if not _is_safe(lesson):
        return "It has a risk, or a model wrote it."
    return ""


def _letter(answer: str) -> str:
    if answer.lower() not in ("y", "yes", "n", "no", "q", "quit"):
        raise click.BadParameter("Answer y, n or q.")
    return answer[0].lower()


def _ask_about(lesson: Proposal) -> str:
    question = "Approve it? [y]es, [n]ot now, or [q]uit asking"
    default = "y"
    if doubt := _doubt(lesson):
        question = f"{doubt} {question}"
        default = "n"
    return str(click.prompt(question, default=default, value_proc=_letter))


def _approve_one_by_one(home: Workspace, lessons: list[Proposal]) -> list[str]:
    """The ids that the user approves. Each counts at once, and the rest stay proposed."""
    past = replay.Past(latest=REPLAYED)
    waiting = {entry.lesson.id: entry for entry in lookup.entries(home, "proposed")}
    approved = []
    for number, lesson in enumerate(lessons, 1):
        entry = waiting[lesson["id"]]
        say(f"\n{number}/{len(lessons)}  {lesson['id']}", dim=True)
        describe(entry, past)
        answer = _ask_about(lesson)
        if answer == "q":
            break
        if answer == "y":
            decide.approve(entry.base, [lesson["id"]])
            approved.append(lesson["id"])
    return approved


def _approve_the_safe(home: Workspace, lessons: list[Proposal]) -> list[str]:
    safe = [lesson["id"] for lesson in lessons if _is_safe(lesson)]
    # With no proposal, the personal base may not exist yet.
    if not safe:
        return []
    return [lesson["id"] for lesson in KnowledgeBase(home.named).approve(safe)["lessons"]]


def _offer_hooks(yes: bool, may_ask: bool) -> list[FileChange]:
    """The changes that were made to the settings of the user's agents."""
    names = install.detect()
    if not names:
        return []
    question = f"Add memkb's hooks, MCP server and skills to {', '.join(names)}?"
    if yes or (may_ask and click.confirm(question, default=True)):
        return install.install(names, None, dry_run=False)["changes"]
    return []


def _offer_repair(may_ask: bool) -> None:
    if config.user_guard() or wants_json():
        return
    say(
        "\nmemkb denies a repeat once. "
        "Where you have seen its fix work, it can repair the call instead."
    )
    # --yes does not answer this question, as memkb would then change commands unasked.
    if may_ask and click.confirm("Repair such calls? Your agent's permission checks still apply."):
        config.choose_guard("fix")
        say(f'Wrote guard = "fix" to {paths.user_config()}.')
    else:
        say(f'To turn that on, write guard = "fix" at the top of {paths.user_config()}.')


def _offer_teaching(home: Workspace, here: str, may_ask: bool) -> TeachingEstimate | None:
    """The cost of teaching from the backlog, if there is one and that is left for later."""
    page = firstrun.costliest_backlog(home, here)
    if not page:
        return None
    cost = teacher.estimate(page)
    program = next(iter(programs.installed()), "")
    if not wants_json():
        say(f"\nYour own agent can write lessons for {cost_text(cost)}.")
    # Nor does --yes answer this one, as no token is spent unasked.
    question = f"Send their redacted calls and errors to {program}?"
    if not (program and may_ask and click.confirm(question)):
        return {**cost, "with": program}
    try:
        kb = KnowledgeBase(home.named, project=page["project"])
        show_taught_with(kb.teach_with(program, lambda cost: True))
    except MemkbError as error:
        warn(str(error))
    return None


def _show_notes(sources: list[NotesSource]) -> None:
    names = first_few([near(source["source"]) for source in sources], _NOTES_NAMED)
    entries = entries_text(sum(source["entries"] for source in sources))
    say(f"\nThis project's notes hold {entries}: {names}. `memkb import` proposes them.")


def _show_how_to_teach(program: str) -> None:
    if program:
        say(f"Later: `memkb teach --with {program}` in that project.")
    else:
        say("Once memkb is installed in it, ask it to use the memkb-learn skill in that project.")


def _show_ending(result: _Started) -> None:
    if result["backlog"]:
        _show_how_to_teach(result["backlog"]["with"])
    if result["approved"]:
        say(f"Approved {count(len(result['approved']), 'lesson')}.")
    if result["changes"]:
        show_installed(result["changes"])
    if result["notes"]:
        _show_notes(result["notes"])
    if left := result["proposed"] - len(result["approved"]):
        say(f"\n{count(left, 'proposal')} still to review: `memkb review --all-projects`.")
    if result["changes"] or any(install.is_installed(name, None) for name in install.detect()):
        say("\nYour agents now learn as they work. `memkb review` shows what they propose.")
    else:
        say("\nNext: `memkb install` adds the hooks.")


@command("start", "memkb start", _show_ending)
@flag("--yes", "Approve and install without asking.")
def start(kb: KnowledgeBase, yes: bool) -> _Started:
    """Learn from all your agents' past sessions, then offer each lesson, and to add hooks.

    It also offers to repair repeats, and to have your agent teach; --yes agrees to neither.
    Lessons go to your personal base. None of your repositories is touched.
    """
    home = firstrun.workspace(space_of(kb))
    with progress("Reading") as step:
        survey = firstrun.survey(home, step)
    if not wants_json():
        _show_survey(survey)

    # Questions go to stdout, which --json keeps for the result.
    may_ask = sys.stdin.isatty() and not (yes or wants_json())
    approved = []
    if may_ask:
        approved = _approve_one_by_one(home, survey["lessons"])
    elif yes:
        approved = _approve_the_safe(home, survey["lessons"])
    changes = _offer_hooks(yes, may_ask)
    if changes or survey["at_work"]:
        _offer_repair(may_ask)
    backlog = _offer_teaching(home, kb.project, may_ask)
    return {**survey, "approved": approved, "changes": changes, "backlog": backlog}
