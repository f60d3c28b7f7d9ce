"""A person at a real terminal, and their editor."""

import os
import sys

import pexpect

from support.folder import Folder


def editor(folder, old, new):
    code = (
        f"#!{sys.executable}\nimport os, sys\np = sys.argv[1]\n"
        f"t = open(p).read().replace({old!r}, {new!r}, 1)\nopen(p, 'w').write(t)\nos.utime(p, (1, 1))\n"
    )
    path = Folder(folder.path.parent).write("editor", code)
    path.chmod(0o755)
    return {"EDITOR": str(path)}


def terminal(folder, command, **env):
    variables = os.environ | folder.env | env
    return pexpect.spawn(command, cwd=folder.path, env=variables, encoding="utf-8", timeout=60)


def answering(folder, command, prompt, answers, **env):
    """The screen before each time that a prompt comes, and then the rest."""
    screen, seen = terminal(folder, command, NO_COLOR="1", **env), []
    for answer in answers:
        screen.expect_exact(prompt)
        seen.append(screen.before)
        screen.sendline(answer)
    screen.expect(pexpect.EOF)
    return [*seen, screen.before]
