"""Whether a later try has worked."""

import pytest
from support.rule_cases import failed, looks, once, twice, worked
from support.rules import learn

WHICH_LATER_SUCCESS_COUNTS = {
    "a retry that timed out": (
        once(failed("ship up --fast", "unknown flag: --fast"), ("ship up", "", 124)),
        ["unresolved", "transient"],
    ),
    "a retry whose errors are thrown away": (
        once(
            failed("python3 seed.py", "KeyError: 'SHOP_DB'"),
            worked("SHOP_DB=dev python3 seed.py 2>/dev/null"),
        ),
        ["unresolved"],
    ),
    "a search that ran and found nothing": (
        once(
            failed("rg --include x.py todo", "rg: unrecognized flag --include"),
            failed("rg todo", ""),
        ),
        ["ripgrep has no --include, unlike grep", "expected"],
    ),
    "tests that still fail behind a pipe": (
        once(
            failed("go test ./...", "KeyError: 'SHOP_DB'"),
            worked("SHOP_DB=dev go test ./... | cat", "FAIL"),
        ),
        ["unresolved"],
    ),
    "findings after an error that nothing explains": (
        twice(
            failed("lint src", "error: the moon is wrong"),
            failed("lint src --old", "a.py:1:1: F401 unused\nFound 1 error."),
        ),
        ["unresolved", "code_fix", "unresolved", "code_fix"],
    ),
    "a retry that meets another obstacle": (
        once(
            failed("tox -e lint", "bash: tox: command not found"),
            failed("uv run tox -e lint", "No module named 'tox'\nFound 1 error."),
        ),
        ["unresolved", "unresolved"],
    ),
    "the same error with exit status 0": (
        once(
            failed("ship up", "error: ship has no berth"),
            worked("ship up --berth", "moored\nerror: ship has no berth"),
        ),
        ["unresolved", "unresolved"],
    ),
    "the same error with other numbers": (
        once(
            failed("serve -p 80", "OSError: [Errno 98] Address already in use: port 80"),
            failed("serve -p 81", "OSError: [Errno 98] Address already in use: port 81"),
        ),
        ["transient", "transient"],
    ),
    "an edit is no distance": (
        once(
            failed("mpirun 4 ./solve", "bash: mpirun: command not found"),
            *[worked(("Read", {"file_path": "a.py"}))] * 4,
            worked("srun 4 ./solve"),
        ),
        ["mpirun is not available; use srun"],
    ),
    "a remedy long after an error that nothing explains": (
        twice(
            failed("ship up", "error: the moon is wrong"),
            worked("make setup"),
            *looks(9),
            worked("ship up"),
        ),
        ["unresolved", "unresolved"],
    ),
    "a new error after a wrong folder is its own failure": (
        once(
            failed("cargo build", "error: could not find `Cargo.toml` in `/x`"),
            failed("cd app && cargo build --fast", "error: unexpected argument '--fast' found"),
            worked("cd app && cargo build"),
        ),
        [
            "cargo build finds no project in the folder that it runs in; run it in app",
            "cargo build has no --fast; leave it out",
        ],
    ),
}


@pytest.mark.parametrize("case", WHICH_LATER_SUCCESS_COUNTS)
def test_which_later_success_counts(case):
    sessions, expected = WHICH_LATER_SUCCESS_COUNTS[case]
    learned = learn(*sessions)
    assert learned.told == expected
