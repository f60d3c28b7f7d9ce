"""Write a person's home folder as `~`, and leave those of containers and other hosts alone."""

import re

SETTLED = ""  # as the user of a text whose home folders have been dealt with
_HOME = re.compile(
    r"(?:\b[A-Za-z]:|/mnt/[a-z]|(?<![\w.])/[a-z](?=/Users)|/var(?=/home)|(?<![\w.~)}-])|(?<=\\[nt]))"
    r"(?:/|\\{1,4})(?:(?:Users|home)(?:/|\\{1,4})(?!Shared\b|linuxbrew\b)"
    r"(\w+ \w+(?=[\\/](?:AppData|Documents|Desktop|\.))|[\w.@-]+)|root(?![\w.-]))"
)
_CUE = re.compile(r"[/\\](?:Users|home|root)\b")
_IN_NAME = re.compile(r"-(?<=[/\\-]-)(?:Users|home)-[^\W_]+(?=-)")  # a path used as a name
# After these comes a path in a container, on another host or in an API.
_ELSEWHERE = re.compile(
    r"""(?:(?:^|\s)(?!\S*PATH)\S+:|\b(?:target|dst)=|\bapi |(?:-w|--workdir)[ =])["']?$"""
)
_SERVICES = ("node", "app", "appuser", "runner", "vscode", "jenkins", "circleci", "jovyan")


def user_at(folder: str) -> str | None:
    """Whose home a folder lies in, if its path tells."""
    found = _HOME.match(folder)
    return found[1] or "root" if found else None


def _is_own(found: re.Match[str], user: str | None) -> bool:
    name, before = found[1] or "root", found.string[max(0, found.start() - 200) : found.start()]
    if user is not None and name.lower() != user.lower():
        return False
    if user not in (None, "root", *_SERVICES):
        return True
    return (user is not None or name not in _SERVICES) and not _ELSEWHERE.search(before)


def without_homes(text: str, user: str | None) -> str:
    """With no `user`, any home may be theirs, unless the text shows that it is somewhere else."""
    if user == SETTLED or ("Users" not in text and "home" not in text and "root" not in text):
        return text
    parts, done = [], 0
    for cue in _CUE.finditer(text):
        found = _HOME.search(text, max(done, cue.start() - 9), cue.end() + 80)
        if found and found.start() <= cue.start() and _is_own(found, user):
            parts += [text[done : found.start()], "~"]
            done = found.end()
    text = "".join([*parts, text[done:]])
    return _IN_NAME.sub("-~", text) if "-Users-" in text or "-home-" in text else text
