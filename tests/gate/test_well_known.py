"""The lessons of well-known errors, which need no fix to be seen."""

import tomllib

import pytest
from support.rule_cases import cured, pair
from support.rules import LINUX, WINDOWS, instead, learn, stops

from memkb.known_errors import patterns


def test_powershell_5_stops_any_and_outside_quotes():
    error = "At line:1 char:12\nThe token '&&' is not a valid statement separator in this version."
    calls = pair("git add -A && git commit -m a", error, "git add -A; git commit -m a")
    lesson = learn(calls, root=WINDOWS, shell="powershell").lesson
    assert "&&" in lesson.title and (lesson.platform, lesson.shell) == (["windows"], "powershell")
    assert stops(lesson, "npm ci && npm test", shell="powershell")
    assert not stops(lesson, "npm ci && npm test", shell="bash")
    assert not stops(lesson, "echo 'a && b'", shell="powershell")


def test_bsd_sed_is_stopped_on_any_file():
    error = 'sed: 1: "notes.txt": extra characters at the end of n command'
    lesson = learn([("sed -i 's/a/b/' notes.txt", error, 1)]).lesson
    assert instead(lesson, "sed -i 's/c/d/' x.py") == "sed -i '' 's/c/d/' x.py"
    for good in ("sed -i '' 's/a/b/' f", "sed -i.bak 's/a/b/' f", "sed -n 3p f"):
        assert not stops(lesson, good)


def test_git_bash_stops_any_unquoted_backslash_path():
    calls = [("cd C:\\code\\web", "bash: cd: C:codeweb: No such file or directory", 1)]
    lesson = learn(calls, root=WINDOWS, shell="bash").lesson
    assert stops(lesson, "cat src\\app.py", shell="bash") and not stops(lesson, "cat 'src\\app.py'")
    assert learn(calls, root=LINUX, shell="bash").lessons == []


def test_a_file_named_nul_gets_its_remedy_and_blocks_nothing():
    lesson = learn(cured("git add -A", "error: unable to index file 'nul'", "rm nul")).lesson
    assert "`rm nul`" in lesson.tip and lesson.trigger is None and lesson.error_pattern


def test_a_rebase_that_hangs_is_stopped_and_an_abort_runs():
    lesson = learn([("git rebase --continue", "Command timed out", 124)]).lesson
    assert instead(lesson, "git rebase --continue") == "GIT_EDITOR=true git rebase --continue"
    assert not stops(lesson, "git rebase --abort")


@pytest.mark.parametrize(
    ("failed", "error", "shell", "good"),
    [
        (
            "pip install x",
            "error: externally-managed-environment",
            "",
            'git commit -m "a; pip install x"',
        ),
        (
            "ls 2>/dev/null",
            "Could not find a part of the path 'C:\\dev\\null'.",
            "powershell",
            'ssh a "ls 2>/dev/null"',
        ),
        (
            "a && b",
            "The token '&&' is not a valid statement separator",
            "powershell",
            "ls # a && b",
        ),
        (
            "curl -X POST a",
            "Invoke-WebRequest : A parameter cannot be found",
            "powershell",
            "curl a/b-c -UseBasicParsing",
        ),
        (
            "ls --a=*",
            "zsh:1: no matches found: --a=*",
            "zsh",
            "bash -c 'grep -r x --include=*.go .'",
        ),
        (
            "sed -Ei 's/a/b/' f",
            'sed: 1: "f": invalid command code f',
            "",
            "sed -i '' 's/grep -i a/b/' f",
        ),
    ],
)
def test_a_well_known_trigger_leaves_quoted_text_alone(failed, error, shell, good):
    lesson = learn([(failed, error, 1)], shell=shell).lesson
    assert stops(lesson, failed, shell=shell) and not stops(lesson, good, shell=shell)


@pytest.mark.parametrize("table", patterns.TABLES)
def test_any_known_error_of_any_call_gives_sound_lessons_or_none(table):
    tool = "mcp__tracker__create_issue"
    rows = tomllib.loads(patterns.table(table).decode())["pattern"]
    tool = [(tool, {"title": "a", "note": "b"}), (tool, {"title": "a"})]
    shapes = [tool, ["acme up --fast web", "A=1 acme up web"], ["ssh a 'acme up'", "make setup"]]
    for error in (line for row in rows for line in row["examples"][:3]):
        for failed, worked in shapes:
            calls = [(failed, error, 1), (worked, "done", 0), (failed, "done", 0)]
            for session in (calls, calls[:2], calls[:1]):
                assert all(each.title and each.tip for each in learn(session, session).lessons)
