import json

import pytest
from support import transcripts as t

from memkb.errors import FormatError
from memkb.transcripts.reader import Transcript

SPELLINGS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
}


def read(tmp_path, data):
    (path := tmp_path / "full.jsonl").write_bytes(data)
    transcript = Transcript(path)
    return transcript, [event for event in transcript.events() if event.kind == "shell"]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("write", t.FORMATS)
def test_every_format_gives_the_same_calls(tmp_path, write, spelling):
    transcript, events = read(tmp_path, SPELLINGS[spelling](write(t.PODS)))
    assert [(event.text, event.output.strip()) for event in events] == [call[:2] for call in t.PODS]
    assert [event.status for event in events] in (["failed", "ok"], ["unknown", "unknown"])
    assert transcript.session.cwd == "/work/shop" and transcript.warnings == []
    assert "unknown flag" in "".join(transcript.span(events[0].lines))


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("The user doesn't want to proceed with this tool use.", "refused"),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", "refused"),
        ("PreToolUse:Bash hook error: no", "refused"),
        ("Command timed out after 2m", "timeout"),
        ("Error", "failed"),
    ],
)
def test_calls_that_never_ran_are_told_from_failures(tmp_path, text, status):
    assert read(tmp_path, t.claude([("ls", text, None)]).encode())[1][0].status == status


def test_gemini_takes_its_folder_from_the_file_beside_its_chats(tmp_path):
    (tmp_path / "chats").mkdir()
    (tmp_path / ".project_root").write_text("/work/app")
    text = t.gemini_lines(t.PODS).replace("[current working directory /work/shop]", "")
    assert read(tmp_path / "chats", text.encode())[0].session.cwd == "/work/app"


def test_parallel_calls_pair_by_id(tmp_path):
    head, use1, result1, use2, result2 = t.claude(t.PODS).splitlines()
    events = read(tmp_path, "\n".join([head, use1, use2, result2, result1]).encode())[1]
    assert [(event.text, event.status, event.lines) for event in events] == [
        (t.PODS[1][0], "ok", (3, 4)),
        (t.PODS[0][0], "failed", (2, 5)),
    ]


def test_a_lone_surrogate_and_a_stray_byte_are_read(tmp_path):
    data = t.claude([("echo \ud83d", "caf#", 0)]).encode().replace(b"#", b"\xe9")
    assert [(event.text, event.output) for event in read(tmp_path, data)[1]] == [
        ("echo ?", "caf\ufffd")
    ]


@pytest.mark.parametrize("depth", [201, 100_000])
def test_deep_nesting_is_refused_by_name(tmp_path, depth):
    deep = '{"a":' * depth + "1" + "}" * depth
    transcript, events = read(tmp_path, (t.claude(t.PODS) + deep).encode())
    assert len(events) == 2 and transcript.warnings == [
        (6, "it is nested deeper than the limit of 200")
    ]
    with pytest.raises(FormatError, match="limit of 200"):
        read(tmp_path, deep.encode())


@pytest.mark.parametrize(
    "data", [b"", b"hello", b"\x89PNG\r\n", b"[1, 2]", json.dumps({"a": 1}).encode()]
)
def test_other_files_are_refused(tmp_path, data):
    with pytest.raises(FormatError, match=r"no transcript|empty"):
        read(tmp_path, data)
