"""One simple command, and the commands that it starts. Hooks import this."""

from __future__ import annotations

from memkb.shell.words import is_absolute, program_name

MAX_BYTES = 20_000  # of a line without its heredocs, that a grammar is given
# Programs that run the rest of their arguments unchanged, with their flags that take a value.
_WRAPPERS = {
    **dict.fromkeys(["command", "builtin", "exec", "nohup", "time", "noglob", "stdbuf"], ""),
    **dict.fromkeys(["caffeinate", "setsid", "unbuffer", "winpty"], ""),
    **dict.fromkeys(["timeout", "gtimeout"], "-s -k"),
    **dict.fromkeys(["sudo", "doas"], "-u -g -C"),
    **dict.fromkeys(["nice", "ionice", "watch"], "-n -c"),
    "env": "-u -C",
    "xargs": "-I -n -P -L -d -s",
}
# Programs that look up a command in an environment of their own, and the verbs that do so.
_RUNNERS = frozenset(["npx", "bunx", "pnpx", "uvx"])
_RUN_VERBS = frozenset(["exec", "x", "dlx", "proxy", "wrap"])
_ENVIRONMENTS = frozenset(  # each has a `run`
    "uv poetry pipenv pipx pdm hatch rye pixi conda mamba micromamba devbox doppler op dotenv".split()
)
_RUN_VALUES = "--with --extra --group --python --project --package -p -e -n --name --filter"
_RUNS_SCRIPTS = frozenset(["npm", "pnpm", "yarn", "bun"])  # their own flags may come before `exec`
_RUNS_ELSEWHERE = frozenset(["docker", "podman", "kubectl", "oc", "docker-compose", "ssh", "wsl"])
_PRINTS = frozenset(["echo", "printf", "grep", "rg", "man", "which", "git"])
_DIRECTORY_FLAGS = ("-C", "--prefix", "--cwd", "--dir", "--directory")
# Everyday programs. One that is not listed, and has one of these as its first word, is a proxy.
_EVERYDAY = frozenset(
    "git gh glab docker kubectl helm terraform aws gcloud az npm npx pnpm yarn bun node deno tsc "
    "vitest jest eslint prettier python python3 pip uv pytest ruff mypy go cargo make dotnet mvn "
    "gradle curl wget psql ls cat grep rg find sed tree diff".split()
)
_NAMES_PROGRAMS = frozenset("type whereis where hash help tldr pgrep pkill killall cd".split())


class Step:
    """One simple command, seen through its environment prefix and wrappers such as `sudo`."""

    __slots__ = (
        *("cd", "inside", "is_nested", "prefix", "program", "raw", "script"),
        *("spans", "targets", "text", "whole", "words", "writes"),
    )

    def __init__(self, raw: list[str], words: list[str], prefix: list[str]) -> None:
        self.raw = raw  # the words as typed
        self.words = words  # as the program gets them
        self.prefix = prefix
        self.program = program_name(words[0])
        self.text = self.whole = ""  # the command itself; the pipeline that it is in
        self.cd = ""  # where earlier `cd`s of the same line have led
        self.inside = ""  # the host or the container that it runs in
        self.is_nested = False  # it stands in the quoted line of `bash -c`
        self.script = ""  # its heredoc
        # The bytes of the line that its words take, the prefix included if that is typed with it.
        self.spans: list[tuple[int, int]] = []
        self.targets: list[str] = []  # the files of its redirections
        self.writes = False  # it sends its output to a file

    @property
    def operands(self) -> list[str]:
        """The arguments that are no flags, nor the folder in `git -C folder status`."""
        pairs = zip(self.words, self.words[1:], strict=False)
        return [w for before, w in pairs if w[:1] != "-" and before not in _DIRECTORY_FLAGS]

    @property
    def next_folder(self) -> str:
        """Where the next command of the line runs."""
        if self.program.lower() not in ("cd", "pushd", "set-location", "push-location"):
            return self.cd
        return join_folders(self.cd, (self.operands or ["~"])[-1])

    def _inner_start(self) -> int:
        """Where the words of the command that this one starts begin, or 0."""
        if self.program in _RUNNERS:
            return past_flags(self.raw, 1, _RUN_VALUES)
        at = past_flags(self.raw, 1, _RUN_VALUES) if self.program in _RUNS_SCRIPTS else 1
        if self.program in _RUNS_ELSEWHERE or self.program in _PRINTS or len(self.words) < at + 2:
            return 0
        verb, after = self.words[at : at + 2]
        is_everyday = self.program in _EVERYDAY or self.program in _NAMES_PROGRAMS
        if verb in _EVERYDAY and not is_everyday:
            return 1 if self.words[0].isalpha() else 0
        if verb == "run":  # `k6 run` and `npm run` take a file or a task, and no program
            starts_one = self.program in _ENVIRONMENTS or (after in _EVERYDAY and not is_everyday)
        else:
            starts_one = verb in _RUN_VERBS or (verb == "-m" and self.program.startswith("py"))
        if (
            starts_one
            and "--" in self.words[2:-1]
            and verb in ("exec", "x")
            and self.program != "npm"
        ):
            at = self.words.index("--")
        return past_flags(self.raw, at + 1, _RUN_VALUES) if starts_one else 0

    @property
    def inner(self) -> Step | None:
        """The command that this one starts: `pytest -x` in `uv run pytest -x`."""
        start = self._inner_start()
        if not 0 < start < len(self.raw):
            return None
        step = Step(self.raw[start:], self.words[start:], self.prefix + self.raw[:start])
        step.text, step.whole, step.script = self.text, self.whole, self.script
        step.cd, step.inside = self.cd, self.inside
        return step

    @property
    def layers(self) -> list[Step]:
        """This command and those that it starts, outermost first."""
        found = [self]
        while len(found) < 4 and (inner := found[-1].inner):
            found.append(inner)
        return found


def past_flags(words: list[str], at: int, valued: str) -> int:
    """Where the flags that start `at` end. `valued` names those that take a value."""
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in valued.split() else 1
    return at


def unwrap(raw: list[str], words: list[str], prefix: list[str]) -> Step:
    at = 0
    while (name := program_name(raw[at])) in _WRAPPERS and raw[at + 1 : at + 2] != ["-v"]:
        after = past_flags(raw, at + 1, _WRAPPERS[name]) + name.endswith("timeout")
        while after < len(raw) and "=" in raw[after]:
            after += 1
        if after >= len(raw):
            break
        at = after
    return Step(raw[at:], words[at:], prefix + raw[:at])


def join_folders(folder: str, step: str) -> str:
    return step if not folder or is_absolute(step) else f"{folder}/{step}".rstrip("/")
