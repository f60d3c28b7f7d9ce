"""The `memkb` command. Each subcommand's module is loaded only when it runs."""

import atexit
import gc
import importlib
import os
import sys

import click

from memkb import __version__
from memkb.errors import MemkbError

# The commands of each job, as the manual lists them, each with the module that has it.
COMMANDS = {
    "Set up": {
        "start": "start",
        "init": "setup",
        "install": "setup",
        "uninstall": "setup",
        "shell-init": "shell",
        "doctor": "setup",
    },
    "Learn": {
        "ingest": "learn",
        "capture": "learn",
        "run": "shell",
        "resolve": "learn",
        "backlog": "teach",
        "teach": "teach",
        "add": "record",
        "import": "learn",
        "reference": "learn",
        "synthesize": "model",
    },
    "Review": {
        "review": "interactive",
        "list": "decide",
        "show": "decide",
        "edit": "edit",
        "approve": "decide",
        "reject": "decide",
        "retire": "decide",
        "replay": "team",
        "pr": "request",
        "sync": "team",
        "check": "team",
        "log": "decide",
    },
    "Recall": {"context": "recall", "search": "recall", "bank": "model", "feedback": "recall"},
    "Keep": {
        "report": "keep",
        "stats": "keep",
        "history": "teach",
        "prune": "keep",
        "forget": "forget",
        "rebuild": "keep",
        "semantic": "keep",
        "score-model": "model",
        "export": "keep",
    },
    "Serve": {"site": "serve", "mcp": "serve", "serve": "serve"},
}
# Those that `--help` explains, in the order in which a person comes to use them.
EVERYDAY = {
    "start": "Learn from your past sessions, and set up your agents.",
    "init": "Make a knowledge base in this repository, for a team.",
    "install": "Add hooks, the MCP server and skills to your agents.",
    "ingest": "Propose lessons from agent transcripts.",
    "import": "Propose lessons from the notes that this project has.",
    "teach": "Have your own agent explain the failures that rules could not.",
    "review": "Decide on proposals, a key for each.",
    "pr": "Publish proposals as a pull request.",
    "search": "List the lessons that match some words or an error.",
    "show": "Print a lesson and its evidence.",
    "report": "Show what keeps going wrong.",
    "doctor": "Check that everything works, and name each remedy.",
}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_MODULES = {name: module for job in COMMANDS.values() for name, module in job.items()}


class _Lazy(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        members = vars(importlib.import_module(f"memkb.cli.{_MODULES[cmd_name]}"))
        name = cmd_name.replace("-", "_")
        found: click.Command = members.get(f"{name}_") or members[name]  # as in `import_`
        return found

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(EVERYDAY.items()))
        with formatter.section("More commands, each with its own --help"):
            formatter.write_text(", ".join(sorted(_MODULES.keys() - EVERYDAY.keys())))


@click.group(
    "memkb",
    cls=_Lazy,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="\b\nExample:\n  memkb start",
)
@click.version_option(__version__, prog_name="memkb")
@click.option("--kb", metavar="DIR", help="Use this base and no other.  [env: MEMKB_KB]")
@click.option("--project", metavar="KEY", help="Act for this project.  [env: MEMKB_PROJECT]")
def cli(kb: str | None, project: str | None) -> None:
    """Keep the failures of coding agents as reviewed lessons in git, and stop their repeats."""


def _explanation(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Allow more, or give it less."
    if not isinstance(error, OSError):
        return str(error)
    advice = f"{error.strerror or error}. Put that right and run the command again."
    if isinstance(error.filename, str | bytes | os.PathLike):
        return f"{os.fsdecode(error.filename)}: {advice}"
    return advice


def run(arguments: list[str] | None = None) -> None:
    """Run one command. Like any click command, it ends by raising SystemExit."""
    try:
        cli(arguments, prog_name="memkb")
    except (MemkbError, OSError, MemoryError) as error:
        from memkb.util.text import visible

        click.echo(f"Error: {visible(_explanation(error))}", err=True)
        sys.exit(1)


def main() -> None:
    # Most commands are mostly imports, which leave no garbage, and nor need any be sought at the end.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    run()
