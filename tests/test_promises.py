"""What a release has offered keeps working, and the generated files say what it offers."""

import asyncio
import inspect
import json
import re
import shutil

import click
import generate
import pexpect
import pytest
from support import transcripts as t
from support.folder import ROOT, Folder

import memkb
from memkb import mcp
from memkb.cli import cli
from memkb.server import app, jobs


def commands(group=cli, path=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from (
            commands(command, (*path, name))
            if isinstance(command, click.Group)
            else [((*path, name), command)]
        )


def keys(value, path):
    """Each key of a JSON value, with the way to it."""
    for key, each in value.items() if isinstance(value, dict) else ():
        yield f"{path}.{key}"
        yield from keys(each[0] if isinstance(each, list) and each else each, f"{path}.{key}")


def surface(shop):
    yield from (f"memkb.{name}" for name in memkb.__all__)
    for name, member in vars(memkb.KnowledgeBase).items():
        if name == "__init__" or not name.startswith("_"):
            parameters = inspect.signature(member).parameters.values() if callable(member) else ()
            listed = (
                f"{n}:{p.name}" if p.kind is p.POSITIONAL_OR_KEYWORD else p.name
                for n, p in enumerate(parameters)
            )
            yield from (f"KnowledgeBase.{name} {each}".strip() for each in ("", *listed))
    for path, command in commands():
        yield from (
            " ".join(["memkb", *path, flag]).strip()
            for param in command.params
            for flag in param.opts
            if flag.startswith("-")
        )
    for tool in asyncio.run(mcp.server(None).list_tools()):
        yield from (f"mcp {tool.name} {name}" for name in tool.input_schema["properties"])
    root = str(shop.path / "kb")
    for path, methods in (
        app.create(root, jobs.FolderQueue(root), shop.path, [], True).openapi()["paths"].items()
    ):
        for method, route in methods.items():
            yield from (
                f"{method} {path} {name}".strip()
                for name in ("", *(each["name"] for each in route.get("parameters", ())))
            )
    shop.git("init", "-q", "--bare", "../remote.git")
    shop.git("remote", "set-url", "origin", "../remote.git")
    shop.git("push", "-q", "origin", "HEAD")
    path = shop.transcript(*t.PODS)
    shop.kb.ingest(shop.transcript(t.SUDO[0], name="other", day=3))
    taught = {"families": [shop.family("docker")], "title": "docker", "cause": "c", "tip": "t"}
    taught |= {"trigger": {"program": "docker"}, "error": "daemon"}
    calls = [
        ["ingest", "--approve", path],
        ["import", shop.write("a.md", "# Lessons\n- One.\n")],
        ["context", "kubectl pods"],
        ["search", "pods"],
        ["show", "kubectl"],
        ["replay", path],
        ["backlog"],
        ["history"],
        ["teach", "--dry-run", shop.write("taught.json", json.dumps([taught, {}]))],
        ["export", "--format", "json"],
    ]
    for call in (
        *calls,
        *(
            [name]
            for name in "approve list log check report stats prune rebuild sync doctor".split()
        ),
    ):
        yield from keys(shop.json(*call, *["--all"] * (call == ["approve"])), f"json {call[0]}")


def test_the_public_surface_only_grows(shop, tmp_path):
    now, pinned = sorted(set(surface(shop))), json.loads((ROOT / "tests/surface.json").read_text())
    (tmp_path / "surface.json").write_text(json.dumps(now, indent=0) + "\n")
    assert set(pinned) - set(now) == set(), "programs rely on these"
    assert now == pinned, (
        f"if the additions are meant to be public, copy {tmp_path}/surface.json to tests/"
    )


def test_a_base_in_format_1_opens_whole(tmp_path):
    shutil.copytree(ROOT / "tests/format-1", tmp_path / "base")
    base = Folder(tmp_path / "base", MEMKB_PROJECT="github.com/acme/shop")
    base.git("init", "-q")
    listed = base.json("list", "--status", "all")
    assert [each["status"] for each in listed["lessons"]] == ["approved"] * 4 + [
        "retired",
        "rejected",
    ]
    assert listed["warnings"] == base.json("check")["problems"] == []
    lesson = base.json("show", "kubectl")
    assert (lesson["failed"], lesson["worked"], lesson["seen"], len(lesson["evidence"])) == (
        t.PODS[0][0],
        t.PODS[1][0],
        2,
        2,
    )
    assert [
        item["kind"] for item in base.json("context", "list the pods in every namespace")["items"]
    ] == ["lesson", "reference"]
    assert base.json("show", "by-hand")["platform"] == ["macos"] and base.denial(t.PODS[0][0])
    assert base.learn(*t.PODS, *t.DIFF, *t.SUDO, *t.YAML, day=28)["lessons"] == []


@pytest.mark.parametrize(("path", "text"), generate.files().items(), ids=generate.files())
def test_generated_files_are_up_to_date(path, text):
    assert (ROOT / path).read_text("utf-8") == text, "run `make generate`"


def test_every_command_has_an_example_and_is_in_the_manual():
    manual = "".join(
        path.read_text("utf-8")
        for path in (ROOT / "site").glob("*.md")
        if path.name != "commands.md"
    )
    for path, command in commands():
        assert f"memkb {' '.join(path)}" in command.epilog and re.search(
            rf"(memkb |`){' '.join(path)}\b", manual
        ), path


def test_completion_and_no_color(taught):
    env = {"_MEMKB_COMPLETE": "bash_complete", "COMP_WORDS": "memkb ingest --dr", "COMP_CWORD": "2"}
    assert taught.memkb(**env) == "plain,--dry-run\n"
    coloured, bare = (
        pexpect.run(f"env {setting} memkb list", cwd=taught.path)
        for setting in ("A=1", "NO_COLOR=1")
    )
    assert b"\x1b[" in coloured and b"\x1b" not in bare


def test_a_lesson_cannot_steer_the_terminal(shop):
    shop.write("kb/lessons/x.md", "# Helm \x1b]0;owned\x07 rollback\n\nText \x1b[2J.\n")
    for command in ("list", "show x", "search helm", "context helm rollback"):
        output = pexpect.run(f"env NO_COLOR=1 memkb {command}", cwd=shop.path)
        assert b"rollback" in output and b"\x1b" not in output


def test_this_repository_is_a_sound_base():
    assert Folder(ROOT).json("check")["problems"] == []
