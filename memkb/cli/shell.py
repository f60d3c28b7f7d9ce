"""Commands for a person at a shell."""

import shlex
import sys

import click

from memkb.cli.common import command, paint, space_of, warn
from memkb.env import variables
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase
from memkb.lesson import marker


def _tell(text: str) -> None:
    """Where an agent may be reading, it is marked, so that it is not learned again."""
    click.echo(paint(text if sys.stderr.isatty() else marker.wrap(text)), err=True)


def _learn(kb: KnowledgeBase) -> None:
    from memkb.learn import resolve

    space = space_of(kb)
    if not resolve.is_due(space):
        return
    if variables.uses_server(space.named):
        kb.resolve()  # the server proposes
        return
    for lesson in resolve.unasked(space):
        _tell(f"memkb: Proposed a lesson: {lesson['title']}. `memkb review` approves it.")


@command(
    "run",
    "memkb run -- kubectl get pods --all",
    context_settings={"allow_interspersed_args": False},
)
@click.argument("argv", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def run(kb: KnowledgeBase, argv: tuple[str, ...]) -> None:
    """Run a command. If it fails in a known way, name the fix; if it is a fix, propose the lesson.

    Its output and exit status pass through, and memkb speaks on stderr.
    """
    from memkb.hooks import person
    from memkb.learn import capture

    line, status, output = capture.run(argv)
    if variables.is_disabled():
        sys.exit(status)
    space = space_of(kb)
    try:
        kb.capture(line, status, output)
        if status and (
            advice := person.after_error(line, output, space.cwd, space.named, space.chosen)
        ):
            _tell(advice)
        _learn(kb)
    except (MemkbError, OSError) as error:
        warn(f"Nothing was learned from the command: {error}")
    sys.exit(status)


@click.command("shell-init", epilog="\b\nExample:\n  memkb shell-init bash >> ~/.bashrc")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
def shell_init(shell: str) -> None:
    """Print lines for your shell's start-up file, which name the fix when a known failure recurs.

    Nothing runs after a command that works.
    """
    from memkb.install.targets import program
    from memkb.store.setup import template

    hook = shlex.quote(program("memkb-hook", portable=False))
    click.echo(template(f"shell-init.{shell}").replace("@HOOK@", hook), nl=False)
