"""The `memkb` command itself: its help, and how it reports an error."""

import sys
from unittest import mock

import pytest
from support.folder import Folder

from memkb import KnowledgeBase, MemkbError, cli

HELP = """\
Commands:
  start    Learn from your past sessions, and set up your agents.
  init     Make a knowledge base in this repository, for a team.
  install  Add hooks, the MCP server and skills to your agents.
  ingest   Propose lessons from agent transcripts.
  import   Propose lessons from the notes that this project has.
  teach    Have your own agent explain the failures that rules could not.
  review   Approve or reject each proposal, with one key.
  pr       Publish proposals as a pull request.
  search   List the lessons that match some words or an error.
  show     Print a lesson and its evidence.
  report   Show what keeps going wrong.
  doctor   Check that everything works, and name each remedy.

More commands, each with its own --help:
"""


def test_the_help_explains_a_dozen_commands_in_the_order_of_use_and_names_the_rest(tmp_path):
    _, found, rest = Folder(tmp_path).memkb("--help").partition(HELP)
    assert found
    more, _, ending = rest.partition("\n\n")
    assert ending == "Example:\n  memkb start\n"
    assert sorted([*cli.EVERYDAY, *more.replace(",", " ").split()]) == sorted(
        cli.cli.list_commands(None)
    )


def test_the_help_loads_no_command(tmp_path):
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import memkb.__main__"
    loaded = Folder(tmp_path).run(sys.executable, "-c", code, "--help").stdout.splitlines()[-1]
    ours = {name for name in loaded.split() if name.startswith("memkb.")}
    assert ours - {"memkb.__main__"} == {"memkb.cli", "memkb.errors"}


def test_the_base_may_be_named_before_or_after_the_command(taught, tmp_path):
    base = taught.path / "kb"
    for words in (("--kb", base, "list"), ("list", "--kb", base)):
        assert taught.id in Folder(tmp_path).memkb(*words)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (MemkbError("No \x1b[2J."), "No <U+001B>[2J."),
        (OSError(13, "Permission denied", "a.md"), "a.md: Permission denied. Put that right"),
        (MemkbError("ssh: no route\r\nfatal: no remote"), "ssh: no route\nfatal: no remote"),
        (MemoryError(), "There is not enough memory"),
    ],
)
def test_an_error_is_one_plain_message(tmp_path, error, message):
    with mock.patch.object(KnowledgeBase, "report", side_effect=error):
        assert Folder(tmp_path).error("report").startswith(f"Error: {message}")


@pytest.mark.parametrize("name", cli.cli.list_commands(None))
def test_every_command_loads(tmp_path, name):
    assert Folder(tmp_path).memkb(name, "--help").startswith(f"Usage: memkb {name} ")


def test_the_help_breaks_no_commands_name(shop):
    assert "-\n" not in shop.memkb("--help")
