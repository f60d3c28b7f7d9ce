"""Clones of one remote, and what a reviewer does with a branch."""

from support.folder import Folder


def clone(tmp_path, name):
    Folder(tmp_path).git("clone", "-q", "remote.git", name)
    return Folder(tmp_path / name, XDG_STATE_HOME=str(tmp_path / f"state-{name}"))


def check_out(reviewer, branch):
    reviewer.git("fetch", "-q")
    reviewer.git("checkout", "-q", "-B", "pr", f"origin/{branch}")


def merge(reviewer, branch, how="squash", delete=True):
    check_out(reviewer, branch)
    if how == "rebase":
        reviewer.git("rebase", "-q", "--force-rebase", "origin/main")
    reviewer.git("checkout", "-q", "-B", "main", "origin/main")
    reviewer.git(
        "merge",
        "-q",
        {"squash": "--squash", "merge": "--no-ff", "rebase": "--ff-only"}[how],
        "pr",
        "-m",
        "Merge",
    )
    if how == "squash":
        reviewer.git("commit", "-qm", "Lessons (#1)")
    reviewer.git("push", "-q", "origin", "main", *[f":{branch}"] * delete)
