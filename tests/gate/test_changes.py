"""Each rule for a change, with a case in which it speaks and one in which it keeps silent."""

import pytest
from support.rule_cases import ELEVATED, LESSONS, cured, failed, once, pair, twice, worked
from support.rules import EDIT, instead, learn

from memkb.gate import changes


@pytest.mark.parametrize("title", LESSONS)
def test_one_session_is_enough_for_a_strong_change(title):
    rule, calls, trigger = LESSONS[title]
    learned = learn(calls)
    assert (learned.lesson.title, learned.lesson.rule) == (title, rule)
    assert learned.lesson.trigger == trigger
    assert learned.verdicts[0].sighting.worked[-1].text == calls[-1][0]


# By the rule that must keep silent.
NO_FIX = {
    "culprit: another task": pair(
        "make deploy", "make: *** No rule to make target 'deploy'.  Stop.", "make clean"
    ),
    "culprit: another target with a like name": pair(
        "make deploy-staging",
        "make: *** No rule to make target 'deploy-staging'.  Stop.",
        "make deploy",
    ),
    "culprit: a sibling task": pair(
        "npm run db:seed", 'Missing script: "db:seed"', "npm run db:reset"
    ),
    "culprit: the real thing for a rehearsal": pair(
        "gh repo delete x --dry-run", "unknown flag: --dry-run", "gh repo delete x --yes"
    ),
    "culprit: another script": pair("npm run lint", 'Missing script: "lint"', "npm run build"),
    "folder: a temporary one": pair(
        "cargo test", "error: could not find `Cargo.toml` in `/x`", "cd /tmp/try && cargo test"
    ),
    "quoting: another word": pair("stat a!b", "bash: a!b: event not found", "stat other"),
    "wrapper: another job": pair("gtimeout 9 make", "bash: gtimeout: command not found", "ls"),
    "launcher: another script": pair(
        "python3 -c 'import yaml'", "No module named 'yaml'", "uv run python3 -c 'import json'"
    ),
    "launcher: a temporary one": pair("lint -q", "bash: lint: command not found", "/tmp/x/lint -q"),
    "variable: another than the error names": pair(
        "python3 seed.py a", "KeyError: 'SHOP_DB'", "DEBUG=1 python3 seed.py b"
    ),
    "remedy: one branch": cured("./plan.sh", "ERROR: not on a feature", "git checkout 005-cart"),
    "remedy: a coincidence": cured(
        "git status", "fatal: not a git repository", "bd update a --claim"
    ),
    "remedy: only a look": cured("make seed", "Error: no such table: orders", "cat schema.sql"),
    "culprit: an unlike name": pair(
        "python3 runtests.py carts -v", "No module named 'carts'", "python3 runtests.py tax -v"
    ),
    "words: a rehearsal": pair(
        "helm upgrade web ./c", "Error: UPGRADE FAILED: timed out", "helm upgrade web ./c --dry-run"
    ),
    "words: a way round a policy": pair(
        "gh pr merge 8",
        "error: the branch policy prohibits it; add --admin",
        "gh pr merge 8 --admin",
    ),
    "remedy: a server in the background": [
        ("./smoke.sh", "error: cannot connect", 1),
        ("npm run start &", "", 0),
        ("./smoke.sh", "ok", 0),
    ],
    "words: more output": pair("make lint", "error: config.yml is invalid", "make lint --debug"),
    "words: another target": pair("ship deploy prod", "error: prod is frozen", "ship deploy dev"),
    "words: fewer tests": pair("cargo test", "error: linking with `cc` failed", "cargo test --doc"),
    "words: a temporary file": pair("gen /tmp/a.x", "error: /tmp/a.x is invalid", "gen /tmp/b.x"),
    "other-form: the same file": pair(
        "shellcheck deploy.sh", "bash: shellcheck: command not found", "./deploy.sh"
    ),
    "other-form: another subcommand": pair(
        "gh pr view 12 --repo a/b --short", "unknown flag: --short", "gh pr diff 12 --repo a/b"
    ),
    "escalated: after an edit": [
        ("gh pr list", "error connecting to api.github.com", 1),
        EDIT,
        ("gh pr list", "done", 0, ELEVATED),
    ],
}


@pytest.mark.parametrize("case", NO_FIX)
def test_a_later_success_that_proves_nothing_is_no_fix(case):
    learned = learn(NO_FIX[case])
    assert learned.lessons == [] and len(learned.reasons) == 1


def test_every_rule_for_a_change_has_a_yes_and_a_no():
    assert {rule for rule, _, _ in LESSONS.values()} == changes.RULES.keys()
    assert {case.partition(":")[0] for case in NO_FIX} == changes.RULES.keys()


def test_another_new_flag_is_not_taken_for_the_successor():
    calls = pair('ec add --title "Cart"', "No such option: --title", 'ec add "Cart" --scope web')
    assert learn(calls).lesson.tip == "Leave out `--title`. Its value goes there without a flag."


