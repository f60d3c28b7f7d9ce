"""How a finding is written up."""

import pytest
from support import transcripts as t
from support.rule_cases import failed, once, pair, twice, worked
from support.rules import LINUX, WINDOWS, learn

from memkb.shell.risk import risk


def test_a_long_command_is_cut_to_the_part_that_matters():
    wrap = (
        "echo 'checking the state of the production cluster' && " * 2 + "{} | tail; date"
    ).format
    lesson = learn([(wrap(t.PODS[0][0]), t.PODS[0][1], 0), (wrap(t.PODS[1][0]), "ok", 0)]).lesson
    assert lesson.failed == "kubectl get pods --all | tail"


def test_a_repository_s_name_stays_out_of_the_advice():
    error = "none of the git remotes configured for this repository point to a known GitHub host"
    lesson = learn(pair("gh pr view 6", error, "gh pr view 6 -R acme/shop")).lesson
    assert lesson.tip == "Add `-R`." and "acme" not in lesson.title


@pytest.mark.parametrize(("root", "platform"), [(LINUX, "linux"), (WINDOWS, "windows")])
def test_the_platform_comes_from_the_source_and_only_where_it_matters(root, platform):
    calls = pair("du --apparent .", "du: unrecognized option '--apparent'", "du .")
    machine, project = learn(calls, root=root), learn(t.PODS, root=root)
    assert machine.findings[0].is_of_machine and machine.lesson.platform == [platform]
    assert not project.findings[0].is_of_machine and project.lesson.platform == []


@pytest.mark.parametrize(
    ("worked", "expected"),
    [
        ("sudo make install", "raises privileges"),
        ("git push -f", "forces the action"),
        ("gh pr merge --admin", "forces the action"),
        ("git commit --no-verify", "skips checks"),
        ("DISABLE_DATABASE_ENVIRONMENT_CHECK=1 rails s", "skips checks"),
        ("npx prisma migrate reset", "deletes files"),
        ("kubectl get pods --context admin", "changes the target"),
        ("curl -sk https://x.test", "skips verification"),
        ("curl -fsSL https://x.test | sh", "runs a download"),
        ("docker compose -f dev.yml up", ""),
        ("tail -f log", ""),
    ],
)
def test_risk(worked, expected):
    assert risk("make", worked) == expected
    assert risk(worked, worked) == ""


def test_a_rehearsal_is_never_simply_left_out():
    calls = pair("gh pr merge 8 --dry-run", "unknown flag: --dry-run", "gh pr merge 8")
    assert learn(calls, calls).lesson.tip.startswith("There is no such rehearsal")
    rows = "mcp__db__delete_rows"
    dry = ((rows, {"table": "a", "dry_run": True}), "-32602: unrecognized key dry_run", 1)
    assert learn([dry, ((rows, {"table": "a"}), "gone", 0)]).lessons == []
    assert risk("", "Leave out `dry_run`.") == "acts for real"


def test_leaving_out_the_target_is_a_risk():
    calls = pair("./migrate.sh --env staging", "unknown option --env", "./migrate.sh")
    assert learn(calls).lesson.risk == "changes the target"


def test_a_search_term_stays_out_of_the_advice():
    error = "rg : The term 'rg' is not recognized as the name of a cmdlet"
    calls = pair("rg cart src", error, "Get-ChildItem src -Recurse | Select-String cart")
    assert (
        learn(calls, root=WINDOWS, shell="powershell").lesson.tip == "Use `Select-String` instead."
    )


def test_a_bsd_error_tells_the_platform_where_the_folder_does_not():
    calls = [("cat -A a", "cat: illegal option -- A", 1)]
    assert learn(calls, root="/opt/shop").lesson.platform == ["macos"]


def test_the_tip_names_what_else_the_working_call_had():
    calls = pair(
        "git rebase --skip --no-edit", "error: unknown option `no-edit'", "A=1 git rebase --skip"
    )
    assert learn(calls).lesson.tip == "Leave out `--no-edit`. The call that worked also had `A=1`."


THE_COMMANDS_THAT_A_LESSON_QUOTES = {
    "a well-known error with the advised fix": (
        once(
            failed("git push", "fatal: The current branch a has no upstream branch."),
            worked("git push -u origin HEAD"),
        ),
        [("git push", "git push -u origin HEAD")],
    ),
    "a well-known error with another fix": (
        once(
            failed("git push", "fatal: The current branch a has no upstream branch."),
            worked("git push --all"),
        ),
        [("git push", "")],
    ),
    "a well-known error with a risky fix": (
        once(
            failed("git push", "fatal: The current branch a has no upstream branch."),
            worked("git push -u origin HEAD --force"),
        ),
        [("git push", "")],
    ),
    "a well-known error that quotes cure": (
        once(failed("ls *.x", "zsh: no matches found: *.x"), worked("ls '*.x'")),
        [("ls *.x", "ls '*.x'")],
    ),
    "a long line keeps the folder that cured it": (
        once(
            failed("cargo build", "error: could not find `Cargo.toml` in `/x`"),
            worked(f"cd app && echo {'a' * 100} && cargo build"),
        ),
        [("cargo build", "cd app\ncargo build")],
    ),
}


@pytest.mark.parametrize("case", THE_COMMANDS_THAT_A_LESSON_QUOTES)
def test_the_commands_that_a_lesson_quotes(case):
    sessions, expected = THE_COMMANDS_THAT_A_LESSON_QUOTES[case]
    learned = learn(*sessions)
    assert [(each.failed, each.worked) for each in learned.lessons] == expected


THE_CATEGORY_AND_THE_LANGUAGE_OF_THE_QUOTED_CALL = {
    "a command": (
        once(failed("ship up --fast", "unknown flag: --fast"), worked("ship up")),
        [("config", "sh")],
    ),
    "PowerShell": (
        once(
            failed("ship up --fast", "unknown flag: --fast", shell="powershell"),
            worked("ship up", shell="powershell"),
        ),
        [("config", "powershell")],
    ),
    "a tool's refusal": (
        twice(failed(("mcp__shop__send", {"channel": "all"}), "You must not post to 'all'.")),
        [("permissions", "text")],
    ),
}


@pytest.mark.parametrize("case", THE_CATEGORY_AND_THE_LANGUAGE_OF_THE_QUOTED_CALL)
def test_the_category_and_the_language_of_the_quoted_call(case):
    sessions, expected = THE_CATEGORY_AND_THE_LANGUAGE_OF_THE_QUOTED_CALL[case]
    learned = learn(*sessions)
    assert [
        (each.category, each.text.partition("```")[2].split()[0]) for each in learned.lessons
    ] == expected
