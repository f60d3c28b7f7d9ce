"""Write a person's home folder as `~`, and leave those of containers and other hosts alone."""

import re

SETTLED = ""  # as the user of a text whose home folders have been dealt with

# Each level of JSON around a Windows path doubles its backslashes.
_SEPARATOR = r"(?:/|\\{1,4})"
_PATH_STARTS = (
    r"\b[A-Za-z]:",  # Windows
    r"/mnt/[a-z]",  # WSL
    r"(?<![\w.])/[a-z](?=/Users)",  # Git Bash
    r"/var(?=/home)",
    r"(?<![\w.~)}-])",  # not in the middle of another path
    r"(?<=\\[nt])",  # after a newline or a tab, as JSON writes them
)
# A name with a space is believed only where a well-known folder follows it.
_USER = (
    r"(?!Shared\b|linuxbrew\b)(?P<user>\w+ \w+(?=[\\/](?:AppData|Documents|Desktop|\.))|[\w.@-]+)"
)
_HOME = re.compile(
    rf"(?:{'|'.join(_PATH_STARTS)}){_SEPARATOR}(?:(?:Users|home){_SEPARATOR}{_USER}|root(?![\w.-]))"
)
# `_HOME` can start anywhere and so is slow. It is tried only this near to a cue.
_CUE = re.compile(r"[/\\](?:Users|home|root)\b")
_BEFORE_CUE = 9
_AFTER_CUE = 80

_IN_NAME = re.compile(r"-(?<=[/\\-]-)(?:Users|home)-[^\W_]+(?=-)")  # a path used as a name
# After these comes a path in a container, on another host or in an API.
_ELSEWHERE = re.compile(
    r"""(?:(?:^|\s)(?!\S*PATH)\S+:|\b(?:target|dst)=|\bapi |(?:-w|--workdir)[ =])["']?$"""
)
_ELSEWHERE_REACH = 200
_SERVICES = ("node", "app", "appuser", "runner", "vscode", "jenkins", "circleci", "jovyan")


def _owner(home: re.Match[str]) -> str:
    return home["user"] or "root"


def user_at(folder: str) -> str | None:
    """Whose home a folder lies in, if its path tells."""
    home = _HOME.match(folder)
    if home is None:
        return None
    return _owner(home)


def _is_elsewhere(home: re.Match[str]) -> bool:
    before = home.string[max(0, home.start() - _ELSEWHERE_REACH) : home.start()]
    return _ELSEWHERE.search(before) is not None


def _is_own(home: re.Match[str], user: str | None) -> bool:
    if user is None:
        return _owner(home) not in _SERVICES and not _is_elsewhere(home)
    if _owner(home).lower() != user.lower():
        return False
    if user == "root" or user in _SERVICES:
        # Containers have users of these names too.
        return not _is_elsewhere(home)
    return True


def without_homes(text: str, user: str | None) -> str:
    """The text with `~` for the user's home folder.

    With no `user`, any home may be theirs, unless the text shows that it is somewhere else.
    """
    if user == SETTLED or ("Users" not in text and "home" not in text and "root" not in text):
        return text
    parts = []
    done = 0
    for cue in _CUE.finditer(text):
        home = _HOME.search(text, max(done, cue.start() - _BEFORE_CUE), cue.end() + _AFTER_CUE)
        if home and home.start() <= cue.start() and _is_own(home, user):
            parts += [text[done : home.start()], "~"]
            done = home.end()
    text = "".join([*parts, text[done:]])
    if "-Users-" in text or "-home-" in text:
        return _IN_NAME.sub("-~", text)
    return text
