"""A fix applied to a line that will then run unseen."""

import pytest
from support.actions import sh

from memkb.lesson import rewrite


def rewritten(line, old, new=""):
    fix = {"kind": "replace" if new else "drop", "old": old, "new": new}
    found = rewrite.rewrite(fix, {"program": line.split()[0]}, line, sh(line))
    return found and found.line


def test_every_other_byte_stays_as_it_was():
    assert rewritten("grep  -P 'é x'  a | wc -l", "-P", "-E") == "grep  -E 'é x'  a | wc -l"


@pytest.mark.parametrize(
    ("line", "old", "new"),
    [
        ("deploy --dry-run", "--dry-run", ""),
        ("grep -P x", "-P", "$FLAGS"),
        ("grep -e -P x", "-P", "-E"),
        ("grep -nP x", "-P", "-E"),
        ("git pull --depth -q", "--depth …", ""),
        ("gh pr view --json merged --jq .merged", "merged", "state"),
        ("run 'ls; pwd'", "run", "bash -c"),
        ("grep -P 'x", "-P", "-E"),
    ],
)
def test_a_change_that_is_in_any_doubt_is_not_made(line, old, new):
    assert rewritten(line, old, new) is None


@pytest.mark.parametrize("line", ["ls && rm a", "git branch --delete a", "sudo ls"])
def test_a_risky_line_is_the_agents_to_run(line):
    assert rewrite.is_safe("ls")
    assert not rewrite.is_safe(line)
