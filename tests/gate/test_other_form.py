"""The last rule for a change, which must not take any later command for the fix."""

import pytest
from support.rule_cases import failed, looks, once, worked
from support.rules import EDIT, learn

WHEN_ANOTHER_FORM_IS_NO_FIX = {
    "a usage error, and a like job much later": (
        once(
            failed(
                "pack out cart",
                "usage: pack [-h] FILE\npack: error: the following arguments are required: FILE",
            ),
            *looks(4),
            worked("zip out cart"),
        ),
        ["unresolved"],
    ),
    "another program after edits": (
        once(failed("pack out cart", "No module named 'yaml'"), EDIT, worked("zip out cart now")),
        ["unresolved"],
    ),
    "another program of one moment": (
        once(
            failed("pack out cart", "bash: pack: command not found"),
            worked("/tmp/x/zip out cart now"),
        ),
        ["unresolved"],
    ),
    "a command that edits does more": (
        once(
            failed("pack -i s/a/b/ cart", "bash: pack: command not found"),
            worked("sed -i s/a/b/ cart"),
        ),
        ["unresolved"],
    ),
}


@pytest.mark.parametrize("case", WHEN_ANOTHER_FORM_IS_NO_FIX)
def test_when_another_form_is_no_fix(case):
    sessions, expected = WHEN_ANOTHER_FORM_IS_NO_FIX[case]
    learned = learn(*sessions)
    assert learned.told == expected
