"""Calls in a repository at /srv/shop, as triggers see them."""

from memkb.lesson.action import Root
from memkb.shell import parse

ROOT = Root("/srv/shop")
PATCH = "*** Begin Patch\n*** Update File: vendor/x.sh\n@@\n-a\n+b\n*** End Patch"


def sh(line, cwd="", shell=""):
    return ROOT.command(line, f"/srv/shop/{cwd}", shell)


def tool(name, **arguments):
    return ROOT.call(name, arguments, "/srv/shop")


def step(line):
    """The one command of a line."""
    [found] = parse.split(line)
    return found
