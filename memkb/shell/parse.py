"""Split a shell line into the simple commands that it would run. Nothing here runs anything."""

from __future__ import annotations

from memkb.shell.step import MAX_BYTES, Step, join_folders, past_flags

POWERSHELL = "powershell"
# Programs that can be given a line to run, and the grammar of that line.
_SHELLS = {
    **dict.fromkeys(["bash", "sh", "zsh", "dash"], "bash"),
    **dict.fromkeys(["pwsh", "powershell"], POWERSHELL),
}
_RUNS_A_LINE = ("-c", "-lc", "-ic", "-ec", "-command")
_MAX_DEPTH = 3  # of shells within shells
_CONTAINER_TOOLS = ("docker", "docker-compose", "podman", "kubectl", "oc")
# The flags of `ssh` and of a container's `exec` that take a value.
_SSH_VALUES = "-b -c -D -E -e -F -i -J -L -l -m -o -p -R -S -W"
_EXEC_VALUES = "-e --env --env-file -u --user -w --workdir -n --namespace -c --container --index"


def split(line: str, shell: str = "") -> list[Step]:
    """The simple commands of a line, in order. Quoted text and heredocs are never commands."""
    return _split(line, shell, depth=0)


def _split(line: str, shell: str, depth: int) -> list[Step]:
    # Each grammar is loaded only when it is needed, as hooks are in a hurry.
    if shell == POWERSHELL:
        from memkb.shell.powershell import commands
    else:
        from memkb.shell.posix import commands

    steps = []
    for step in commands(line):
        if depth >= _MAX_DEPTH or not _runs_a_line(step):
            steps.append(step)
            continue
        for inner in _split(step.words[-1], _SHELLS[step.program], depth + 1):
            inner.cd = join_folders(step.cd, inner.cd)
            inner.prefix = step.prefix + inner.prefix
            inner.is_nested = True
            steps.append(inner)
    return steps


def _runs_a_line(step: Step) -> bool:
    """Is it a shell whose last word is a line to run, as in `bash -lc 'make'`?"""
    if step.program not in _SHELLS or len(step.words) < 3:
        return False
    return step.words[-2].lower() in _RUNS_A_LINE


def is_understood(line: str, shell: str = "") -> bool:
    """Does the grammar read all of the line as the shell will? `split` makes the best of any."""
    if shell == POWERSHELL:
        from memkb.shell.powershell import is_understood
    else:
        from memkb.shell.posix import is_understood

    return len(line.encode()) <= MAX_BYTES and is_understood(line)


def elsewhere(steps: list[Step]) -> list[Step]:
    """The commands that some steps run on another host or in a container."""
    found = []
    for step in steps:
        if step.program == "ssh":
            found += _on_host(step)
        elif step.program in _CONTAINER_TOOLS and "exec" in step.words:
            found += _in_container(step)
    return found


def _on_host(step: Step) -> list[Step]:
    at = past_flags(step.words, 1, _SSH_VALUES)
    if at >= len(step.words):
        return []
    host = step.words[at].rpartition("@")[2]
    # ssh joins its arguments for the host's shell, so their quotes are gone by then.
    return _inside(host, " ".join(step.words[at + 1 :]))


def _in_container(step: Step) -> list[Step]:
    at = past_flags(step.words, step.words.index("exec") + 1, _EXEC_VALUES)
    if at >= len(step.words):
        return []
    start = past_flags(step.words, at + 1, _EXEC_VALUES)
    return _inside(step.words[at], " ".join(step.raw[start:]))


def _inside(place: str, line: str) -> list[Step]:
    if not (place and line):
        return []
    steps = split(line)
    for step in steps:
        step.inside = place
    return steps
