"""Commands that serve a base: as a site, over MCP, or over HTTP."""

import os

import click

from memkb.cli.common import command, flag, near, say, space_of, warn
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


@command("mcp", "claude mcp add memkb -- memkb mcp")
def mcp(kb: KnowledgeBase) -> None:
    """Run the MCP server on stdio, with recall, record_failure, backlog, teach, feedback and status."""
    from memkb.mcp import server

    def open_kb(request: object, project: str, writes: bool) -> KnowledgeBase:
        if os.environ.get("MEMKB_DISABLE", "") not in ("", "0"):
            raise MemkbError("memkb is turned off by MEMKB_DISABLE.")
        if project and project != kb.project:
            raise MemkbError(f"This server answers for {kb.project}. Leave `project` out.")
        return kb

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
