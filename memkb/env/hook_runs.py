"""When each client's hooks last ran, which `doctor` compares with its use. Hooks import this."""

import os

from memkb.env import journal, paths

_ANYWHERE = "hooks"
_BY_PROJECT = "project-hooks"
# Every session has one of these, and they are too rare for one more write to matter.
_TURN_MOMENTS = ("start", "prompt", "stop")


def _folder_of(root: str) -> str:
    return f"{_BY_PROJECT}/{paths.file_name(os.path.realpath(root))}"


def note(client: str, moment: str, cwd: str) -> None:
    journal.touch(f"{_ANYWHERE}/{client}.{moment}")
    if moment not in _TURN_MOMENTS:
        return
    if repo := paths.find_repo(cwd):
        journal.touch(f"{_folder_of(repo.root)}/{client}.{moment}")


def times(client: str, root: str = "") -> dict[str, float]:
    """The last run at each moment: anywhere, or in the repository at `root`."""
    folder = paths.user_dir("state", _ANYWHERE)
    # Hooks of earlier releases did not say where they ran.
    if root and os.path.isdir(paths.user_dir("state", _BY_PROJECT)):
        folder = paths.user_dir("state", _folder_of(root))
    if not os.path.isdir(folder):
        return {}
    found = {}
    for name in sorted(os.listdir(folder)):
        owner, _, moment = name.rpartition(".")
        if owner == client:
            found[moment] = os.path.getmtime(os.path.join(folder, name))
    return found
