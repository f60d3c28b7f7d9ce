"""Real shells and tools make the well-known errors, and the advised forms work in them."""

import json
import os
import pty
import select
import shutil
import signal
import subprocess
import termios
import threading
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support import rules

from memkb.known_errors import patterns
from memkb.lesson import pattern
from memkb.util.text import plain

pytestmark = pytest.mark.tools

ROWS = {
    row["name"]: row
    for table in ("shells", "windows", "systems", "tools")
    for row in tomllib.loads(patterns.table(table).decode())["pattern"]
}
SYSTEM = "/usr/bin:/bin"
SHELLS = {
    "bash": ("bash", "-c"),
    "zsh": ("zsh", "-f", "-c"),
    "powershell": ("pwsh", "-NoProfile", "-NonInteractive", "-Command"),
}
ENVIRONMENT = {
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.com",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.com",
    "PIP_CONFIG_FILE": os.devnull,
    "PIP_NO_INDEX": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "POWERSHELL_TELEMETRY_OPTOUT": "1",
    "POWERSHELL_UPDATECHECK": "Off",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_TELEMETRY": "false",
    "DO_NOT_TRACK": "1",
    "TERM": "dumb",
}
FILES = {
    "notes.txt": "a\nb\nac --dry-run total(\n",
    "a.txt": "one\n",
    "b.txt": "two\n",
    "cart.py": "total = 1\n",
    "cart.go": "// TODO\n",
    "cart.tsx": "total\n",
    "app/[id]/page.tsx": "page\n",
}
# A package that builds itself, so that pip needs no index.
BACKEND = """
import zipfile

def build_wheel(folder, *args, **options):
    name, info = "cart-1-py3-none-any.whl", "cart-1.dist-info"
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: cart\\nVersion: 1\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
"""
PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
CLONE = """
git init -q --bare -b main ../origin.git && git init -q -b main && git add -A && git commit -qm Start
git remote add origin ../origin.git && git push -qu origin main
"""
OTHERS_PUSH = """
git clone -q ../origin.git ../other && echo new > ../other/a.txt
git -C ../other commit -qam Theirs && git -C ../other push -q
"""
COMMIT = "echo mine > b.txt && git commit -qam Mine\n"
CONFLICT = """
git switch -qc cart && echo one > cart.py && git commit -qam One
git switch -q main && echo two > cart.py && git commit -qam Two
git rebase cart || true
echo both > cart.py && git add cart.py
"""


