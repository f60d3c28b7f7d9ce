"""Where a page lies in the site, and the way from it to the others."""

import functools
import re
from dataclasses import dataclass

from memkb.env import paths
from memkb.publish.inert import Sheet
from memkb.publish.templating import render

HOME = "index"
STYLE = "assets/memkb.css"
SCRIPT = "assets/memkb.js"
RANKING = "assets/memkb-rank.js"
SEARCH_INDEX = "assets/memkb-search.js"

_PLAIN_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,100}")
_FOLDER_PAGES = ("index", "readme")  # MkDocs takes these for the page of their folder


def page_name(name: str) -> str:
    """A file name for an id, a tag or a key: the name itself, where that is safe on every system."""
    if _PLAIN_NAME.fullmatch(name) and name not in _FOLDER_PAGES:
        return name
    return paths.file_name(name).lower()


@dataclass(frozen=True)
class Page:
    """One page. Its links are relative, so that the site works from a folder and any sub-path."""

    path: str  # from the site's root, without an ending
    directory_urls: bool = False  # pages are `path/index.html`, as MkDocs has them by default

    def _file_of(self, path: str) -> str:
        if self.directory_urls and path != HOME:
            return f"{path}/index.html"
        return f"{path}.html"

    @functools.cached_property
    def _to_root(self) -> str:
        return "../" * self._file_of(self.path).count("/")

    def asset(self, path: str) -> str:
        """The URL of a script or a style sheet."""
        return self._to_root + path

    def href(self, path: str) -> str:
        """The URL of another page."""
        return self._to_root + self._file_of(path)

    def fill(self, template: str, title: str, **values: object) -> Sheet:
        """This page's sheet, from a template that gets `page`, `title` and the values."""
        return Sheet(title, render(template, page=self, title=title, **values))
