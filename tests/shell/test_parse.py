"""Splitting a line into its simple commands, with either grammar."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.actions import step

from memkb.shell import parse

WORDS = st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1, max_size=12)


@given(
    st.lists(st.lists(WORDS, max_size=4), min_size=1, max_size=3),
    st.sampled_from([" && ", " | ", "; ", "\n"]),
)
def test_quoted_words_come_back_as_they_went_in(commands, joint):
    line = joint.join(
        " ".join(["tool", *("'" + word.replace("'", "'\\''") + "'" for word in words)])
        for words in commands
    )
    assert [step.words[1:] for step in parse.split(line)] == commands


@given(st.text("ab '\"\\$(){}<>|&;\n#=`-E", max_size=60))
def test_any_line_splits_into_parts_of_itself(line):
    assert all(step.text in line for step in parse.split(line))


def test_a_subshell_keeps_its_cd_to_itself():
    steps = parse.split("cd web; (cd src; make); ls")
    assert [each.cd for each in steps] == ["", "web", "web/src", "web"]


def test_a_pipeline_holds_only_the_commands_that_pipes_join():
    cd, first, last = parse.split("cd app && pytest 2>&1 | tail")
    assert cd.whole == "cd app"
    assert first.whole == last.whole == "pytest 2>&1 | tail"


def test_the_body_of_a_function_does_not_run():
    assert [each.program for each in parse.split("f() { rm a; }; ls")] == ["ls"]


@pytest.mark.parametrize(
    ("line", "writes"), [("ls > a", True), ("ls > /dev/null", False), ("ls 2>&1", False)]
)
def test_only_a_redirection_to_a_file_writes(line, writes):
    assert step(line).writes == writes


def test_powershell_gives_native_words_whole_and_passes_its_variables_on():
    line = "$env:CI = '1'; cd web; git log --format='%h %s' stash@{0} > out.txt"
    _, git = parse.split(line, "powershell")
    assert git.words == ["git", "log", "--format=%h %s", "stash@{0}"]
    assert (git.prefix, git.cd, git.targets) == (["CI=1"], "web", ["out.txt"])


def test_commands_sent_to_a_host_or_a_container_are_found():
    steps = parse.split("ssh -p 22 me@box 'make; ls' && kubectl exec web -- env && ssh")
    sent = [(each.inside, each.program) for each in parse.elsewhere(steps)]
    assert sent == [("box", "make"), ("box", "ls"), ("web", "env")]


def test_the_line_given_to_a_shell_is_split_too():
    _, make, ls = parse.split("cd web && sudo bash -lc 'make; ls'")
    assert (make.program, make.cd, make.prefix, make.is_nested) == ("make", "web", ["sudo"], True)
    assert ls.program == "ls"
