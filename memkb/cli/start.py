"""`memkb start`: the first five minutes."""

import sys

import click

from memkb.cli.common import command, flag, near, paint, progress, say, space_of, warn
from memkb.cli.learn import entries_text
from memkb.cli.proposal import REPLAYED, describe
from memkb.cli.setup import show_changes
from memkb.env import config, paths
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase
from memkb.review import decide, lookup, replay
from memkb.review.cost import in_words
from memkb.store.workspace import Workspace
from memkb.util.text import count
from memkb.util.types import Json

_NOTES_NAMED = 3


def _show_lessons(heading: str, lessons: list[Json], columns: tuple[str, ...]) -> None:
    if lessons:
        say(f"\n{heading}", bold=True)
        say("  " + " ".join(columns))
    for each in lessons:
        figures = " ".join(
            f"{'–' if each[key] is None else each[key]:>{len(key)}}" for key in columns
        )
        place = f" ({'/'.join(each['key'].split('/')[-2:]) or 'any project'})"
        risk = f"  [risk: {each['risk']}]" if each["risk"] else ""
        click.echo(
            f"  {figures}  {paint(each['title'])} {paint(place, dim=True)}{paint(risk, fg='red')}"
        )
        if each["cost"]:
            say(f"  {' ' * len(figures)}  cost {in_words(each['cost'])}", dim=True)


def _show_top(result: Json) -> None:
    say(
        f"Read {count(result['files'], 'transcript')}; {count(result['proposed'], 'lesson')} proposed."
    )
    heading = "Your approved lessons, and what they have done since:"
    _show_lessons(heading, result["at_work"], ("seen", "stopped", "repaired"))
    heading = "The most repeated failures, and what a guard would have done:"
    _show_lessons(heading, result["lessons"], ("seen", "stopped", "blocked"))


def _is_safe(lesson: Json) -> bool:
    return not (lesson["risk"] or lesson["by_model"])


def _doubt(lesson: Json) -> str:
    """Why Enter does not approve it."""
    if lesson["seen"] < 2:
        return "It was seen only once."
    if lesson["blocked"]:
        return "Its guard would have blocked good calls."
    return "" if _is_safe(lesson) else "It has a risk, or a model wrote it."


def _one_by_one(home: Workspace, lessons: list[Json]) -> list[str]:
    """Each approval counts at once, and what is not approved stays proposed."""
    past, approved = replay.Past(latest=REPLAYED), []
    waiting = {entry.lesson.id: entry for entry in lookup.entries(home, "proposed")}
    for number, lesson in enumerate(lessons, 1):
        say(f"\n{number}/{len(lessons)}  {lesson['id']}", dim=True)
        describe(entry := waiting[lesson["id"]], past)
        answer = click.prompt(
            f"{_doubt(lesson)} Approve it? [y]es, [n]ot now, or [q]uit asking".strip(),
            default="n" if _doubt(lesson) else "y",
            value_proc=_letter,
        )
        if answer == "q":
            break
        if answer == "y":
            decide.approve(entry.base, [lesson["id"]])
            approved.append(lesson["id"])
    return approved


def _letter(answer: str) -> str:
    if answer.lower() not in ("y", "yes", "n", "no", "q", "quit"):
        raise click.BadParameter("Answer y, n or q.")
    return answer[0].lower()


def _offer_repair(may_ask: bool) -> None:
    """--yes does not answer this question, as memkb would then change commands unasked."""
    if config.user_guard() or click.get_current_context().meta["json"]:
        return
    say(
        "\nmemkb denies a repeat once. Where you have seen its fix work, it can repair the call instead."
    )
    if may_ask and click.confirm("Repair such calls? Your agent's permission checks still apply."):
        config.choose_guard("fix")
        say(f'Wrote guard = "fix" to {paths.user_config()}.')
    else:
        say(f'To turn that on, write guard = "fix" at the top of {paths.user_config()}.')


def _show_notes(sources: list[Json]) -> None:
    names = [near(each["source"]) for each in sources[:_NOTES_NAMED]]
    more = f" and {len(sources) - len(names)} more" if len(sources) > len(names) else ""
    entries = entries_text(sum(each["entries"] for each in sources))
    say(
        f"\nThis project's notes hold {entries}: {', '.join(names)}{more}. `memkb import` proposes them."
    )


def _show_start(result: Json) -> None:
    if (cost := result["backlog"]) and cost["with"]:
        say(f"Later: `memkb teach --with {cost['with']}` in that project.")
    elif cost:
        say("Once memkb is installed in it, ask it to use the memkb-learn skill in that project.")
    if result["approved"]:
        say(f"Approved {count(len(result['approved']), 'lesson')}.")
    if result["changes"]:
        show_changes(result)
    if result["notes"]:
        _show_notes(result["notes"])
    if left := result["proposed"] - len(result["approved"]):
        say(f"\n{count(left, 'proposal')} still to review: `memkb review --all-projects`.")
    say(
        "\nNext: `memkb install` adds the hooks."
        if not result["changes"]
        else "\nYour agents now learn as they work. `memkb review` shows what they propose."
    )


def _offer_teaching(home: Workspace, here: str, may_ask: bool) -> Json:
    """--yes does not answer this question, as no token is spent unasked."""
    from memkb.cli.teach import cost_text, show_taught
    from memkb.learn import firstrun
    from memkb.llm import programs, teacher

    if not (page := firstrun.costliest_backlog(home, here)):
        return {"backlog": None}
    cost, program = teacher.estimate(page), next(iter(programs.installed()), "")
    if not click.get_current_context().meta["json"]:
        say(f"\nYour own agent can write lessons for {cost_text(cost)}.")
    if not (
        program and may_ask and click.confirm(f"Send their redacted calls and errors to {program}?")
    ):
        return {"backlog": cost | {"with": program}}
    try:
        kb = KnowledgeBase(home.named, project=page["project"])
        show_taught(kb.teach_with(program, lambda cost: True))
    except MemkbError as error:
        warn(str(error))
    return {"backlog": None}


@command("start", "memkb start", _show_start)
@flag("--yes", "Approve and install without asking.")
def start(kb: KnowledgeBase, yes: bool) -> Json:
    """Learn from all your agents' past sessions, then offer each lesson, and to add hooks.

    It also offers to repair repeats, and to have your agent teach; --yes agrees to neither.
    Lessons go to your personal base. None of your repositories is touched.
    """
    from memkb import install
    from memkb.learn import firstrun

    context = click.get_current_context()
    quiet, home = context.meta["json"], firstrun.workspace(space_of(kb))
    with progress("Reading") as step:
        result: Json = firstrun.survey(home, step) | {"approved": [], "changes": []}

    def agreed(question: str) -> bool:
        return yes or (not quiet and sys.stdin.isatty() and click.confirm(question, default=True))

    if not quiet:
        _show_top(result)
    may_ask = not (yes or quiet) and sys.stdin.isatty()
    if may_ask:
        result["approved"] = _one_by_one(home, result["lessons"])
    elif yes and (safe := [each["id"] for each in result["lessons"] if _is_safe(each)]):
        approved = KnowledgeBase(home.named).approve(safe)["lessons"]
        result["approved"] = [each["id"] for each in approved]
    if (clients := install.detect()) and agreed(
        f"Add memkb's hooks, MCP server and skills to {', '.join(clients)}?"
    ):
        result["changes"] = install.install(clients, None, dry_run=False)["changes"]
    if result["changes"] or result["at_work"]:
        _offer_repair(may_ask)
    return result | _offer_teaching(home, space_of(kb).project, may_ask)
