"""A person at a terminal, and their editor."""

import os
import sys
from unittest import mock

import pexpect

from memkb import cli
from support.folder import Folder

_EDITOR = """#!{python}
import os, pathlib, sys
path = pathlib.Path(sys.argv[1])
path.write_text(path.read_text().replace({old!r}, {new!r}, 1))
os.utime(path, (1, 1))  # click knows a saved file by its changed time
"""


def editor(folder, old, new):
    """The variables that name an editor which replaces the first `old` with `new`."""
    code = _EDITOR.format(python=sys.executable, old=old, new=new)
    path = Folder(folder.path.parent).write("editor", code)
    path.chmod(0o755)
    return {"EDITOR": str(path)}


def typing(folder, keys, *argv, **options):
    """Like `Folder.call`, with a stdin that passes for a terminal at which `keys` are typed.

    It runs in this process. The end of the keys aborts a prompt, but `review` would wait on.
    """
    run = cli.run

    def run_at_terminal(words):
        sys.stdin.isatty = lambda: True
        run(words)

    with mock.patch.object(cli, "run", run_at_terminal):
        return folder.call(*argv, stdin=keys, **options)


def terminal(folder, command, **env):
    """A real process at a real terminal."""
    variables = os.environ | folder.env | env
    return pexpect.spawn(command, cwd=folder.path, env=variables, encoding="utf-8", timeout=60)


def answering(folder, command, prompt, answers, **env):
    """A real terminal's screen before each time that a prompt comes, and then the rest."""
    screen = terminal(folder, command, NO_COLOR="1", **env)
    seen = []
    for answer in answers:
        screen.expect_exact(prompt)
        seen.append(screen.before)
        screen.sendline(answer)
    screen.expect(pexpect.EOF)
    return [*seen, screen.before]
