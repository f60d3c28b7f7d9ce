"""An output that a client has moved to a file, leaving a notice and a preview. Hooks import this."""

import os
import re

from memkb.env import recorded

CUE = "Output too large"
_CUE_WITHIN = 60  # characters from the start of a result
# The patterns stay as text, so that only a hook which meets such a notice compiles them.
_NOTICE = (
    rf"(?s)\s*(?:<persisted-output>\s*)?{CUE}[^\n]*?[Ss]aved to: (?P<path>[^\n]+)\n"
    r"(?:.*?^Preview [^\n]*\n)?"
)
# A command can print such a notice itself, so only a file that a client would make is read.
_CLIENTS_FILE = r"[/\\](?:tool-results[/\\][\w-]+|[\w-]*-tool-output-[\w-]+)\.txt$"
_END_BYTES = 20_000


def _head_and_tail(path: str) -> str:
    with open(path, "rb") as file:
        data = file.read(2 * _END_BYTES)
        if file.read(1):
            whole_lines = data[:_END_BYTES].rpartition(b"\n")[0]
            file.seek(-_END_BYTES, os.SEEK_END)
            data = whole_lines + b"\n" + file.read()
    return data.decode("utf-8", "replace")


def ends(path: str) -> str:
    """The head and the tail of such a file, or of the copy that a hook kept. Nothing if both are gone."""
    if not re.search(_CLIENTS_FILE, path):
        return ""
    for place in (path, recorded.output_file(path)):
        if os.path.isfile(place) and not os.path.islink(place) and os.access(place, os.R_OK):
            return _head_and_tail(place)
    return ""


def split(text: str) -> tuple[str, str]:
    """The file that a result's notice names, if it has one, and the text after the notice."""
    if CUE not in text[:_CUE_WITHIN]:
        return "", text
    notice = re.match(_NOTICE, text, re.MULTILINE)
    if not notice:
        return "", text
    return notice["path"].strip(), text[notice.end() :]


def restored(text: str) -> str:
    """What the command printed. If the file is gone, that is the preview."""
    path, preview = split(text)
    if not path:
        return preview
    return ends(path) or preview
