"""A person at a shell: `memkb run`, and the lines of `memkb shell-init` in the real shells."""

import os
import shutil

import pexpect
import pytest
from support.folder import Folder
from support.recalling import BAD, ERROR, GOOD

KUBECTL = (
    f'#!/bin/sh\ncase "$*" in *--all) echo "{ERROR}" >&2; exit 3 ;; *x) exit 4 ;; esac\necho NAME\n'
)


@pytest.fixture(autouse=True)
def kubectl(home, tmp_path, monkeypatch):
    Folder(tmp_path).write("tools/kubectl", KUBECTL).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'tools'}{os.pathsep}{os.environ['PATH']}")


def run(folder, line, status=0, *options):
    return folder.run("memkb", *options, "run", "--", *line.split(), status=status)


def test_run_learns_by_itself_and_then_names_the_fix_every_time(shop):
    assert run(shop, BAD, 3).stderr == f"{ERROR}\n"
    assert "Proposed a lesson: kubectl get has no --all" in run(shop, GOOD).stderr
    assert run(shop, GOOD).stderr == "" and run(shop, BAD, 3).stderr == f"{ERROR}\n"
    shop.memkb("approve", *shop.ids("proposed"))
    for _ in range(2):
        done = run(shop, "kubectl get svc --all", 3)
        assert done.stdout == "" and "try: kubectl get svc --all-namespaces" in done.stderr
    assert run(shop, "kubectl get x", 4).stderr == ""


def test_resolve_still_reports_and_approves_what_run_has_proposed(shop):
    run(shop, BAD, 3)
    run(shop, GOOD)
    [lesson] = shop.json("resolve", "--approve")["lessons"]
    assert lesson["status"] == "approved" and shop.ids() == [lesson["id"]]
    assert shop.json("resolve")["lessons"] == []


def test_run_uses_the_base_and_the_project_that_are_named(taught, tmp_path):
    options = "--kb", taught.path / "kb", "--project", "github.com/acme/shop"
    assert GOOD in run(Folder(tmp_path / "elsewhere"), BAD, 3, *options).stderr


SHELLS = {
    "bash": (".bashrc", "PS1='[$?]> '\nset -u\nHISTCONTROL=ignoreboth\n"),
    "zsh": (".zshrc", "PS1='[%?]> '\nunsetopt zle\nsetopt nounset\n"),
    "fish": (".config/fish/config.fish", "function fish_prompt; printf '[%s]> ' $status; end\n"),
}


@pytest.mark.parametrize(
    "shell", ["bash", *(pytest.param(name, marks=pytest.mark.tools) for name in ("zsh", "fish"))]
)
def test_the_start_up_lines_name_the_fix_after_a_failure_and_keep_its_status(taught, home, shell):
    name, own = SHELLS[shell]
    Folder(home).write(name, own + 2 * taught.memkb("shell-init", shell))
    program = shutil.which(shell, path=f"{os.environ.get('TEST_TOOLS', '')}:/usr/bin:/bin")
    screen = pexpect.spawn(
        program,
        cwd=taught.path,
        env=os.environ | {"TERM": "dumb"},
        encoding="utf-8",
        dimensions=(24, 300),
    )
    screen.expect_exact("[0]> ")

    def said(line, status):
        screen.sendline(line)
        screen.sendline("echo END''ED")
        screen.expect_exact("ENDED")
        before = screen.before
        screen.expect_exact("[0]> ")
        assert f"[{status}]> " in before
        return before

    assert said(BAD, 3).count(f"try: {GOOD}") == 1
    assert said(f"{BAD}\n\n{BAD}", 3).count(f"try: {GOOD}") == 2
    assert f"try: {GOOD} | cat" in said(f"{BAD} | cat", 0)
    for line, status in ((GOOD, 0), ("kubectl get x", 4), ("", 0)):
        assert "memkb" not in said(line, status)
    assert "Known pitfall" in said(f"cd /; {BAD}", 3)
    screen.close()
