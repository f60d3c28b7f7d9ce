"""`memkb mcp` and `memkb serve`: answer other programs, on stdio or over HTTP."""

import os

import click

from memkb import clients
from memkb.cli.common import command_without_json, space_of
from memkb.cli.output import say
from memkb.env import variables
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase


def _project_folder(given: str | None) -> str:
    """The folder of the project that the agent works in."""
    from memkb.install import plugin

    if given is not None:
        folder = os.path.expanduser(given)
        if not os.path.isdir(folder):
            raise MemkbError(
                f"No project is open: {given!r} is no folder. Open one, and try again."
            )
        return folder
    if not plugin.is_its_folder(os.getcwd()):
        return os.getcwd()
    # The plugin may lie in a clone of memkb, whose own base must not get this project's lessons.
    for client in clients.everyone():
        folder = client.session_folder()
        if os.path.isdir(folder):
            return folder
    raise MemkbError(
        "The client started memkb in the plugin's folder, and does not say where its session is. "
        "Use the `memkb` command, or run `memkb install` in place of the plugin."
    )


@command_without_json("mcp", "memkb mcp --folder ~/shop")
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
        # The folder is looked for at each call, as a client may know it only by then.
        there = KnowledgeBase(space.named, project=space.chosen, cwd=_project_folder(folder))
        if project and project != there.project:
            raise MemkbError(f"This server answers for {there.project}. Leave `project` out.")
        return there

    server(open_kb).run()


@command_without_json("serve", "MEMKB_TOKEN=$(openssl rand -hex 24) memkb serve --port 8765")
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