class Place:
    """A scratch project, and a shell that runs commands in it as an agent's client does."""

    def __init__(self, path):
        self.path, self.shell, self.folder, self.start_up = path, "bash", ".", ""
        self.env = ENVIRONMENT | {name: os.environ[name] for name in ("HOME", "LANG")}
        self.env["GIT_CONFIG_NOSYSTEM"] = "1"
        self.env["PATH"] = self._all = f"{os.environ['TEST_TOOLS']}:{SYSTEM}"
        for name, text in FILES.items():
            self.write(name, text)

    def write(self, name, text, mode=0o644):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)

    def prepare(self, script):
        env = self.env | {"PATH": self._all}
        done = subprocess.run(["bash", "-ec", script], cwd=self.path, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr

    def only(self, *programs):
        """Make it a machine that has no other programs."""
        folder = self.path.parent / "bin"
        folder.mkdir()
        for name in programs:
            (folder / name).symlink_to(shutil.which(name, path=self._all))
        self.env["PATH"] = str(folder)

    def _start(self, command, output, **env):
        program, *flags = SHELLS[self.shell]
        return subprocess.Popen(
            [program, *flags, self.start_up + command],
            executable=shutil.which(program, path=self._all),
            cwd=self.path / self.folder,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    def _finish(self, command, reader, writer, seconds, **env):
        process, output, status = self._start(command, writer, **env), b"", None
        os.close(writer)
        with suppress(OSError), open(reader, "rb", buffering=0) as stream:  # a terminal ends in EIO
            while select.select([stream], [], [], seconds if output else 60)[0]:
                if not (more := stream.read(65536)):
                    break
                output += more
            else:
                os.killpg(process.pid, signal.SIGKILL)
                status = 124
        ended = process.wait()
        return command, plain(output.decode(errors="replace")), status or ended

    def run(self, command):
        """The call as `rules.learn` takes it: the command, its output and its exit status."""
        return self._finish(command, *os.pipe(), 60)

    def run_in_terminal(self, command, seconds=60, term="xterm"):
        """The same on 80 columns. A command that has printed times out after silent `seconds`."""
        reader, writer = pty.openpty()
        termios.tcsetwinsize(writer, (24, 80))
        return self._finish(command, reader, writer, seconds, TERM=term)

    def succeeds(self, command):
        call = _, output, status = self.run(command)
        assert status == 0, f"{command}\n{output}"
        return call

    def lesson(self, name, call, root=""):
        """The lesson of a failed call, which must be a row's and know the error again."""
        output, root = call[1], root or str(self.path)
        session = [(*call, {"cwd": os.path.normpath(f"{root}/{self.folder}")})]
        days = 2 if ROWS[name].get("waits") else 1
        learned = rules.learn(*[session] * days, root=root, shell=self.shell)
        assert [each.rule for each in learned.lessons] == [name], output
        lesson = learned.lesson
        assert not lesson.error_pattern or pattern.matches(lesson.error_pattern, output), output
        return lesson

    def stops(self, lesson, command):
        return rules.stops(lesson, command, folder=self.folder, shell=self.shell)

    def fails(self, name, command, run=None, **options):
        """The lesson that a command's real error gives."""
        lesson = self.lesson(name, (run or self.run)(command), **options)
        assert lesson.trigger or "trigger" not in ROWS[name]
        assert not lesson.trigger or self.stops(lesson, command)
        return lesson

    def shows(self, name, again="", **options):
        """A row's own two commands. `again` restores what the first success has changed."""
        row = ROWS[name]
        lesson = self.fails(name, row["failed"], **options)
        self.succeeds(row["worked"])
        assert not self.stops(lesson, row["worked"])
        if "change" in row:
            changed = rules.instead(lesson, row["failed"], folder=self.folder, shell=self.shell)
            assert changed
            self.prepare(again)
            self.succeeds(changed)
        return lesson


@pytest.fixture
def place(tmp_path):
    return Place(tmp_path / "shop")


@pytest.fixture
def zsh(place):
    place.shell = "zsh"
    return place


@pytest.fixture
def clone(place):
    place.prepare(CLONE)
    return place


@pytest.fixture(scope="session")
def powershell_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("powershell")


@pytest.fixture
def powershell(place, powershell_cache):
    """With none of the Unix programs, as on Windows. Its launcher needs dirname."""
    place.shell = "powershell"
    place.env |= {"TERM": "xterm", "DOTNET_TieredPGO": "0"}  # in colour, and quicker to start
    place.env["XDG_CACHE_HOME"] = str(powershell_cache)  # it starts faster with its profile
    place.only("dirname", "git", "python3")
    return place


# ---- POSIX shells ----


@pytest.mark.parametrize("name", [name for name in ROWS if name.startswith("zsh-")])
def test_zsh(zsh, name):
    zsh.shows(name)


@pytest.mark.parametrize(
    ("name", "failed", "worked"),
    [
        ("zsh-glob", "echo a?b=1", "echo 'a?b=1'"),
        ("zsh-glob", "cat app/[id]/page.tsx", "cat 'app/[id]/page.tsx'"),
        ("zsh-equals", "[ a == a ]", "[ a = a ]"),
        ("zsh-bashism", "x=A; echo ${x,,}", "bash -c 'x=A; echo ${x,,}'"),
        ("zsh-bashism", "shopt -s globstar", "bash -c 'shopt -s globstar'"),
        ("zsh-bashism", "read -a x < a.txt", "bash -c 'read -a x < a.txt'"),
        ("zsh-bashism", "read -p Name x < a.txt", "bash -c 'read -p Name x < a.txt'"),
        ("zsh-brackets", "echo total[", "echo 'total['"),
        ("zsh-glob", "echo app/(shop)/page.tsx", "echo 'app/(shop)/page.tsx'"),
    ],
)
def test_other_forms_in_zsh(zsh, name, failed, worked):
    lesson = zsh.lesson(name, zsh.run(failed))
    zsh.succeeds(worked)
    assert not zsh.stops(lesson, worked)


@pytest.mark.parametrize("shell", ["bash", "zsh"])
@pytest.mark.parametrize("name", ["backticks", "noclobber", "gnu-sed"])
def test_both_shells(place, shell, name):
    place.shell = shell
    place.shows(name)


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_subfolder(clone, shell):
    clone.shell, clone.folder = shell, ROWS["subfolder"]["folder"]
    clone.write("web/package.json", "{}")
    clone.write("../bin/npm", "#!/bin/sh\ntest -e package.json\n", 0o755)
    clone.env["PATH"] = f"{clone.path.parent}/bin:{SYSTEM}"
    clone.shows("subfolder")


def test_printf(place):
    lesson = place.shows("printf-dash")
    place.fails("printf-dash", "printf '- one'")
    assert not place.stops(lesson, place.succeeds("printf '-'")[0])


@pytest.mark.parametrize("failed", ["", "sh -c '[[ -e a.txt ]]'"], ids=["source", "brackets"])
def test_dash(place, failed):
    place.only("bash")
    Path(place.env["PATH"], "sh").symlink_to(shutil.which("dash", path=SYSTEM))
    if failed:
        place.fails("plain-sh", failed)
    else:
        place.shows("plain-sh")


def test_asking_alias(zsh):
    zsh.write("../home/aliases", "alias cp='cp -i'\n")
    zsh.start_up = ". ~/aliases; eval "  # an alias counts only for text that is read after it
    zsh.shows("asking-alias")
    assert (zsh.path / "b.txt").read_text() == FILES["a.txt"]


@pytest.mark.parametrize("shell", ["bash", "zsh"])
@pytest.mark.parametrize("first_line", ["#!/usr/bin/env bash", "#!/bin/bash"])
def test_crlf_script(place, shell, first_line):
    place.shell = shell
    place.write("setup.sh", f"{first_line}\r\n\r\necho one\r\n", 0o755)
    place.shows("crlf-script")


@pytest.mark.parametrize(
    ("name", "root"),
    [
        ("bash-cmdlets", rules.WINDOWS),
        ("bash-backslashes", rules.WINDOWS),
        ("bash-backslashes", "C:\\other"),
    ],
    ids=["cmdlets", "the repository's path", "another path"],
)
def test_bash_as_on_windows(place, name, root):
    place.write("C:/code/shop/cart.py", "")
    place.shows(name, root=root)


# ---- PowerShell 7 ----

PARSER = [f"powershell-{name}" for name in ("heredoc", "colon", "pipe", "braces", "at")]
RUN_TIME = [
    f"powershell-{name}"
    for name in (
        "variables",
        "unix",
        "aliases",
        "range",
        "quoting",
        "constants",
        "brackets",
        "paths",
    )
]


@pytest.mark.parametrize("name", [*PARSER, *RUN_TIME])
def test_powershell(powershell, name):
    powershell.shows(name)


@pytest.mark.parametrize("name", RUN_TIME)
def test_powershell_framed(powershell, name):
    """In a script of several lines, every error is framed as a parser's is."""
    powershell.start_up = "$ErrorActionPreference = 'Stop'\n"
    call = powershell.run(ROWS[name]["failed"])
    assert "Line |" in call[1]
    powershell.lesson(name, call)


@pytest.mark.parametrize(
    ("name", "failed"),
    [
        ("powershell-colon", 'git commit -m "$n: one"'),
        (
            "powershell-quoting",
            r'$text = "say \"src/components/checkout/CartTotal.tsx\" now"; git tag $text',
        ),
    ],
)
def test_powershell_wrapped(powershell, name, failed):
    """A parser's message is broken to fit 80 columns."""
    call = powershell.run(failed)
    assert call[1].count("     | ") > 2
    assert powershell.stops(powershell.lesson(name, call), failed)


# ---- The system's programs ----


@pytest.mark.parametrize("shell", ["bash", "zsh"])
@pytest.mark.parametrize("name", ["no-python", "no-timeout"])
def test_missing_program(place, shell, name):
    place.shell = shell
    place.write("Makefile", "check:\n")
    place.only("python3", "make")
    place.shows(name)


def test_awk_that_is_not_gawk(place):
    place.only()
    Path(place.env["PATH"], "awk").symlink_to(shutil.which("mawk", path=SYSTEM))
    lesson = place.shows("bsd-awk")
    place.fails("bsd-awk", """awk '{ print gensub(/a/, "b", 1) }' notes.txt""")
    assert not place.stops(lesson, place.succeeds("""awk 'BEGIN { print strftime("%Y") }'""")[0])


def test_managed_python(place):
    place.write("cart/backend.py", BACKEND)
    place.write("cart/pyproject.toml", PROJECT)
    place.shows("managed-python")


@pytest.mark.parametrize("name", ["dash-pattern", *(n for n in ROWS if n.startswith("rg-"))])
def test_ripgrep(place, name):
    place.shows(name)


def test_grep_with_a_dash(place):
    place.fails("dash-pattern", "grep -n '--dry-run' notes.txt")
    place.succeeds("grep -n -- '--dry-run' notes.txt")


# ---- git ----

GIT = {
    "git-lock": "touch .git/index.lock",
    "git-ignored": "echo build > .gitignore && mkdir build && touch build/out.txt",
    "git-upstream": "git switch -qc cart",
    "git-diverged": OTHERS_PUSH + COMMIT,
    "git-unmerged": f"git switch -qc cart\n{COMMIT}git switch -q main",
    "git-behind": OTHERS_PUSH + COMMIT,
    "git-dirty": OTHERS_PUSH + "echo mine > b.txt",
    "git-worktree": "git switch -qc cart && git worktree add -q ../other main",
    "git-gone": "touch old.py && git add old.py && git commit -qm Old && git rm -q old.py",
}


@pytest.mark.parametrize("name", GIT)
def test_git(clone, name):
    clone.prepare(GIT[name])
    clone.shows(name)


def test_git_upstream_of_another_name(clone):
    clone.prepare("git switch -qc cart origin/main")
    clone.shows("git-upstream")


def test_git_editor(clone):
    clone.prepare(CONFLICT)
    clone.shows(
        "git-editor", again=f"git reset -q --hard origin/main; git branch -D cart{CONFLICT}"
    )


def test_git_editor_only_where_it_opens(clone):
    clone.prepare(CONFLICT.replace("rebase", "merge"))
    lesson = clone.fails("git-editor", "git merge --continue")
    clone.prepare("git merge --abort; git cherry-pick cart || git add cart.py")
    assert not clone.stops(lesson, clone.succeeds("git cherry-pick --continue")[0])


def test_git_pager(clone):
    clone.prepare('git commit -q --allow-empty -m "$(seq 99)"')
    clone.shows("git-pager", run=lambda command: clone.run_in_terminal(command, 1, "dumb"))
    assert clone.run_in_terminal(ROWS["git-pager"]["worked"], 10, "dumb")[2] == 0


def test_git_signing(clone):
    clone.prepare("""
        ssh-keygen -q -t ed25519 -a 1 -N locked -f ~/key
        git config gpg.format ssh && git config user.signingkey ~/key
        git config commit.gpgsign true && echo mine > b.txt && git add b.txt
    """)
    row = ROWS["git-signing"]
    clone.fails("git-signing", row["failed"])
    clone.prepare("ssh-keygen -q -p -P locked -N '' -f ~/key")
    clone.succeeds(row["worked"])


def test_git_protected(clone):
    """The remote's words are a hook's copy of GitHub's. How they are passed on is git's own."""
    words = "error: GH006: Protected branch update failed for $1."
    hook = f'#!/bin/sh\n[ "$1" != refs/heads/main ] || {{ echo "{words}"; exit 1; }}\n'
    clone.write("../origin.git/hooks/update", hook, 0o755)
    clone.prepare(COMMIT)
    clone.shows("git-protected")


# ---- gh ----

PULL = {"id": "PR_12", "number": 12, "title": "Add a cart", "state": "OPEN"}


@dataclass
class Request:
    path: str
    body: dict

    def answer(self):
        """A status and a body, with the errors worded as GitHub words them."""
        query, values = self.body.get("query", ""), self.body.get("variables", {})
        if self.path.endswith("/pulls/12"):
            return 200, "diff --git a/cart.py b/cart.py\n"
        if self.path.endswith("/user/repos"):
            if isinstance(self.body["private"], bool):
                return 201, {}
            message = """Invalid request.\n\nFor 'properties/private', "true" is not a boolean."""
            return 422, {"message": message}
        if values.get("owner") == "dev":
            message = "Could not resolve to a Repository with the name 'dev/shop'."
            return 200, {"errors": [{"message": message, "path": ["repository"]}]}
        if "addPullRequestReview" in query:
            if values["input"]["event"] == "COMMENT":
                return 200, {"data": {}}
            message = "Review Can not approve your own pull request"
            return 200, {"errors": [{"message": message, "path": ["addPullRequestReview"]}]}
        if "pullRequests(" in query:
            return 200, {"data": {"repository": {"pullRequests": {"nodes": [PULL]}}}}
        if "pullRequest(" in query:
            return 200, {"data": {"repository": {"pullRequest": PULL}}}
        return 404, {"message": "Not Found"}


class Hub(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, body = Request(self.path, json.loads(sent or "{}")).answer()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    do_GET = do_POST

    def log_message(self, *args):
        pass


@pytest.fixture
def gh(place):
    """gh speaks plain HTTP to github.localhost. The mock is its only proxy, and passes nothing on."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        place.env |= {"HTTP_PROXY": address, "HTTPS_PROXY": address, "GH_TOKEN": "made-up"}
        place.env |= {"GH_HOST": "github.localhost", "GH_REPO": "acme/shop"}
        yield place
        server.shutdown()


@pytest.mark.parametrize("name", ["gh-diff-paths", "gh-types", "gh-own-review", "gh-repository"])
def test_gh(gh, name):
    gh.shows(name)


@pytest.mark.parametrize(
    ("failed", "worked"),
    [
        ("gh pr diff 12 --stat", "gh pr diff 12"),
        ("gh pr diff 12 --stat", "gh pr diff 12 --name-only"),
        ("gh pr view 12 --json title,merged", "gh pr view 12 --json title"),
        ("gh pr view 12 --json title,merged", "gh pr view 12 --json title,state"),
    ],
)
def test_general_rules_with_gh(gh, failed, worked):
    call = gh.run(failed)
    lesson = rules.learn([call, gh.succeeds(worked)], root=str(gh.path), shell="bash").lesson
    assert lesson.rule not in ROWS
    assert not lesson.error_pattern or pattern.matches(lesson.error_pattern, call[1])
    assert gh.stops(lesson, failed.replace("12", "34"))
    assert not gh.stops(lesson, worked)
    changed = rules.instead(lesson, failed)
    assert changed
    gh.succeeds(changed)
