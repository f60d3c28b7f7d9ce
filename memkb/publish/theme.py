"""The frame around each page, which MkDocs builds with Material.

memkb's pages are finished HTML, and those in folders all have the same frame. So MkDocs builds each
frame once, around a placeholder, where it would otherwise parse and frame every page anew.
"""

import logging
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import yaml
from markupsafe import Markup

from memkb.publish import inert
from memkb.publish.inert import Sheet
from memkb.publish.page import SCRIPT, STYLE
from memkb.publish.sitemap import MENU
from memkb.publish.templating import render
from memkb.util.types import Json

_ANY_PAGE_IN_A_FOLDER = "lesson/any"
_PLACEHOLDER = Sheet("MEMKB-TITLE", Markup("MEMKB-BODY"))
_SPACE_AROUND_LINES = re.compile(r"\s*\n\s*")
_TOP_HEADING = re.compile(r"<h1[ >].*?</h1>")

# A sitemap holds the day of the build, by which two builds of one commit would differ.
_UNUSED_FILES = ("sitemap.xml", "sitemap.xml.gz", "404.html", "assets/**/*.map")
# These are Material's own search, which this site does not use.
_UNUSED_FOLDERS = ("assets/javascripts/lunr", "assets/javascripts/workers")


def _palette(mode: str, *, scheme: str, icon: str, other_mode: str) -> Json:
    return {
        "media": f"(prefers-color-scheme: {mode})",
        "scheme": scheme,
        "primary": "black",
        "accent": "indigo",
        "toggle": {"icon": f"material/{icon}", "name": f"Switch to {other_mode} mode"},
    }


def _mkdocs_settings(title: str) -> Json:
    return {
        "site_name": inert.escape(title),
        "use_directory_urls": False,  # so that it works from a folder
        "theme": {
            "name": "material",
            "font": False,  # it would come from a third party
            # Each page holds the icons, so they are small ones.
            "icon": {"logo": "material/book"},
            "features": ["navigation.tabs"],
            "palette": [
                _palette("light", scheme="default", icon="moon-waning-crescent", other_mode="dark"),
                _palette("dark", scheme="slate", icon="brightness-7", other_mode="light"),
            ],
        },
        "plugins": [],
        "nav": [{name: f"{path}.md"} for name, path in MENU.items()],
        "not_in_nav": "/*/",
        "extra": {"generator": False},
        "extra_css": [STYLE],
        "extra_javascript": [SCRIPT],
    }


def write_sources(folder: Path, title: str, files: Mapping[str, str]) -> Path:
    """Write an MkDocs project of some files, and return the path of its mkdocs.yml."""
    for path, text in files.items():
        target = folder / "docs" / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(text.encode())
    settings = folder / "mkdocs.yml"
    settings.write_bytes(yaml.safe_dump(_mkdocs_settings(title), sort_keys=False).encode())
    return settings


def _run_mkdocs(settings: Path, out: Path) -> None:
    # Material prints a warning about MkDocs 2 when it is loaded, unless this is set by then.
    os.environ["NO_MKDOCS_2_WARNING"] = "1"
    from mkdocs.commands.build import build
    from mkdocs.config import load_config

    logging.getLogger("mkdocs").setLevel(logging.WARNING)
    build(load_config(str(settings), site_dir=str(out.resolve()), strict=True))
    for pattern in _UNUSED_FILES:
        for path in list(out.glob(pattern)):
            path.unlink()
    for folder in _UNUSED_FOLDERS:
        shutil.rmtree(out / folder, ignore_errors=True)


class Theme:
    """The frames of a site. Making one writes the theme's own files to `out`."""

    def __init__(self, title: str, out: Path) -> None:
        paths = [*MENU.values(), _ANY_PAGE_IN_A_FOLDER]
        placeholders = {f"{path}.md": _PLACEHOLDER.markdown for path in paths}
        with tempfile.TemporaryDirectory() as scratch:
            _run_mkdocs(write_sources(Path(scratch), title, placeholders), out)
        self._frames: dict[str, str] = {}
        for path in paths:
            file = out / f"{path}.html"
            frame = _SPACE_AROUND_LINES.sub("\n", file.read_text("utf-8"))
            # Material adds a heading to a page that has none, and each sheet brings its own.
            self._frames[path] = _TOP_HEADING.sub("", frame)
            file.unlink()

    def frame(self, path: str, sheet: Sheet) -> str:
        """The whole HTML document of a page."""
        if sheet.leads_to:
            return render("redirect.html", title=sheet.title, href=sheet.leads_to)
        frame = self._frames.get(path) or self._frames[_ANY_PAGE_IN_A_FOLDER]
        # The title goes in first, so that a lesson which quotes the placeholder keeps its text.
        frame = frame.replace(_PLACEHOLDER.title, inert.escape(sheet.title))
        before, _, after = frame.partition(_PLACEHOLDER.html)
        return before + sheet.html + after
