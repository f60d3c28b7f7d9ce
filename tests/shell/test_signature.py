"""What makes two failures the same one."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.actions import step

from memkb.shell import signature

NAMES = st.lists(st.text("abcxyz", min_size=1, max_size=8), min_size=1, max_size=4)


@given(st.integers(0, 10**6), st.uuids(), NAMES)
def test_a_signature_ignores_paths_numbers_ids_and_colours(number, uuid, names):
    path = "/" + "/".join(names)
    error = f"\x1b[31merror\x1b[0m: job {uuid} in {path} failed after {number}ms"
    found = signature.signature(f"ci build {shlex.quote(path)}", error)
    assert found == ("ci", "build", "error: job N in P failed after N")


def test_a_signature_keeps_the_culprit():
    names = ("yaml", "toml", "@a/b", "@a/c")
    errors = {signature.normalise(f"No module named '{name}'") for name in names}
    assert len(errors) == len(names)


def test_a_missing_program_has_one_signature_for_every_subcommand_and_shell():
    in_bash = signature.signature("pnpm build", "bash: line 1: pnpm: command not found")
    in_zsh = signature.signature("cd web && pnpm test", "zsh: command not found: pnpm")
    assert in_bash == in_zsh == ("pnpm", "", "pnpm: command not found")


@pytest.mark.parametrize(
    ("error", "line"),
    [
        ("Traceback (most recent call last):\n  raise Error\nKeyError: 1", "KeyError: 1"),
        ("* What went wrong:\nThe task failed.\n> No JDK", "> No JDK"),
        ("rake aborted!\nCannot load it", "Cannot load it"),
        ("no cache yet\nerror: the lock is held", "error: the lock is held"),
        ("\n", ""),
    ],
)
def test_the_error_line_is_the_one_that_says_what_went_wrong(error, line):
    assert signature.error_line(error) == line


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("gh pr diff 12", ["pr", "diff"]),
        ("kubectl -n prod get pods", ["get"]),
        ("helm history my-web-app", ["history"]),
        ("cat notes", []),
    ],
)
def test_the_subcommand_stops_before_what_it_acts_on(line, words):
    assert signature.subcommand(step(line)) == words
