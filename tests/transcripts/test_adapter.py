"""What happens to every call, whatever its format."""

import pytest
from support import transcripts as t
from support.reading import calls, summary

from memkb.lesson import marker


def test_a_call_that_memkb_denied_is_no_failure():
    denial = marker.wrap(f"{marker.DENIAL} it failed before.")
    assert summary(t.pi([("make", denial, 1)])) == [("make", "", "refused")]


@pytest.mark.parametrize(("cwd", "shell"), [("C:/shop", "powershell"), ("/work/shop", "")])
def test_a_folder_with_a_drive_implies_the_clients_shell_on_windows(cwd, shell):
    [call] = calls(t.gemini([("make", "done", 0)]).replace("/work/shop", cwd))
    assert call.shell == shell
