"""What holds for every format: the same calls, exit codes and lines, however it is saved."""

import pytest
from support import transcripts as t
from support.reading import calls, read


def captured(calls):
    return t.jsonl(
        {
            "type": "memkb-call",
            "cwd": "/work/shop",
            "command": command,
            "output": output,
            "exit": code,
        }
        for command, output, code in calls
    )


FORMATS = [*t.FORMATS, captured]
WITHOUT_EXIT_CODES = [t.swe_agent, t.atif_terminal]
SPELLINGS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("write", FORMATS)
def test_every_format_gives_the_same_calls(write, spelling):
    transcript, events = read(SPELLINGS[spelling](write(t.PODS)))
    commands = [event for event in events if event.kind == "shell"]
    assert [(each.text, each.output.strip()) for each in commands] == [call[:2] for call in t.PODS]
    assert transcript.session.cwd == "/work/shop"
    assert transcript.warnings == []
    assert "unknown flag" in "".join(transcript.span(commands[0].lines))


@pytest.mark.parametrize("write", [each for each in FORMATS if each not in WITHOUT_EXIT_CODES])
def test_the_exit_code_alone_decides_the_status(write):
    text = write([("make", "the same words", code) for code in (0, 1, 2, 124, 130)])
    assert [call.status for call in calls(text)] == ["ok", "failed", "failed", "timeout", "refused"]


@pytest.mark.parametrize("write", WITHOUT_EXIT_CODES)
def test_a_format_without_exit_codes_claims_no_status(write):
    assert [call.status for call in calls(write(t.PODS))] == ["unknown", "unknown"]


@pytest.mark.parametrize("write", FORMATS)
def test_what_memkb_itself_printed_is_not_read(write):
    [call] = calls(write([("memkb show x", "error: unknown flag: --all", 0)]))
    assert call.output == ""
