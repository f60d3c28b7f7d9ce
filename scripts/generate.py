"""Write the files that come from the source: the plugin, and the manual's two references."""

from collections.abc import Iterator
from pathlib import Path

import api_reference
import click

from memkb.cli import COMMANDS, cli
from memkb.install import plugin

ROOT = Path(__file__).parent.parent


def helps(command: click.Command, parent: click.Context) -> Iterator[str]:
    context = click.Context(command, parent, command.name, terminal_width=96)
    if isinstance(command, click.Group):
        for each in command.commands.values():
            yield from helps(each, context)
    else:
        yield f"### {context.command_path}\n\n```text\n{command.get_help(context)}\n```"


def files() -> dict[str, str]:
    top = click.Context(cli, info_name="memkb")
    parts = [
        "# Commands\n\n<!-- `make generate` writes this page from the commands themselves. -->",
        "Exit status is 0, also for no results; 1 for a failure or for problems found; 2 for wrong usage.\n"
        "With `--json`, stdout holds JSON alone. Colour is left out of pipes, and when `NO_COLOR` is set.",
    ]
    for job, names in COMMANDS.items():
        parts += [
            f"## {job}",
            *(text for name in names for text in helps(cli.get_command(top, name), top)),
        ]
    pages = {"site/commands.md": "\n\n".join(parts) + "\n", "site/api.md": api_reference.page()}
    return plugin.files() | pages


if __name__ == "__main__":
    for path, text in files().items():
        (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / path).write_text(text, "utf-8")
