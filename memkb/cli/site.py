"""`memkb site`: build or preview the lessons' site."""

import click

from memkb.cli.common import command, command_without_json, example, flag, space_of
from memkb.cli.output import near, say, warn
from memkb.kb import KnowledgeBase
from memkb.results.site import BuiltSite
from memkb.util.text import count


def _show_built(result: BuiltSite) -> None:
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
def site_build(kb: KnowledgeBase, out: str | None, proposed: bool, sources: bool) -> BuiltSite:
    """Build the site. It works from a folder and under any sub-path."""
    return kb.build_site(out, proposed=proposed, sources=sources)


@command_without_json("serve", "memkb site serve --port 8000")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="On 127.0.0.1."
)
@flag("--proposed", "Include proposals, marked as new.")
def site_serve(kb: KnowledgeBase, port: int, proposed: bool) -> None:
    """Preview the site. Each page is made when it is asked for, so a reload shows an edit."""
    from memkb.publish import preview

    base = space_of(kb).first_base()
    preview.serve(base, port, proposed, lambda url: say(f"Serving {url} (Ctrl+C stops it)"))


@click.group(
    "site", commands=[site_build, site_serve], epilog=example("memkb site build --out public")
)
def site() -> None:
    """A static site of the lessons, with search and evidence."""
