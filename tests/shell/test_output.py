"""Quick judgements on a call's output."""

import pytest

from memkb.shell import output

FRAMED = """\
Get-Item: a.ps1:2
Line |
   2 |  Get-Item x
     |  ~~~~~~~~~~
     | No such
     | path
"""


@pytest.mark.parametrize(
    ("command", "said", "is_clean"),
    [
        ("make", "", True),
        ("make", "0 errors", True),
        ("make 2>&1 | tail -3", "done", True),
        ("make | tail", "error: no rule", False),
        ("make || true", "", False),
        ("make 2>/dev/null", "", False),
        ("make &", "", False),
    ],
)
def test_a_call_is_clean_only_if_its_line_could_not_hide_a_failure(command, said, is_clean):
    assert output.is_clean(command, False, output.complaints(said)) == is_clean
    assert not output.is_clean(command, True, [])


def test_a_framed_error_of_powershell_becomes_one_line():
    assert output.unframed(FRAMED) == "Get-Item: No such path\n"
