"""Whether a later command does the job of a failed one."""

import pytest
from support.rule_cases import failed, looks, once, worked
from support.rules import learn

WHICH_LATER_COMMAND_DOES_THE_SAME_JOB = {
    "a task with its words in another order": (
        once(failed("npm run lint:fix", 'Missing script: "lint:fix"'), worked("npm run fix-lint")),
        ["npm run has no lint:fix command; use fix-lint"],
    ),
    "an unlike subcommand with the same arguments": (
        once(
            failed("vault fetch kv/shop", 'unknown command "fetch" for "vault"'),
            worked("vault read kv/shop"),
        ),
        ["vault has no fetch command; use vault read"],
    ),
    "the same program for a missing one, whatever its arguments": (
        once(
            failed("tox -e lint", "bash: tox: command not found"),
            worked("uv run tox --parallel auto --skip-missing-interpreters list"),
        ),
        ["tox is not available; use uv run tox"],
    ),
    "a flag that belongs to another subcommand": (
        once(
            failed("gh pr diff 12 --files", "unknown flag: --files"),
            worked("gh pr view 12 --files"),
        ),
        ["gh pr diff has no --files; use gh pr view"],
    ),
    "the same, but much later": (
        once(
            failed("gh pr diff 12 --files", "unknown flag: --files"),
            *looks(4),
            worked("gh pr view 12 --files"),
        ),
        ["unresolved"],
    ),
    "another test runner": (
        once(failed("jest cart", "bash: jest: command not found"), worked("npm test cart")),
        ["jest is not available; use npm test"],
    ),
    "another launcher of the same kind": (
        once(
            failed("pip list --local", "bash: pip: command not found"),
            worked("uv pip list --local"),
        ),
        ["pip is not available; use uv pip"],
    ),
    "a stand-in for a missing program needs few like words": (
        once(
            failed("yarn build --mode a", "bash: yarn: command not found"),
            worked("pnpm build --c d"),
        ),
        ["yarn is not available; use pnpm build"],
    ),
    "another program with the very same arguments": (
        once(
            failed("mpirun 4 ./solve", "bash: mpirun: command not found"), worked("srun 4 ./solve")
        ),
        ["mpirun is not available; use srun"],
    ),
    "another program does not cure a wrong folder": (
        once(
            failed("cargo build --release", "error: could not find `Cargo.toml` in `/x`"),
            worked("zig build --release"),
        ),
        ["unresolved"],
    ),
    "a command that only looks does less": (
        once(
            failed("fmtx --write cart.py tax.py", "bash: fmtx: command not found"),
            worked("cat cart.py tax.py"),
        ),
        ["unresolved"],
    ),
    "a request for help is no second try": (
        once(failed("tox -e lint", "bash: tox: command not found"), worked("uv run tox --help")),
        ["unresolved"],
    ),
}


@pytest.mark.parametrize("case", WHICH_LATER_COMMAND_DOES_THE_SAME_JOB)
def test_which_later_command_does_the_same_job(case):
    sessions, expected = WHICH_LATER_COMMAND_DOES_THE_SAME_JOB[case]
    learned = learn(*sessions)
    assert learned.told == expected
