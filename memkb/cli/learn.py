"""Commands that bring knowledge in."""

import re
import sys
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

import click

from memkb import clients
from memkb.cli.common import Command, command, flag, near, paint, progress, say, stdin_text, warn
from memkb.kb import KnowledgeBase
from memkb.util.text import count, find_date, one_line
from memkb.util.types import Json

_LISTED = 30
_LEFT_LISTED = 6
_LOOSE = 0.30  # an update rate above which a question lets too much through


def writing_options(function: Command) -> Command:
    function = flag("--risky", "With --approve: also approve fixes that weaken safety.")(function)
    function = flag("--approve", "Approve what is learned, without review.")(function)
    return flag("--dry-run", "Read everything afresh and write nothing.")(function)


def program_options(function: Command) -> Command:
    function = click.option(
        "--model",
        default="",
        metavar="NAME",
        help="With --with: its model, in place of its default.",
    )(function)
    return click.option(
        "--with",
        "program",
        default="",
        metavar="PROGRAM",
        help=f"Ask a logged-in client ({', '.join(clients.headless())}), or a program that your config names.",
    )(function)


def model_options(function: Command) -> Command:
    function = flag("--yes", "With --with: do not ask, after showing the cost.")(function)
    function = program_options(function)
    function = flag("--estimate", "Show what the model would cost, and ask it nothing.")(function)
    return click.option(
        "--query", "queries", multiple=True, metavar="ID", help="Put only this query to the model."
    )(function)


def _checked(options: Json) -> Json:
    if options["dry_run"] and options["approve"]:
        raise click.UsageError("--dry-run writes nothing, so it cannot go with --approve.")
    if (
        options.get("queries")
        and options["tier"] != "llm"
        and not (options["estimate"] or options["program"])
    ):
        raise click.UsageError("--query chooses what a model is asked, so it needs --tier llm.")
    if options.get("model") and not options["program"]:
        raise click.UsageError("--model chooses the model of a program, so it needs --with.")
    return options


class Since(click.ParamType[datetime]):
    name = "when"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> datetime:
        if ago := re.fullmatch(r"(\d{1,4}) ?([hdw])[a-z]*", value.lower()):
            return datetime.now() - timedelta(
                hours=int(ago[1]) * {"h": 1, "d": 24, "w": 168}[ago[2]]
            )
        if day := find_date(value):
            return datetime.fromisoformat(day)
        self.fail(f"{value!r} is no clear date. Write 2026-08-22, or an age such as 7d.")
        return None


def show_new(result: Json) -> None:
    dry = click.get_current_context().params.get("dry_run")
    for status in ("approved", "proposed"):
        if lessons := [lesson for lesson in result["lessons"] if lesson["status"] == status]:
            say(
                f"{'Would propose' if dry else status.capitalize()} {count(len(lessons), 'lesson')}:",
                bold=True,
            )
        for lesson in lessons[:_LISTED]:
            risk = paint(f"  [risk: {lesson['risk']}]", fg="red") if lesson["risk"] else ""
            click.echo(f"  {paint(lesson['id'], fg='cyan')}  {paint(lesson['title'])}{risk}")
        if len(lessons) > _LISTED:
            say(f"  and {len(lessons) - _LISTED} more")
    if not result["lessons"]:
        say("No new lessons.")
    if result["derived_excluded"]:
        say(f"Left out {count(result['derived_excluded'], 'text')} that memkb itself wrote.")
    for skipped in result["skipped"]:
        warn(f"{near(skipped['source'])} was skipped: {skipped['reason']}.")


def _show_next(result: Json) -> None:
    from memkb.env.paths import personal_base

    if click.get_current_context().params.get("dry_run"):
        return
    personal = [lesson for lesson in result["lessons"] if lesson["base"] == personal_base()]
    if personal:
        projects = sorted({lesson["project"] for lesson in personal} - {""})
        say(
            f"{len(personal)} went to your personal base"
            + (f", for {one_line(', '.join(projects), 100)}." if projects else ".")
        )
    if any(lesson["status"] == "proposed" for lesson in result["lessons"]):
        say(
            f"Next: `memkb review{' --all-projects' * (len({each['project'] for each in personal}) > 1)}`, "
            "or `memkb show ID` and `memkb approve ID`."
        )


def _estimate_text(cost: Json) -> str:
    return (
        f"{count(cost['requests'], 'request')} to {cost['model']}: at most {cost['most_tokens_in']:,} "
        f"tokens in and {cost['most_tokens_out']:,} out. A run stops at {cost['cap']:,}."
    )


