"""Commands that look after a base."""

import click

from memkb.cli.common import command, flag, near, passed_over, progress, say, warn
from memkb.kb import KnowledgeBase
from memkb.util.text import count
from memkb.util.types import Json


def _show_report(result: Json) -> None:
    from memkb.reports.failures import as_markdown

    say(as_markdown(result).rstrip())


@command("report", "memkb report > failures.md", _show_report)
def report(kb: KnowledgeBase) -> Json:
    """Print, as Markdown, what keeps going wrong here and what would end it."""
    return kb.report()


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


def _show_stats(result: Json) -> None:
    from memkb.review.counts import in_words

    say("The team, as on the site:", bold=True)
    say(in_words(result["team"]))
    for each in result["team"]["recurring"]:
        say(f"  failed again in {count(each['recurred'], 'session')}: {each['title']}", fg="yellow")
    say("Your own sessions:", bold=True)
    say(f"Repeats denied: {result['denied']}")
    say(f"Repeats repaired: {result['repaired']}")
    say("Outcomes: " + ", ".join(f"{number} {name}" for name, number in result["outcomes"].items()))
    say(f"Recalls: {result['recalls']}, of which {result['answered']} answered")
    for name in ("feedback_coverage", "usefulness", "false_positive_rate", "missed_rate"):
        say(f"{name.replace('_', ' ').capitalize()}: {_percent(result[name])}")
    for each in result["notes"][-10:]:
        say(f"  {each['at'][:10]} {each['verdict']}: {each['note']}")
    if result["failures"]:
        say("Sessions with each failure, before and after its lesson:", bold=True)
    for each in result["failures"]:
        say(
            f"  {_percent(each['before']):>4} of {each['sessions_before']:<4} "
            f"{_percent(each['after']):>4} of {each['sessions_after']:<4} {each['id']}"
        )
    for query in result["queries"]:
        say(
            f"Update rate of {query['id']}: {_percent(query['update_rate'])} of {count(query['chunks'], 'chunk')}"
        )
    if (steps := result["steps"])["count"]:
        latency = "{median:g} ms in the median, {max} ms at most".format(**steps["latency_ms"])
        say(
            f"Steps within sessions: {steps['count']}, {count(steps['tokens'], 'token')}, {latency}",
            bold=True,
        )
    for decision, reasons in steps["decisions"].items():
        say(
            f"  {decision}: "
            + ", ".join(f"{number} {reason}" for reason, number in reasons.items())
        )


@command("stats", "memkb stats --json", _show_stats)
@flag("--all-projects", "Include your other projects.")
def stats(kb: KnowledgeBase, all_projects: bool) -> Json:
    """Show whether this project's lessons help, from the team's counts and your own journal."""
    return kb.stats(all_projects=all_projects)


def _show_pruned(result: Json) -> None:
    dry = click.get_current_context().params["dry_run"]
    headings = {
        "retire": "Would propose to retire:"
        if dry
        else "Proposed to retire (decide with `memkb review`):",
        "unverified": "Not seen to work for 180 days:",
        "dropped": f"{'Would drop' if dry else 'Dropped'}, as seen once and left for 30 days:",
    }
    for key in (key for key in headings if result[key]):
        say(headings[key], bold=True)
        for each in result[key]:
            say(f"  {each['id']}  {each.get('reason') or each['title']}")
    if not any(result.values()):
        say("Nothing has gone stale.")


@command("prune", "memkb prune --dry-run", _show_pruned)
@flag("--dry-run", "Show what would be done, and write nothing.")
def prune(kb: KnowledgeBase, dry_run: bool) -> Json:
    """Propose to retire contradicted lessons, list unverified ones, and drop abandoned proposals."""
    return kb.prune(dry_run=dry_run)


def _show_rebuilt(result: Json) -> None:
    for base in result["bases"]:
        say(
            f"Indexed {count(base['lessons'], 'lesson')} in {near(base['path'])}{', with vectors' * base['semantic']}."
        )
        for warning in base["warnings"]:
            warn(passed_over(warning))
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
        say(
            f"Wrote {count(result['exported'], 'lesson')} to {count(len(result['files']), 'file')}."
        )
    else:
        say(result["text"].removesuffix("\n"))


@command("export", "memkb export --format agents-md --out AGENTS.md", _show_export)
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
def export(kb: KnowledgeBase, form: str, out: str | None, budget: int) -> Json:
    """Write approved lessons as a failure log, a block for AGENTS.md, Agent Skills or JSON."""
    return kb.export(form, out=out, budget=budget)
