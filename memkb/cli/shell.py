"""`memkb run`, `capture` and `shell-init`: learn from a person's own shell, and help there."""

import shlex
import sys

import click

from memkb.cli.common import command, command_without_json, example, space_of, stdin_text
from memkb.cli.output import paint, warn
from memkb.env import variables
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase
from memkb.lesson import marker
from memkb.results.learning import CaptureResult


def _tell(text: str) -> None:
    # Where an agent may be reading, the text is marked, so that it is not learned again.
    if not sys.stderr.isatty():
        text = marker.wrap(text)
    click.echo(paint(text), err=True)


def _advise(kb: KnowledgeBase, line: str, output: str) -> None:
    from memkb.hooks import person

    space = space_of(kb)
    if advice := person.after_error(line, output, space.cwd, space.named, space.chosen):
        _tell(advice)


def _learn(kb: KnowledgeBase) -> None:
    from memkb.learn import resolve

    space = space_of(kb)
    if not resolve.is_due(space):
        return
    if variables.uses_server(space.named):
        # The server proposes the lessons later, so there are none to name here.
        kb.resolve()
        return
    for lesson in resolve.unasked(space):
        _tell(f"memkb: Proposed a lesson: {lesson['title']}. `memkb review` approves it.")


@command_without_json(
    "run",
    "memkb run -- kubectl get pods --all",
    context_settings={"allow_interspersed_args": False},
)
@click.argument("argv", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def run(kb: KnowledgeBase, argv: tuple[str, ...]) -> None:
    """Run a command. If it fails in a known way, name the fix; if it is a fix, propose the lesson.

    Its output and exit status pass through, and memkb speaks on stderr.
    """
    from memkb.learn import capture

    line, status, output = capture.run(argv)
    if variables.is_disabled():
        sys.exit(status)
    try:
        kb.capture(line, status, output)
        if status:
            _advise(kb, line, output)
        _learn(kb)
    except (MemkbError, OSError) as error:
        # A script goes by the command's own status, which no trouble of memkb's may change.
        warn(f"Nothing was learned from the command: {error}")
    sys.exit(status)


def _show_nothing(result: CaptureResult) -> None:
    """Scripts call `capture` after each command, so it is silent."""


@command("capture", "make 2>&1 | memkb capture --cmd make --exit 2 --output -", _show_nothing)
@click.option("--cmd", required=True, help="The command line.")
@click.option("--exit", "status", type=int, required=True, help="Its exit status.")
@click.option("--output", default="", help="What it printed; - reads stdin.")
def capture(kb: KnowledgeBase, cmd: str, status: int, output: str) -> CaptureResult:
    """Record a command that ran, failed or not, for `memkb resolve`."""
    if status and not output:
        warn("Without --output, a failure has no error text and cannot become a lesson.")
    if output == "-":
        output = stdin_text()
    return kb.capture(cmd, status, output)


@click.command("shell-init", epilog=example("memkb shell-init bash >> ~/.bashrc"))
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
def shell_init(shell: str) -> None:
    """Print lines for your shell's start-up file, which name the fix when a known failure recurs.

    Nothing runs after a command that works.
    """
    from memkb.install.targets import program
    from memkb.store.setup import template

    hook = shlex.quote(program("memkb-hook", portable=False))
    click.echo(template(f"shell-init.{shell}").replace("@HOOK@", hook), nl=False)