def agreed_run(run: Callable[..., Json], yes: bool, **options: Any) -> Json:
    """With a program, which spends the user's own allowance: the cost first, and at a terminal a question."""
    if options["program"] and not options["estimate"]:
        cost = run(**options | {"estimate": True})["cost"]
        click.echo(paint(_estimate_text(cost)), err=True)
        if cost["requests"] and not yes and sys.stdin.isatty():
            click.confirm("Go ahead?", abort=True, err=True)
    return run(**options)


def show_model_run(result: Json) -> None:
    cost = result["cost"]
    if "cap" in cost:
        say(_estimate_text(cost))
        return
    say(f"{count(cost['requests'], 'request')} to {cost['model']}, {cost['tokens']:,} tokens.")
    for each in result["unjudged_reasons"]:
        warn(
            f"{near(each['source'])}: {count(each['chunks'], 'chunk')} unjudged for {each['query']}: {each['reason']}."
        )
    if result["unjudged"]:
        say(f"{count(result['unjudged'], 'chunk')} unjudged. The next run tries again.")


def _show_ingest(result: Json) -> None:
    if "jobs" in result:
        say(
            f"Uploaded {count(len(result['jobs']), 'transcript')} to the server, which proposes their lessons."
        )
        for skipped in result["skipped"]:
            warn(f"{near(skipped['source'])} was skipped: {skipped['reason']}.")
        return
    if "cap" in result.get("cost", ()):
        show_model_run(result)
        return
    from memkb.gate import REASONS

    reasons = REASONS | {
        "rejected_before": "a reviewer has turned this lesson down",
        "ungrounded": "the model quoted what the transcript does not hold",
    }
    for each in result.get("decisions", ()):
        verdict = (
            f"lesson {each['lesson']}"
            if each["decision"] == "lesson"
            else f"no, {each['decision']}: {reasons.get(each['decision'], '')}"
        )
        if each.get("rule", each["decision"]) != each["decision"]:
            verdict += f" (rule: {each['rule']})"
        say(
            f"{near(each['source'])}:{each['lines'][0]}  $ {one_line(each['command'], 100)}",
            bold=True,
        )
        say(f"    {one_line(each['error'], 120) or '(no error text)'}", dim=True)
        say(f"    {verdict}", fg="green" if each["decision"] == "lesson" else None)
    files = result["files"]
    say(
        f"Read {count(files['read'], 'file')}"
        + (
            f"; {files['unchanged']} unchanged (--fresh reads them again)."
            if files["unchanged"]
            else "."
        )
    )
    if not (files["read"] or files["unchanged"] or result["skipped"]):
        say(
            "Nothing was found to read. Name a file or folder, or try `memkb ingest --all-projects`."
        )
        return
    show_new(result)
    if result["revised"]:
        say(f"Revised {count(len(result['revised']), 'lesson')}: {', '.join(result['revised'])}")
    if result["evidence"]:
        say(f"Saw a known failure again {count(result['evidence'], 'time')}.")
    if result["rejected"]:
        say(f"Rejected {count(sum(result['rejected'].values()), 'failure')}:", bold=True)
    for reason, number in result["rejected"].items():
        say(f"  {number:>4} {reason:<11} {reasons.get(reason, '')}".rstrip())
    for query in (query for query in result["queries"] if query["chunks"]):
        say(
            f"Update rate of {query['id']}{' by the model' * (query['tier'] == 'llm')}: "
            f"{query['update_rate']:.2f} ({query['updates']} of {count(query['chunks'], 'chunk')})"
        )
        if query["tier"] == "llm" and query["update_rate"] > _LOOSE:
            warn(
                f"{query['id']} is too loose: over {_LOOSE:.0%} of chunks changed its memory. Narrow its question."
            )
    if "cost" in result:
        show_model_run(result)
    _show_next(result)


def _read_nothing(result: Json) -> bool:
    return bool(result.get("unjudged") or (result["skipped"] and not any(result["files"].values())))


@command("ingest", "memkb ingest --since 7d --explain", _show_ingest, _read_nothing)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path())
@writing_options
@flag("--explain", "Show each failure, the decision and the reason.")
@flag("--all-projects", "With no PATH: read every project's transcripts.")
@click.option(
    "--since", type=Since(), help="Only files changed since a date, or within 12h, 7d or 2w."
)
@flag("--fresh", "Read files again that were read before.")
@click.option(
    "--tier",
    type=click.Choice(["rules", "llm"], case_sensitive=False),
    default="rules",
    show_default=True,
    help="llm: after the rules, put every standing query to your model.",
)
@model_options
def ingest(kb: KnowledgeBase, paths: tuple[str, ...], **options: Any) -> Json:
    """Propose lessons from transcripts: files, folders, or this project's in each client's usual place."""
    with progress("Reading") as step:
        return agreed_run(kb.ingest, paths=paths, progress=step, **_checked(options))


