"""Split a shell line into the simple commands that it would run. Nothing here runs anything."""

from __future__ import annotations

from memkb.shell.step import MAX_BYTES, Step, join_folders, past_flags

POWERSHELL = "powershell"
_SHELLS = {
    **dict.fromkeys(["bash", "sh", "zsh", "dash"], ""),
    **dict.fromkeys(["pwsh", "powershell"], POWERSHELL),
}
_RUNS_A_LINE = ("-c", "-lc", "-ic", "-ec", "-command")
_MAX_DEPTH = 3
_SSH_VALUES = "-b -c -D -E -e -F -i -J -L -l -m -o -p -R -S -W"
_EXEC_VALUES = "-e --env --env-file -u --user -w --workdir -n --namespace -c --container --index"


def split(line: str, shell: str = "", _depth: int = 0) -> list[Step]:
    """The simple commands of a line, in order. Quoted text and heredocs are never commands."""
    # Each grammar is loaded only when it is needed, as hooks are in a hurry.
    if shell == POWERSHELL:
        from memkb.shell.powershell import commands
    else:
        from memkb.shell.posix import commands

    steps = []
    for step in commands(line):
        flag = step.words[-2].lower() if len(step.words) > 2 else ""
        if step.program not in _SHELLS or flag not in _RUNS_A_LINE or _depth >= _MAX_DEPTH:
            steps.append(step)
            continue
        for inner in split(step.words[-1], _SHELLS[step.program], _depth + 1):
            inner.cd, inner.prefix = join_folders(step.cd, inner.cd), step.prefix + inner.prefix
            inner.is_nested = True
            steps.append(inner)
    return steps


def is_understood(line: str, shell: str = "") -> bool:
    """Does the grammar read all of the line as the shell will? `split` makes the best of any."""
    if shell == POWERSHELL:
        from memkb.shell.powershell import is_understood
    else:
        from memkb.shell.posix import is_understood

    return len(line.encode()) <= MAX_BYTES and is_understood(line)


def _sent(step: Step) -> tuple[str, str]:
    """The host or the container that a step sends a line to, and that line."""
    words = step.words
    if step.program == "ssh":
        at = past_flags(words, 1, _SSH_VALUES)
        return "".join(words[at : at + 1]).rpartition("@")[2], " ".join(words[at + 1 :])
    if step.program in ("docker", "docker-compose", "podman", "kubectl", "oc") and "exec" in words:
        at = past_flags(words, words.index("exec") + 1, _EXEC_VALUES)
        start = past_flags(words, at + 1, _EXEC_VALUES)
        return "".join(words[at : at + 1]), " ".join(step.raw[start:])
    return "", ""


def elsewhere(steps: list[Step]) -> list[Step]:
    """The commands that some steps run on another host or in a container."""
    found = []
    for place, line in map(_sent, steps):
        for step in split(line) if place and line else ():
            step.inside = place
            found.append(step)
    return found
