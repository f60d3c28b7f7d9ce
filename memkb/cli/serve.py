"""Commands that serve a base: as a site, over MCP, or over HTTP."""

import os

import click

from memkb.cli.common import command, flag, near, say, space_of, warn
from memkb.env import variables
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase
from memkb.util.text import count
from memkb.util.types import Json


@click.group("site", epilog="\b\nExample:\n  memkb site build --out public")
def site() -> None:
    """A static site of the lessons, with search and evidence."""


def _show_built(result: Json) -> None:
    say(f"Built {count(result['lessons'], 'lesson')} into {near(result['index'])}")
    for notice in result["notices"]:
        warn(notice)


@command("build", "memkb site build --proposed --out preview", _show_built)
@click.option("--out", metavar="DIR", help="By default, public/ in the base, which git ignores.")
@flag(
    "--proposed",
    "Include proposals and what this checkout changes, each marked: a preview for a request.",
)
@flag("--sources", "Write the Markdown pages and an mkdocs.yml, for another site builder.")
def site_build(kb: KnowledgeBase, out: str | None, proposed: bool, sources: bool) -> Json:
    """Build the site. It works from a folder and under any sub-path."""
    return kb.build_site(out, proposed=proposed, sources=sources)


@command("serve", "memkb site serve --port 8000")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="On 127.0.0.1."
)
@flag("--proposed", "Include proposals, marked as new.")
def site_serve(kb: KnowledgeBase, port: int, proposed: bool) -> None:
    """Preview the site. Each page is made when it is asked for, so a reload shows an edit."""
    from memkb.publish import preview

    preview.serve(
        space_of(kb).first_base(),
        port,
        proposed,
        lambda url: say(f"Serving {url} (Ctrl+C stops it)"),
    )


site.add_command(site_build)
site.add_command(site_serve)


def _session_folder(given: str | None) -> str:
    """The project's folder. It is asked for at each call, as a client may know it only by then."""
    from memkb import clients
    from memkb.install import plugin

    if given is not None:
        if not os.path.isdir(folder := os.path.expanduser(given)):
            raise MemkbError(
                f"No project is open: {given!r} is no folder. Open one, and try again."
            )
        return folder
    if not plugin.is_its_folder(os.getcwd()):
        return os.getcwd()
    for client in clients.everyone():
        if os.path.isdir(folder := client.session_folder()):
            return folder
    raise MemkbError(
        "The client started memkb in the plugin's folder, and does not say where its session is. "
        "Use the `memkb` command, or run `memkb install` in place of the plugin."
    )


@command("mcp", "memkb mcp --folder ~/shop")
@click.option(
    "--folder", metavar="DIR", help="The project's folder, if the server starts elsewhere."
)
def mcp(kb: KnowledgeBase, folder: str | None) -> None:
    """Run the MCP server on stdio, with recall, record_failure, backlog, teach, feedback and status."""
    from memkb.mcp import server

    def open_kb(request: object, project: str, writes: bool) -> KnowledgeBase:
        if variables.is_disabled():
            raise MemkbError("memkb is turned off by MEMKB_DISABLE.")
        space = space_of(kb)
        there = KnowledgeBase(space.named, project=space.chosen, cwd=_session_folder(folder))
        if project and project != there.project:
            raise MemkbError(f"This server answers for {there.project}. Leave `project` out.")
        return there

    server(open_kb).run()


@command("serve", "MEMKB_TOKEN=$(openssl rand -hex 24) memkb serve --port 8765")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True)
def serve(kb: KnowledgeBase, host: str, port: int) -> None:
    """Serve the base over HTTP, for orchestrators and CI fleets. Needs the `server` extra."""
    try:
        from memkb.server.main import run
    except ImportError as error:
        raise MemkbError(
            f"`serve` needs the `server` extra ({error}). Install memkb again with [server]."
        ) from None
    run(space_of(kb).target().root, host, port, say)
