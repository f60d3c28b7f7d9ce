"""What common commands do: which only look, which edit, which set up, and which stand in for which."""

import re

from memkb.shell.signature import SCENERY
from memkb.shell.step import Step
from memkb.shell.words import program_name

_READERS = frozenset(
    "cat bat ls dir tree find fd grep egrep rg ag sed awk cut tr nl less stat file du df diff cmp "
    "jq yq od xxd hexdump strings which where whereis type command ps pgrep lsof env printenv "
    "date uname whoami id basename dirname readlink realpath column man "
    "Get-Content Get-ChildItem Get-Command Get-Item Select-String Test-Path findstr".split()
)
_READING_VERBS = frozenset(
    "status log diff show blame grep ls-files ls-remote rev-parse view list ls logs checks "
    "describe info inspect search help version".split()
)
# Programs whose flags differ between GNU, BSD and Windows.
SYSTEM_TOOLS = frozenset(
    "cat ls find grep sed awk stat date du df head tail xargs readlink base64 cp mv rm mktemp "
    "ps sort tar timeout wc uniq cut diff netstat ping nc script touch install".split()
)
FOLDER_FLAGS = frozenset(
    "-C --prefix --cwd --dir --filter --manifest-path --workspace --workspaces -w".split()
)
# Programs whose commands come from a file in the folder, and their flags that choose another.
TASK_RUNNERS = {
    "npm": "--prefix --workspace --workspaces -w",
    "pnpm": "--dir --filter -C -F -r",
    "yarn": "--cwd",
    "bun": "--cwd --filter",
    "make": "-C -f",
    "just": "--justfile -f",
    **dict.fromkeys(["gradle", "gradlew"], "-p"),
    **dict.fromkeys(["rake", "task", "mise", "composer", "mix"], ""),
}
FOLDER_CHOOSERS = TASK_RUNNERS | {"cargo": "--manifest-path", "go": "-C", "mvn": "-f"}
_KIN = [
    frozenset(family.split())
    for family in (
        "rg grep egrep ggrep ag ack findstr Select-String",
        "strings grep",
        "fd fdfind find tree ls dir Get-ChildItem",
        "cat od xxd hexdump",
        "cat bat type Get-Content",
        "head tail Select-Object",
        "wc Measure-Object",
        "rm del Remove-Item",
        "cp copy Copy-Item",
        "mv move Move-Item",
        "mkdir touch New-Item",
        "sed gsed perl awk gawk",
        "jq yq python node",
        "python py",
        "pip uv pipx conda mamba poetry",
        "pytest unittest tox nox",
        "pyflakes flake8 ruff pylint",
        "black ruff yapf",
        "mypy pyright ty",
        "npm pnpm yarn bun",
        "node bun deno tsx ts-node",
        "jest vitest mocha",
        "curl wget Invoke-WebRequest Invoke-RestMethod",
        "docker docker-compose podman",
        "make gmake just task cargo",
        "gradle gradlew",
        "mvn mvnw",
        "gcc cc clang g++ clang++",
        "md5sum md5",
        "sha256sum sha1sum shasum Get-FileHash",
        "netstat ss lsof",
        "ifconfig ip",
        "which where Get-Command",
        "convert magick sips rsvg-convert",
        "pwsh powershell",
        "terraform tofu",
        "mpirun mpiexec srun",
    )
]
_PACKAGE_MANAGERS = frozenset(
    "npm pnpm yarn bun deno corepack pip pipx uv poetry pdm pipenv conda mamba micromamba pixi cargo "
    "rustup go gem bundle composer dotnet nuget mix flutter dart pod apt apt-get apk dnf brew".split()
)
_INSTALL_VERBS = frozenset(
    "install i add ci sync download restore tidy get update deps.get require".split()
)
_SETUP_VERBS = frozenset(
    "build rebuild generate codegen compile migrate upgrade init trust allow login refresh start up "
    "use default clean config checkout switch stash pull fetch submodule vendor lock venv setup "
    "bootstrap prepare enable activate load".split()
)
_SETUP_PROGRAMS = frozenset(
    "export unset source . chmod chown mkdir ln dos2unix make cmake Set-ExecutionPolicy".split()
)
_CLEARS = frozenset("rm kill pkill killall fuser Stop-Process Remove-Item".split())
_INTERPRETERS = frozenset("python py node ruby perl php bun deno bash sh zsh tsx".split())


def tool(step: Step) -> str:
    """The program without its version: `python3.12` is `python`."""
    return re.sub(r"^(python|pip|ruby|php)[\d.]+$", r"\1", step.program)


def script(step: Step) -> str:
    """The file that an interpreter is given to run, if any."""
    name = program_name(step.operands[0]) if step.operands else ""
    return name if tool(step) in _INTERPRETERS and re.fullmatch(r"[\w.-]+\.\w+", name) else ""


