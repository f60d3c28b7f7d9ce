"""The `memkb` command. Each subcommand's module is loaded only when it runs."""

import atexit
import gc
import importlib
import os
import sys
import textwrap

import click

from memkb import __version__
from memkb.errors import MemkbError

# The commands of each job, as the manual lists them, each with the module that has it.
COMMANDS = {
    "Set up": {
        "start": "start",
        "init": "init",
        "install": "install",
        "uninstall": "install",
        "shell-init": "shell",
        "doctor": "doctor",
    },
    "Learn": {
        "ingest": "ingest",
        "capture": "shell",
        "run": "shell",
        "resolve": "ingest",
        "backlog": "teach",
        "teach": "teach",
        "add": "record",
        "import": "notes",
        "reference": "notes",
        "synthesize": "model",
    },
    "Review": {
        "review": "interactive",
        "list": "lessons",
        "show": "lessons",
        "edit": "edit",
        "approve": "decide",
        "reject": "decide",
        "retire": "decide",
        "replay": "replay",
        "pr": "request",
        "sync": "sync",
        "check": "check",
        "log": "lessons",
    },
    "Recall": {
        "context": "recall",
        "search": "recall",
        "bank": "bank",
        "feedback": "feedback",
    },
    "Keep": {
        "report": "reports",
        "stats": "reports",
        "history": "history",
        "prune": "prune",
        "forget": "forget",
        "rebuild": "indexes",
        "semantic": "indexes",
        "score-model": "model",
        "export": "export",
    },
    "Serve": {
        "site": "site",
        "mcp": "serve",
        "serve": "serve",
    },
}
# Those that `--help` explains, in the order in which a person comes to use them. Their summaries
# stand here, so that the help loads no command.
EVERYDAY = {
    "start": "Learn from your past sessions, and set up your agents.",
    "init": "Make a knowledge base in this repository, for a team.",
    "install": "Add hooks, the MCP server and skills to your agents.",
    "ingest": "Propose lessons from agent transcripts.",
    "import": "Propose lessons from the notes that this project has.",
    "teach": "Have your own agent explain the failures that rules could not.",
    "review": "Approve or reject each proposal, with one key.",
    "pr": "Publish proposals as a pull request.",
    "search": "List the lessons that match some words or an error.",
    "show": "Print a lesson and its evidence.",
    "report": "Show what keeps going wrong.",
    "doctor": "Check that everything works, and name each remedy.",
}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def _modules() -> dict[str, str]:
    """The module of every command."""
    modules: dict[str, str] = {}
    for job in COMMANDS.values():
        modules |= job
    return modules


class _LazyGroup(click.Group):
    """Imports a command only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _modules().get(cmd_name)
        if module is None:
            return None
        members = vars(importlib.import_module(f"memkb.cli.{module}"))
        name = cmd_name.replace("-", "_")
        # A function whose plain name is taken ends in an underscore, as `import_` does.
        found: click.Command = members.get(f"{name}_") or members[name]
        return found

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(EVERYDAY.items()))
        with formatter.section("More commands, each with its own --help"):
            names = ", ".join(sorted(_modules().keys() - EVERYDAY.keys()))
            # Click's own wrapping would break a name such as `shell-init` at its hyphen.
            width = formatter.width - formatter.current_indent
            for line in textwrap.wrap(names, width, break_on_hyphens=False):
                formatter.write_text(line)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        # Click would indent an epilog, which then reads as one more of the commands above it.
        with formatter.section("Example"):
            formatter.write_text("memkb start")


@click.group(
    "memkb",
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="memkb")
@click.option("--kb", metavar="DIR", help="Use this base and no other.  [env: MEMKB_KB]")
@click.option("--project", metavar="KEY", help="Act for this project.  [env: MEMKB_PROJECT]")
def cli(kb: str | None, project: str | None) -> None:
    """Keep the failures of coding agents as reviewed lessons in git, and stop their repeats."""


def _explanation(error: Exception) -> str:
    """The cause of a failure and the next step, in place of a traceback."""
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

        # A message may quote ssh, which ends its lines with a carriage return too.
        message = _explanation(error).replace("\r\n", "\n")
        click.echo(f"Error: {visible(message)}", err=True)
        sys.exit(1)


def main() -> None:
    """The installed script: set the process up, and run the command that it was given."""
    # A command's time goes mostly to imports, which leave no garbage, so collections are made rare.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Frozen objects are left out of the collection at exit, which would only cost time.
    atexit.register(gc.freeze)
    # A lesson may hold characters that the terminal's encoding lacks.
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    run()
