"""Gemini CLI's transcripts."""

import pytest
from support import transcripts as t
from support.folder import Folder
from support.reading import calls

from memkb.transcripts.reader import Transcript


def test_the_folder_is_taken_from_the_file_beside_its_chats(tmp_path):
    folder = Folder(tmp_path)
    folder.write(".project_root", "/work/app")
    text = t.gemini_lines(t.PODS).replace("[current working directory /work/shop]", "")
    assert Transcript(folder.write("chats/a.jsonl", text)).session.cwd == "/work/app"


@pytest.mark.parametrize(("signal", "status"), [("9", "failed"), ("(none)", "ok"), ("0", "ok")])
def test_a_command_that_a_signal_ended_has_failed(signal, status):
    [call] = calls(t.gemini([("make", f"building\nSignal: {signal}", 0)]))
    assert (call.output, call.status) == ("building", status)


def test_a_cancelled_call_is_no_failure():
    [call] = calls(t.gemini([("make", "words", 1)]).replace('"success"', '"cancelled"'))
    assert call.status == "refused"