def runs_tests(step: Step) -> bool:
    inner = step.layers[-1]
    names = [
        inner.program,
        script(inner),
        *(w for w in inner.operands[:3] if re.fullmatch(r"[a-z:]+", w)),
    ]
    runner = r"(?:py|vi|unit|c|next|run_?)?tests?(?:[:.]\w+)?|jest|mocha|rspec|phpunit|tox"
    return any(re.fullmatch(runner, name) for name in names) and not only_looks(inner)


def are_kin(one: str, other: str) -> bool:
    return any(one in family and other in family for family in _KIN)


def is_inline(step: Step) -> bool:
    """The program to run is in the command line itself."""
    inner = step.layers[-1]
    return tool(inner) in _INTERPRETERS and bool(
        step.script or {"-c", "-e"} & set(inner.words[1:3])
    )


def edits(step: Step) -> bool:
    if step.program in ("sed", "perl"):
        return step.writes or any(re.fullmatch(r"-[a-z0-9]*i.*|--in-place", w) for w in step.words)
    if is_inline(step):
        return bool(re.search(r"""write_?(?:text|bytes|File)|open\(.*['"][wa]b?['"]""", step.text))
    fixes = not {"--fix", "--write", "fmt", "format", "apply"}.isdisjoint(step.words)
    return (
        fixes
        or step.program == "patch"
        or (step.writes and step.program in ("cat", "echo", "printf"))
    )


def prints_files(step: Step) -> bool:
    """Its output is other people's text, in which an error may only be quoted."""
    prints = not {
        "log",
        "logs",
        "diff",
        "show",
        "grep",
        "blame",
        "--log",
        "--log-failed",
    }.isdisjoint(step.words[1:])
    return only_looks(step) and (prints or step.program in _READERS or step.words[0] in SCENERY)


def only_looks(step: Step) -> bool:
    if step.program in _READERS or step.words[0] in SCENERY:
        return not step.writes and step.program not in _SETUP_PROGRAMS and not edits(step)
    return not _READING_VERBS.isdisjoint(step.operands[:2])


def is_probe(step: Step) -> bool:
    """It asks whether something is there, so a no is an answer and not a failure."""
    asks = step.words[-1] in ("--version", "--help", "-h", "version", "help") or (
        step.words[1:] in (["-v"], ["-V"], ["-version"]) and step.program not in _READERS
    )
    return asks or step.words[0] in (
        "which",
        "where",
        "type",
        "command",
        "test",
        "[",
        "Get-Command",
    )


def installs(step: Step) -> bool:
    inner = step.layers[-1]
    bare = inner.program in ("yarn", "bundle") and not inner.operands
    is_manager = tool(inner) in _PACKAGE_MANAGERS  # to another program, `add` means something else
    verbs = not (_INSTALL_VERBS if is_manager else {"install"}).isdisjoint(inner.operands[:2])
    return bare or (
        verbs
        and {"git", "gh", "kubectl"}.isdisjoint([inner.program, *inner.words[1:2]])
        and not only_looks(inner)
    )


def sets_up(step: Step) -> bool:
    inner = step.layers[-1]
    verbs = {part for word in inner.operands[:4] for part in word.split(":")}
    if "/" in inner.words[0]:  # a script, such as `./scripts/db-setup.sh`
        verbs.update(re.split(r"[\W_]", inner.program))
    named = inner.program in _SETUP_PROGRAMS or not _SETUP_VERBS.isdisjoint(verbs)
    return named and not only_looks(inner)


def changes_environment(step: Step) -> bool:
    """It puts programs on the PATH, or chooses their version."""
    chooses = not {"activate", "use", "load"}.isdisjoint(step.words[1:3])
    return chooses or step.program in ("export", "source", ".", "ln")


def chosen_folder(step: Step) -> list[str]:
    """A task runner's flag for another folder or package, with its value: `--filter web`."""
    flags = TASK_RUNNERS.get(step.program, "").split()
    pairs = zip(step.words, step.words[1:], strict=False)
    return next(([flag, value] for flag, value in pairs if flag in flags and flag != "-r"), [])


def is_rehearsal(name: str) -> bool:
    """A flag or a parameter with which a call only shows what it would do."""
    letters = re.sub(r"[-_]", "", name.partition("=")[0]).lower()
    names = ("dryrun", "dry", "whatif", "noop", "preview", "simulate", "pretend")
    return letters in names or name in ("--check", "--diff", "--plan")


def seldom_fails(step: Step) -> bool:
    """In a line with others, an error that names no command is not this one's."""
    is_git_add = step.program == "git" and step.operands[:1] == ["add"]
    return is_git_add or step.program in ("mkdir", "rm", "cp", "mv", "touch", "chmod")


def clears(step: Step) -> bool:
    return step.program in _CLEARS
