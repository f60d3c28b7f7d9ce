"""What common commands do: which only look, which edit or set up, and which stand in for which."""

import re
from itertools import pairwise

from memkb.shell.signature import SCENERY
from memkb.shell.step import Step
from memkb.shell.words import flag_name, program_name

# Programs, and subcommands of others, that only look.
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
_PRINTING_WORDS = frozenset("log logs diff show grep blame --log --log-failed".split())
_PROBES = frozenset("which where type command test [ Get-Command".split())
_ASKING_WORDS = ("--version", "--help", "-h", "version", "help")
_SHORT_VERSION_FLAGS = ("-v", "-V", "-version")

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

# Each family holds programs that can do one another's job.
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
_SELDOM_FAIL = frozenset("mkdir rm cp mv touch chmod".split())
_EDITING_WORDS = frozenset("--fix --write fmt format apply".split())
_REHEARSALS = frozenset("dryrun dry whatif noop preview simulate pretend".split())

# `pytest`, `nextest`, `test:unit` or `run_tests.sh`, or a runner with a name of its own.
_TEST_RUNNER = r"(?:py|vi|unit|c|next|run_?)?tests?(?:[:.]\w+)?|jest|mocha|rspec|phpunit|tox"
_IN_PLACE = r"-[a-z0-9]*i.*|--in-place"  # -i, -pi or -i.bak
# `path.write_text(...)`, `writeFileSync(...)` or `open(name, "w")`.
_WRITES_A_FILE = r"""write_?(?:text|bytes|File)|open\(.*['"][wa]b?['"]"""


def tool(step: Step) -> str:
    """The program without its version: `python3.12` is `python`."""
    return re.sub(r"^(python|pip|ruby|php)[\d.]+$", r"\1", step.program)


def script(step: Step) -> str:
    """The name of the file that an interpreter is given to run, if any."""
    if tool(step) not in _INTERPRETERS or not step.operands:
        return ""
    name = program_name(step.operands[0])
    return name if re.fullmatch(r"[\w.-]+\.\w+", name) else ""


def runs_tests(step: Step) -> bool:
    inner = step.layers[-1]
    tasks = [word for word in inner.operands[:3] if re.fullmatch(r"[a-z:]+", word)]
    names = [inner.program, script(inner), *tasks]
    return any(re.fullmatch(_TEST_RUNNER, name) for name in names) and not only_looks(inner)


def are_kin(one: str, other: str) -> bool:
    """Can two programs do one another's job, as `rg` and `grep` can?"""
    return any(one in family and other in family for family in _KIN)


def is_inline(step: Step) -> bool:
    """Is the program to run in the command line itself, as with `python -c` or a heredoc?"""
    inner = step.layers[-1]
    if tool(inner) not in _INTERPRETERS:
        return False
    flags = inner.words[1:3]
    return bool(step.script) or "-c" in flags or "-e" in flags


def edits(step: Step) -> bool:
    """Does it change the text of a file?"""
    if step.program in ("sed", "perl"):
        return step.writes or any(re.fullmatch(_IN_PLACE, word) for word in step.words)
    if is_inline(step):
        return re.search(_WRITES_A_FILE, step.text) is not None
    if step.writes and step.program in ("cat", "echo", "printf"):
        return True
    return step.program == "patch" or not _EDITING_WORDS.isdisjoint(step.words)


def _is_reader(step: Step) -> bool:
    return step.program in _READERS or step.words[0] in SCENERY


def only_looks(step: Step) -> bool:
    """Does it leave everything as it was?"""
    if _is_reader(step):
        return not step.writes and step.program not in _SETUP_PROGRAMS and not edits(step)
    return not _READING_VERBS.isdisjoint(step.operands[:2])


def prints_files(step: Step) -> bool:
    """Is its output other people's text, in which an error may only be quoted?"""
    if not only_looks(step):
        return False
    return _is_reader(step) or not _PRINTING_WORDS.isdisjoint(step.words[1:])


def is_probe(step: Step) -> bool:
    """Does it ask whether something is there, so that a no is an answer and not a failure?"""
    if step.words[0] in _PROBES or step.words[-1] in _ASKING_WORDS:
        return True
    # To a reader such as `grep` or `cat`, `-v` means something else.
    has_one_argument = len(step.words) == 2 and step.program not in _READERS
    return has_one_argument and step.words[1] in _SHORT_VERSION_FLAGS


def installs(step: Step) -> bool:
    """Does it install packages?"""
    inner = step.layers[-1]
    if inner.program in ("yarn", "bundle") and not inner.operands:
        return True
    if not {"git", "gh", "kubectl"}.isdisjoint([inner.program, *inner.words[1:2]]):
        return False
    # To another program than a package manager, `add` or `get` means something else.
    verbs = _INSTALL_VERBS if tool(inner) in _PACKAGE_MANAGERS else {"install"}
    return not verbs.isdisjoint(inner.operands[:2]) and not only_looks(inner)


def sets_up(step: Step) -> bool:
    """Does it prepare something that a later command may need?"""
    inner = step.layers[-1]
    verbs = set()
    for word in inner.operands[:4]:
        verbs.update(word.split(":"))
    # A script's name tells what it does: `./scripts/db-setup.sh`.
    if "/" in inner.words[0]:
        verbs.update(re.split(r"[\W_]", inner.program))
    is_setup = inner.program in _SETUP_PROGRAMS or not _SETUP_VERBS.isdisjoint(verbs)
    return is_setup and not only_looks(inner)


def changes_environment(step: Step) -> bool:
    """Does it put programs on the PATH, or choose their version?"""
    chooses = not {"activate", "use", "load"}.isdisjoint(step.words[1:3])
    return chooses or step.program in ("export", "source", ".", "ln")


def chosen_folder(step: Step) -> list[str]:
    """A task runner's flag for another folder or package, with its value: `--filter web`."""
    flags = TASK_RUNNERS.get(step.program, "").split()
    for flag, value in pairwise(step.words):
        # pnpm's `-r` chooses every package, and takes no value.
        if flag in flags and flag != "-r":
            return [flag, value]
    return []


def is_rehearsal(name: str) -> bool:
    """Is it a flag or a parameter with which a call only shows what it would do?"""
    letters = re.sub(r"[-_]", "", flag_name(name)).lower()
    return letters in _REHEARSALS or name in ("--check", "--diff", "--plan")


def seldom_fails(step: Step) -> bool:
    """Is it so dependable that an error which names no command must be another command's?"""
    is_git_add = step.program == "git" and step.operands[:1] == ["add"]
    return is_git_add or step.program in _SELDOM_FAIL


def clears(step: Step) -> bool:
    """Does it remove a file or end a process?"""
    return step.program in _CLEARS
