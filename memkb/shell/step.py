"""One simple command, and the commands that it starts. Hooks import this."""

from __future__ import annotations

from memkb.shell.words import Span, is_absolute, program_name

MAX_BYTES = 20_000  # of a line without its heredocs, that a grammar is given
MAX_STEPS = 200  # of one line
_MAX_LAYERS = 4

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

# These look up a command in an environment of their own: `npx jest`, `pnpm dlx jest`, `uv run pytest`.
_RUNNERS = frozenset(["npx", "bunx", "pnpx", "uvx"])
_RUN_VERBS = frozenset(["exec", "x", "dlx", "proxy", "wrap"])
_ENVIRONMENTS = frozenset(
    "uv poetry pipenv pipx pdm hatch rye pixi conda mamba micromamba devbox doppler op dotenv".split()
)
_RUN_VALUES = "--with --extra --group --python --project --package -p -e -n --name --filter"
# Their own flags may come before the verb: `pnpm --filter web exec jest`.
_RUNS_SCRIPTS = frozenset(["npm", "pnpm", "yarn", "bun"])

# A program among the arguments of these does not run here, or does not run at all.
_RUNS_ELSEWHERE = frozenset(["docker", "podman", "kubectl", "oc", "docker-compose", "ssh", "wsl"])
_PRINTS = frozenset(["echo", "printf", "grep", "rg", "man", "which", "git"])
_NAMES_PROGRAMS = frozenset("type whereis where hash help tldr pgrep pkill killall cd".split())

# A program that is not listed here, and has one of these as its first argument, is a proxy for it.
_EVERYDAY = frozenset(
    "git gh glab docker kubectl helm terraform aws gcloud az npm npx pnpm yarn bun node deno tsc "
    "vitest jest eslint prettier python python3 pip uv pytest ruff mypy go cargo make dotnet mvn "
    "gradle curl wget psql ls cat grep rg find sed tree diff".split()
)
_CHANGES_FOLDER = ("cd", "pushd", "set-location", "push-location")
_DIRECTORY_FLAGS = ("-C", "--prefix", "--cwd", "--dir", "--directory")


class Step:
    """One simple command, seen through its environment prefix and wrappers such as `sudo`."""

    __slots__ = (
        "cd",
        "inside",
        "is_nested",
        "prefix",
        "program",
        "raw",
        "script",
        "spans",
        "targets",
        "text",
        "whole",
        "words",
        "writes",
    )

    def __init__(self, raw: list[str], words: list[str], prefix: list[str]) -> None:
        self.raw = raw  # the words as typed
        self.words = words  # as the program gets them
        self.prefix = prefix  # the variables and wrappers before the program
        self.program = program_name(words[0])
        self.text = ""  # the command itself
        self.whole = ""  # the pipeline that it is in
        self.cd = ""  # where earlier `cd`s of the same line have led
        self.inside = ""  # the host or the container that it runs in
        self.is_nested = False  # it stands in the quoted line of `bash -c`
        self.script = ""  # its heredoc
        self.spans: list[Span] = []  # of its words, and of the prefix if that is typed with it
        self.targets: list[str] = []  # the files of its redirections
        self.writes = False  # it sends its output to a file

    @property
    def operands(self) -> list[str]:
        """The arguments that are neither flags nor the folder in `git -C folder status`."""
        found = []
        before = self.words[0]
        for word in self.words[1:]:
            if word[:1] != "-" and before not in _DIRECTORY_FLAGS:
                found.append(word)
            before = word
        return found

    @property
    def next_folder(self) -> str:
        """Where the next command of the line runs."""
        if self.program.lower() not in _CHANGES_FOLDER:
            return self.cd
        targets = self.operands or ["~"]
        return join_folders(self.cd, targets[-1])

    @property
    def inner(self) -> Step | None:
        """The command that this one starts: `pytest -x` in `uv run pytest -x`."""
        start = _inner_start(self)
        if start is None or start >= len(self.raw):
            return None
        step = Step(self.raw[start:], self.words[start:], self.prefix + self.raw[:start])
        step.text = self.text
        step.whole = self.whole
        step.script = self.script
        step.cd = self.cd
        step.inside = self.inside
        return step

    @property
    def layers(self) -> list[Step]:
        """This command and those that it starts, outermost first."""
        found = [self]
        inner = self.inner
        while inner and len(found) < _MAX_LAYERS:
            found.append(inner)
            inner = inner.inner
        return found


def _inner_start(step: Step) -> int | None:
    """Where the words of the command that a step starts begin, if it starts one."""
    if step.program in _RUNNERS:
        return past_flags(step.raw, 1, _RUN_VALUES)
    if step.program in _RUNS_ELSEWHERE or step.program in _PRINTS:
        return None
    at = past_flags(step.raw, 1, _RUN_VALUES) if step.program in _RUNS_SCRIPTS else 1
    if len(step.words) < at + 2:
        return None
    verb, after = step.words[at : at + 2]
    if _is_proxy(step.program, verb):
        return 1 if step.words[0].isalpha() else None
    if not _is_run_verb(step.program, verb, after):
        return None
    # `mise exec node@20 -- jest` names tools before the dashes, but `npm exec jest -- -u` the command.
    if verb in ("exec", "x") and step.program != "npm" and "--" in step.words[2:-1]:
        at = step.words.index("--")
    return past_flags(step.raw, at + 1, _RUN_VALUES)


def _is_proxy(program: str, word: str) -> bool:
    return word in _EVERYDAY and program not in _EVERYDAY and program not in _NAMES_PROGRAMS


def _is_run_verb(program: str, verb: str, after: str) -> bool:
    """Does a program's first argument make it start another program?"""
    if verb == "run":
        # `k6 run` and `npm run` take a file or a task, and no program.
        return program in _ENVIRONMENTS or _is_proxy(program, after)
    return verb in _RUN_VERBS or (verb == "-m" and program.startswith("py"))


def past_flags(words: list[str], at: int, valued: str) -> int:
    """Where the flags that start `at` end. `valued` names those that take a value."""
    while at < len(words) and words[at].startswith("-"):
        if words[at] in valued.split():
            at += 1
        at += 1
    return at


def _past_wrapper(raw: list[str], at: int) -> int | None:
    """Where the wrapped command begins, if the word `at` is a wrapper that has one."""
    name = program_name(raw[at])
    # `command -v git` only looks the program up.
    if name not in _WRAPPERS or raw[at + 1 : at + 2] == ["-v"]:
        return None
    after = past_flags(raw, at + 1, _WRAPPERS[name])
    if name.endswith("timeout"):
        after += 1  # its duration
    while after < len(raw) and "=" in raw[after]:
        after += 1
    return after if after < len(raw) else None


def unwrap(raw: list[str], words: list[str], prefix: list[str]) -> Step:
    """The step of some words, with wrappers such as `sudo -u ops` moved into its prefix."""
    at = 0
    while after := _past_wrapper(raw, at):
        at = after
    return Step(raw[at:], words[at:], prefix + raw[:at])


def join_folders(folder: str, target: str) -> str:
    """Where `cd target` leads from a folder. An empty folder is the one that the line starts in."""
    if not folder or is_absolute(target):
        return target
    return f"{folder}/{target}".rstrip("/")
