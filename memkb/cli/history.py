"""`memkb history`: show or erase the private history of calls."""

from memkb.cli.common import command, flag
from memkb.cli.output import say
from memkb.kb import KnowledgeBase
from memkb.results.history import HistoryResult, ProjectHistory
from memkb.util.text import count


def _line(project: ProjectHistory) -> str:
    calls = f"{count(project['calls'], 'call')} of {count(project['sessions'], 'session')}"
    if project["first"]:
        calls += f", from {project['first']} to {project['last']}"
    size = f"{project['bytes'] / 1000:,.0f} kB in {project['path']}"
    return f"{project['project']}: {calls}; {project['failures']} failed. {size}"


def _show(result: HistoryResult) -> None:
    for project in result["projects"]:
        if result["erased"]:
            say(f"Erased {_line(project)}")
        else:
            say(_line(project))
    if not result["projects"]:
        say("There is no history here. `memkb ingest` keeps one; --all-projects shows the others.")


@command("history", "memkb history --erase --all-projects", _show)
@flag("--erase", "Delete it. Lessons stay. `ingest --fresh` takes the same calls in again.")
@flag("--all-projects", "Every project's history, and not only this one's.")
def history(kb: KnowledgeBase, erase: bool, all_projects: bool) -> HistoryResult:
    """Show or erase the private history of calls that the backlog and backtests read."""
    return kb.history(all_projects=all_projects, erase=erase)
