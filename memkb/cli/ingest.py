"""`memkb ingest` and `memkb resolve`: learn from transcripts, and from recorded commands."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import click

from memkb.cli import learned, spending
from memkb.cli.common import command, flag, given, paths_argument
from memkb.cli.learned import ENOUGH_CHUNKS
from memkb.cli.output import near, progress, say, warn, warn_of_skipped
from memkb.kb import KnowledgeBase
from memkb.util.dates import find_date
from memkb.util.text import count, one_line

if TYPE_CHECKING:
    from memkb.results.learning import ExplainedFailure, FileCounts, IngestResult, QueryRate

_HIGH_RATE = 0.30  # of chunks that give a lesson or evidence
_COMMAND_CHARS = 100
_ERROR_CHARS = 120
_AGE = r"(?P<number>\d{1,4}) ?(?P<unit>[hdw])[a-z]*"
_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}

_explain_option = flag("--explain", "Show each failure, the decision and the reason.")


class _Since(click.ParamType[datetime]):
    """A date, or an age such as 7d."""

    name = "when"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> datetime:
        if age := re.fullmatch(_AGE, value.lower()):
            return datetime.now() - int(age["number"]) * _UNITS[age["unit"]]
        day = find_date(value)
        if not day:
            self.fail(f"{value!r} is no clear date. Write 2026-08-22, or an age such as 7d.")
        return datetime.fromisoformat(day)


def _in_words(reason: str) -> str:
    # An ingest that finds nothing new never loads the gate.
    from memkb.gate import REASONS

    # This one is given after the gate, which words all the others.
    if reason == "rejected_before":
        return "a reviewer has turned this lesson down"
    return REASONS.get(reason, "")


def _show_decision(failure: ExplainedFailure) -> None:
    decision = failure["decision"]
    if decision == "lesson":
        verdict = f"lesson {failure['lesson']}"
        colour = "green"
    else:
        verdict = f"no, {decision}: {_in_words(decision)}"
        colour = None
    if failure.get("rule", decision) != decision:
        verdict += f" (rule: {failure['rule']})"
    first_line, _ = failure["lines"]
    call = one_line(failure["command"], _COMMAND_CHARS)
    say(f"{near(failure['source'])}:{first_line}  $ {call}", bold=True)
    say(f"    {one_line(failure['error'], _ERROR_CHARS) or '(no error text)'}", dim=True)
    say(f"    {verdict}", fg=colour)


def _show_files(files: FileCounts) -> None:
    read = f"Read {count(files['read'], 'file')}"
    if files["unchanged"]:
        read += f"; {files['unchanged']} unchanged (--fresh reads them again)"
    say(f"{read}.")


def _show_rejected(rejected: dict[str, int]) -> None:
    # What is ungrounded is a model's entry and no failure, and is shown with the model's run.
    reasons = {reason: number for reason, number in rejected.items() if reason != "ungrounded"}
    if not reasons:
        return
    failures = count(sum(reasons.values()), "failure")
    if not given("explain"):
        say(f"{failures} gave no lesson; `--dry-run --explain` says why.")
        return
    say(f"{failures} gave no lesson:", bold=True)
    for reason, number in reasons.items():
        say(f"  {number:>4} {reason:<11} {_in_words(reason)}".rstrip())


def _share(query: QueryRate) -> str:
    return f"{query['updates']} of {count(query['chunks'], 'chunk')}"


def _show_rate(query: QueryRate) -> None:
    name = query["id"]
    if query["tier"] == "llm":
        name += " by the model"
    say(f"Update rate of {name}: {query['update_rate']:.2f} ({_share(query)})")


def _warn_of_high_rate(query: QueryRate) -> None:
    part = f"over {_HIGH_RATE:.0%} of what was read ({_share(query)})"
    if query["tier"] == "llm":
        warn(
            f"{query['id']} is too loose: the model took something from {part}. "
            "Narrow its question in the base's queries/ folder."
        )
    else:
        warn(
            f"Lessons or their repeats were found in {part}. "
            "Either your agents repeat many failures, or some lessons are noise. "
            "`memkb report` shows the repeats, and `memkb review` lets you reject the noise."
        )


def _show_learned(result: IngestResult) -> None:
    learned.show_new(result)
    if revised := result["revised"]:
        say(f"Revised {count(len(revised), 'lesson')}: {', '.join(revised)}")
    if result["evidence"]:
        say(f"Saw a known failure again {count(result['evidence'], 'time')}.")
    _show_rejected(result["rejected"])
    for query in result["queries"]:
        if query["chunks"] and given("explain"):
            _show_rate(query)
        if query["chunks"] >= ENOUGH_CHUNKS and query["update_rate"] > _HIGH_RATE:
            _warn_of_high_rate(query)
    if "cost" in result:
        spending.show_model_run(result)
    learned.show_next_step(result["lessons"])


def _show_ingest(result: IngestResult) -> None:
    # A server learns later, so its client has no lessons to print.
    if "jobs" in result:
        uploaded = count(len(result["jobs"]), "transcript")
        say(f"Uploaded {uploaded} to the server, which proposes their lessons.")
        warn_of_skipped(result["skipped"])
        return
    if spending.is_estimate(result):
        spending.show_model_run(result)
        return
    for failure in result.get("decisions", ()):
        _show_decision(failure)
    _show_files(result["files"])
    if any(result["files"].values()) or result["skipped"]:
        _show_learned(result)
    else:
        say(
            "Nothing was found to read. Name a file or folder, or try `memkb ingest --all-projects`."
        )


def _check_model_options() -> None:
    asks_model = given("tier") == "llm" or given("estimate") or given("program")
    if given("queries") and not asks_model:
        raise click.UsageError("--query chooses what a model is asked, so it needs --tier llm.")
    if given("model") and not given("program"):
        raise click.UsageError("--model chooses the model of a program, so it needs --with.")


@command("ingest", "memkb ingest --since 7d --explain", _show_ingest, learned.has_failed)
@paths_argument
@learned.writing_options
@_explain_option
@flag("--all-projects", "With no PATH: read every project's transcripts.")
@click.option(
    "--since", type=_Since(), help="Only files changed since a date, or within 12h, 7d or 2w."
)
@flag("--fresh", "Read files again that were read before.")
@click.option(
    "--tier",
    type=click.Choice(["rules", "llm"], case_sensitive=False),
    default="rules",
    show_default=True,
    help="llm: after the rules, put every standing query to your model.",
)
@spending.model_options
def ingest(kb: KnowledgeBase, **options: Any) -> IngestResult:
    """Propose lessons from transcripts: files, folders, or this project's in each client's usual place."""
    learned.check_writing_options()
    _check_model_options()
    with progress("Reading") as step:
        return spending.agreed_run(kb.ingest, progress=step, **options)


def _show_resolve(result: IngestResult) -> None:
    if any(result["files"].values()):
        _show_ingest(result)
    else:
        say("Nothing has been recorded here. Use `memkb run -- COMMAND` or `memkb capture`.")


@command("resolve", "memkb resolve --explain", _show_resolve)
@learned.writing_options
@_explain_option
def resolve(kb: KnowledgeBase, **options: Any) -> IngestResult:
    """Propose lessons from the commands that `run` and `capture` recorded in this project."""
    learned.check_writing_options()
    return kb.resolve(**options)
