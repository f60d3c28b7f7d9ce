"""Read a transcript's text as memkb would."""

import tempfile
from pathlib import Path

from memkb.transcripts.reader import Transcript


def read(data):
    """The transcript of some text or bytes, and all its events. The file lies in the test's folder."""
    path = Path(tempfile.mkdtemp(dir=Path.cwd()), "full.jsonl")
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    transcript = Transcript(path)
    return transcript, list(transcript.events())


def calls(data):
    _, events = read(data)
    return [event for event in events if event.is_call]


def summary(data):
    """The text, the output and the status of each call."""
    return [(call.text, call.output, call.status) for call in calls(data)]
