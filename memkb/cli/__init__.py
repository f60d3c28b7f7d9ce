"""The `memkb` command. Each subcommand's module is loaded only when it runs."""

import atexit
import gc
import importlib
import os
import sys

import click

from memkb import __version__
from memkb.errors import MemkbError

# job, module, and each command with its line in `--help`
COMMANDS: dict[str, dict[str, tuple[str, str]]] = {
    "Set up": {
        "start": ("start", "Learn from your past sessions, and set up your agents."),
        "init": ("setup", "Make a knowledge base in this repository."),
        "install": ("setup", "Add hooks, the MCP server and skills to your agents."),
        "uninstall": ("setup", "Take them out again."),
        "shell-init": ("shell", "Print the lines that name known fixes in your own shell."),
        "doctor": ("setup", "Show what is installed and what is wrong."),
    },
    "Learn": {
        "ingest": ("learn", "Propose lessons from agent transcripts."),
        "capture": ("learn", "Record a command that ran."),
        "run": ("shell", "Run a command, name its known fix, and learn from it."),
        "resolve": ("learn", "Propose lessons from recorded commands."),
        "backlog": ("teach", "List the recurring failures that have no good lesson."),
        "teach": ("teach", "Have your own agent explain them, and backtest its lessons."),
        "add": ("record", "Propose a lesson by hand."),
        "import": ("learn", "Propose lessons from existing notes."),
        "reference": ("learn", "Add cheat sheets and manuals."),
        "synthesize": ("model", "Have a model propose broader lessons."),
    },
    "Review": {
        "review": ("interactive", "Decide on proposals, a key for each."),
        "list": ("decide", "List lessons and proposals."),
        "show": ("decide", "Print a lesson and its evidence."),
        "edit": ("edit", "Correct a proposal or a lesson, and backtest it."),
        "approve": ("decide", "Commit proposals as lessons."),
        "reject": ("decide", "Turn proposals down for good."),
        "retire": ("decide", "Withdraw an approved lesson."),
        "replay": ("team", "Try the triggers on past sessions."),
        "pr": ("request", "Publish proposals as a pull request."),
        "sync": ("team", "Fetch, and take in what reviewers decided."),
        "check": ("team", "Check the files, for CI and pre-commit."),
        "log": ("decide", "Show who did what to each lesson."),
    },
    "Recall": {
        "context": ("recall", "Print what an agent should know, or nothing."),
        "search": ("recall", "List the lessons that match."),
        "bank": ("model", "Show what a running session has found."),
        "feedback": ("recall", "Say whether a lesson helped."),
    },
    "Keep": {
        "report": ("keep", "Show what keeps going wrong."),
        "stats": ("keep", "Show whether the lessons help."),
        "history": ("teach", "Show or erase the private history of calls."),
        "prune": ("keep", "Find lessons and proposals that have gone stale."),
        "forget": ("forget", "Take a secret or a lesson out of memkb's own records."),
        "rebuild": ("keep", "Make the indexes again from the files."),
        "semantic": ("keep", "Download the model for semantic recall."),
        "score-model": ("model", "Score your model on known cases."),
        "export": ("keep", "Write lessons in another tool's format."),
    },
    "Serve": {
        "site": ("serve", "Build or preview the lesson site."),
        "mcp": ("serve", "Run the MCP server on stdio."),
        "serve": ("serve", "Run the HTTP service."),
    },
}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_HOMES = {name: module for group in COMMANDS.values() for name, (module, _) in group.items()}


class _Lazy(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_HOMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _HOMES:
            return None
        members = vars(importlib.import_module(f"memkb.cli.{_HOMES[cmd_name]}"))
        name = cmd_name.replace("-", "_")
        found: click.Command = members.get(f"{name}_") or members[name]  # as in `import_`
        return found

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for job, group in COMMANDS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(10), summary) for name, (_, summary) in group.items()]
                )


@click.group(
    "memkb",
    cls=_Lazy,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="\b\nExample:\n  memkb ingest && memkb review",
)
@click.version_option(__version__, prog_name="memkb")
@click.option("--kb", metavar="DIR", help="Use this base and no other.  [env: MEMKB_KB]")
@click.option("--project", metavar="KEY", help="Act for this project.  [env: MEMKB_PROJECT]")
def cli(kb: str | None, project: str | None) -> None:
    """Keep the failures of coding agents as reviewed lessons in git, and stop their repeats."""


def main() -> None:
    # Most commands are mostly imports, which leave no garbage, and nor need any be sought at the end.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        cli(prog_name="memkb")
    except (MemkbError, OSError, MemoryError) as error:
        from memkb.util.text import visible

        if isinstance(error, MemoryError):
            error = MemkbError("There is not enough memory for this. Allow more, or give it less.")
        if isinstance(error, OSError):
            place = (
                f"{os.fsdecode(error.filename)}: "
                if isinstance(error.filename, str | bytes | os.PathLike)
                else ""
            )
            error = MemkbError(
                f"{place}{error.strerror or error}. Put that right and run the command again."
            )
        click.echo(f"Error: {visible(str(error))}", err=True)
        sys.exit(1)
