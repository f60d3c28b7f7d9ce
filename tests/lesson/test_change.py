"""A fix applied to the call at hand, for the agent to read."""

import pytest
from support.actions import sh

from memkb.lesson import change


@pytest.mark.parametrize(
    ("kind", "old", "new", "line", "changed"),
    [
        ("replace", "-P", "-E", "grep -oP x", "grep -o -E x"),
        ("replace", "-u", "-U", "sudo -u me psql -u me", "sudo -u me psql -U me"),
        ("replace", "npx jest", "vitest", "npx jest a", "vitest a"),
        ("drop", "--depth", "", "git pull --depth=1 x", "git pull x"),
        ("drop", "--depth …", "", "git pull --depth 1 x", "git pull x"),
        ("drop", "b", "", "gh --json a,b,c", "gh --json a,c"),
        ("add", "get", "-A", "kubectl get pods", "kubectl get -A pods"),
        ("quote", "", "", "grep --include=*.py x", "grep --include='*.py' x"),
        ("quote", "", "", "grep --include=$a*.py x", ""),
        ("set", "", "CI=1", "make", "CI=1 make"),
        ("set", "", "CI", "make", ""),
        ("move", "", "web", "make", "cd web && make"),
        ("move", "", "web", "make; ls", ""),
        ("drop", "-x", "", "bash -c 'ls -x'", ""),
        ("drop", "-x", "", "cat -x <<A\nbody\nA", ""),
    ],
)
def test_a_change_is_shown_only_where_it_is_certain(kind, old, new, line, changed):
    assert change.apply({"kind": kind, "old": old, "new": new}, None, sh(line)) == changed


def test_only_the_command_at_fault_is_changed():
    fix = {"kind": "drop", "old": "-v"}
    assert change.apply(fix, {"program": "make"}, sh("ls -v; make -v")) == "ls -v; make"


def test_edits_that_overlap_are_not_made():
    first = change.Splice(0, 2, "cat")
    assert change.edited("ls -l", [change.Splice(3, 5, "-n"), first]) == "cat -n"
    assert change.edited("ls -l", [change.Splice(1, 5, "-n"), first]) == ""