@command("capture", "make 2>&1 | memkb capture --cmd make --exit 2 --output -", lambda result: None)
@click.option("--cmd", required=True, help="The command line.")
@click.option("--exit", "status", type=int, required=True, help="Its exit status.")
@click.option("--output", default="", help="What it printed; - reads stdin.")
def capture(kb: KnowledgeBase, cmd: str, status: int, output: str) -> Json:
    """Record a command that ran, failed or not, for `memkb resolve`."""
    if status and not output:
        warn("Without --output, a failure has no error text and cannot become a lesson.")
    return kb.capture(cmd, status, stdin_text() if output == "-" else output)


def _show_resolve(result: Json) -> None:
    if any(result["files"].values()):
        _show_ingest(result)
    else:
        say("Nothing has been recorded here. Use `memkb run -- COMMAND` or `memkb capture`.")


@command("resolve", "memkb resolve --explain", _show_resolve)
@writing_options
@flag("--explain", "Show each failure, the decision and the reason.")
def resolve(kb: KnowledgeBase, **options: Any) -> Json:
    """Propose lessons from the commands that `run` and `capture` recorded in this project."""
    return kb.resolve(**_checked(options))


def entries_text(number: int) -> str:
    return f"{number} {'entry' if number == 1 else 'entries'}"


def _show_source(source: Json) -> None:
    headings = [one_line(each["heading"], 40) or "all of it" for each in source["left"]]
    more = f" and {len(headings) - _LEFT_LISTED} more" if len(headings) > _LEFT_LISTED else ""
    left = f"; left {', '.join(headings[:_LEFT_LISTED])}{more}" if headings else ""
    say(f"  {near(source['source'])}: {entries_text(source['entries'])}{left}")


def _show_import(result: Json) -> None:
    is_named = click.get_current_context().params["paths"]
    if not (is_named or result["sources"] or result["skipped"]):
        say("This project has no notes in the usual places. Name a file: `memkb import PATH`.")
        return
    say(f"Found {entries_text(result['entries'])} in {count(result['files']['read'], 'file')}.")
    listed = [each for each in result["sources"] if each["left"] or not is_named]
    for source in listed[:_LISTED]:
        _show_source(source)
    if len(listed) > _LISTED:
        say(f"  and {len(listed) - _LISTED} more, which --json lists")
    if any(each["heading"] for source in listed for each in source["left"]):
        say("To take a section that was left: `memkb import FILE --section HEADING`.")
    show_new(result)
    _show_next(result)


@command("import", "memkb import AGENTS.md --section Rules", _show_import, _read_nothing)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path())
@click.option(
    "--scope", default="", help="global, repo (the default), or a scope with its key: language:go."
)
@click.option(
    "--section",
    "sections",
    multiple=True,
    metavar="HEADING",
    help="Take what stands under each heading with these words, and nothing else.",
)
@writing_options
def import_(kb: KnowledgeBase, paths: tuple[str, ...], **options: Any) -> Json:
    """Propose lessons from notes: failure logs, write-ups, lesson artifacts or a memory store.

    With no PATH, it finds this project's. Of instructions such as AGENTS.md, it takes the pitfalls.
    """
    with progress("Reading") as step:
        return kb.import_notes(paths or None, progress=step, **_checked(options))


@click.group("reference", epilog="\b\nExample:\n  memkb reference add docs/cheatsheets")
def reference() -> None:
    """Cheat sheets and manuals, which `context` gives below lessons."""


def _show_reference(result: Json) -> None:
    say(f"Added {count(result['files'], 'file')} to {near(result['path'])}.")
    for skipped in result["skipped"]:
        warn(f"{near(skipped['source'])} was skipped: {skipped['reason']}.")


@command("add", "memkb reference add docs/cheatsheets --name ops", _show_reference)
@click.argument("folder", metavar="DIR", type=click.Path())
@click.option("--name", default="", help="Its name in the base; by default the folder's.")
def reference_add(kb: KnowledgeBase, folder: str, name: str) -> Json:
    """Copy the text files in DIR into the base and commit them, replacing an earlier copy."""
    return kb.add_reference(folder, name=name)


reference.add_command(reference_add)