def test_a_test_runner_in_the_place_of_another_is_named_whole():
    calls = [
        ("python3 -m pytest", "/usr/bin/python3: No module named pytest", 1),
        ("python3 -m unittest discover", "Ran 4 tests in 0.1s\nFAILED (failures=1)", 1),
    ]
    assert learn(calls).lesson.tip == "Use `python3 -m unittest discover` instead."


def test_a_missing_wrapper_is_left_out_of_the_call_at_hand():
    calls = pair("shim bun run test", "zsh: command not found: shim", "bun run test")
    lesson = learn(calls).lesson
    assert (
        lesson.tip == "Leave out `shim`." and instead(lesson, "shim bun install") == "bun install"
    )


def test_a_flag_with_no_value_is_no_successor_in_a_command_that_acts():
    calls = pair("./sync.sh --quick", "unknown option --quick", "./sync.sh --all")
    assert learn(calls).lesson.change == {"kind": "drop", "old": "--quick"}


def test_a_wrapper_with_a_verb_is_left_out_whole():
    lesson = learn(
        pair("shim proxy gh pr list", "zsh: command not found: shim", "gh pr list")
    ).lesson
    assert instead(lesson, "shim proxy git status") == "git status"


WHAT_A_RETRY_SHOWS = {
    "two new flags leave the successor open": (
        once(failed("ship up --to dock", "unknown flag: --to"), worked("ship up --at dock --slow")),
        ["ship up has no --to; leave it out"],
    ),
    "a quoted name that stays is not the fix": (
        once(
            failed('psql -c "select cost from a"', 'ERROR:  column "cost" does not exist'),
            worked('psql -c "select b.x as cost from a, b"'),
        ),
        ["unresolved"],
    ),
    "flags go behind two dashes": (
        once(
            failed("cargo test --nocapture", "error: unexpected argument '--nocapture' found"),
            worked("cargo test -- --nocapture"),
        ),
        ["cargo test has no --nocapture; use -- --nocapture"],
    ),
    "a refused flag stays and another is added": (
        once(failed("ship up --fast", "unknown flag: --fast"), worked("ship up --fast --loud")),
        ["unresolved"],
    ),
    "one flag for another that the error names": (
        once(failed("pack out --zstd", "error: --zstd is broken here"), worked("pack out --gzip")),
        ["pack out fails with --zstd; use --gzip"],
    ),
    "a short flag with a long value says nothing": (
        twice(
            failed("pack out", "error: the moon is wrong"),
            worked("pack out -c 'a very long setting that goes on and on and on'"),
        ),
        ["unresolved", "unresolved"],
    ),
    "another inline script": (
        twice(
            failed("node -e 'a()'", "error: the moon is wrong"), worked("node --harmony -e 'a()'")
        ),
        ["unresolved", "unresolved"],
    ),
    "another job with another flag": (
        twice(failed("pack one two", "error: the moon is wrong"), worked("pack one three --loud")),
        ["unresolved", "unresolved"],
    ),
    "a path of one moment says nothing": (
        once(failed("tox -q", "bash: tox: command not found"), worked("PATH=/tmp/x/bin tox -q")),
        ["retry"],
    ),
    "a variable does not cure a wrong flag": (
        once(failed("ship up --fast", "unknown flag: --fast"), worked("CI=1 ship up")),
        ["ship up has no --fast; leave it out"],
    ),
    "other words in another folder": (
        once(failed("ship up --fast", "unknown flag: --fast"), worked("cd api && ship up")),
        ["ship up has no --fast; leave it out"],
    ),
    "git in another folder": (
        once(failed("git log", "fatal: not a git repository"), worked("cd api && git log")),
        ["retry"],
    ),
    "a wrapper that broke the command": (
        once(failed("rtk pytest -q", "No module named 'shop'"), worked("pytest -q")),
        ["pytest cannot find shop"],
    ),
    "another launcher does not cure failing code": (
        twice(
            failed("pytest -q", "FAILED tests/a.py::b\n1 failed in 0.1s"),
            worked("uv run pytest -q"),
        ),
        ["code_fix", "code_fix"],
    ),
    "another inline script in another language": (
        once(
            failed("python3 -c 'import yaml; load(cart)'", "No module named 'yaml'"),
            worked("ruby -e 'import yaml; load(cart)'"),
        ),
        ["unresolved"],
    ),
    "letters that are swapped": (
        once(failed("ship up --dri", "unknown flag: --dri"), worked("ship up --dir")),
        ["typo"],
    ),
    "two package managers are no slip": (
        once(failed("npm ci", "bash: npm: command not found"), worked("pnpm ci")),
        ["npm is not available; use pnpm ci"],
    ),
}


@pytest.mark.parametrize("case", WHAT_A_RETRY_SHOWS)
def test_what_a_retry_shows(case):
    sessions, expected = WHAT_A_RETRY_SHOWS[case]
    learned = learn(*sessions)
    assert learned.told == expected
