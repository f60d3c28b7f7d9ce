"""Cut a capture of a terminal into the commands that were typed there, and their outputs."""

import re
from typing import NamedTuple

_HEADER = re.compile(r"(?s)\A.*?(?:New Terminal Output|Current Terminal Screen):\n")
_PROMPT = re.compile(r"(?m)^(?:\(\S+\) )?[\w.-]+@[\w.-]+:(\S*)[#$](?: |$)")
_ECHO_CHARS = 500


class Prompt(NamedTuple):
    """A prompt on the screen, with all that stands before the next one."""

    cwd: str
    text: str

    def echoes(self, command: str) -> bool:
        # The terminal breaks a long line wherever it reaches the edge.
        return self.text.replace("\n", "").startswith(_first_line(command))

    def output_of(self, command: str) -> str:
        """The text after the echo of a command, and of its further lines after `>`."""
        echo = r"\n?".join(map(re.escape, _first_line(command)[:_ECHO_CHARS]))
        return re.sub(rf"\A{echo}.*\n?(?:>(?: .*)?\n)*", "", self.text)


def _first_line(command: str) -> str:
    return command.partition("\n")[0]


class Screen:
    def __init__(self, capture: str) -> None:
        lead, *rest = _PROMPT.split(_HEADER.sub("", capture).rstrip())
        self.lead = lead  # more output of a command from an earlier capture
        self.prompts = [Prompt(*pair) for pair in zip(rest[::2], rest[1::2], strict=True)]

    def places_of(self, commands: list[str]) -> dict[int, int]:
        """For the index of each command that the screen shows, the index of its prompt."""
        places = {}
        limit = len(self.prompts)
        # The search goes backwards, as a full screen repeats older output first.
        for number in reversed(range(len(commands))):
            for place in reversed(range(limit)):
                if self.prompts[place].echoes(commands[number]):
                    places[number] = place
                    limit = place
                    break
        return dict(sorted(places.items()))
