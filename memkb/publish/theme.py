"""The site's frame, which MkDocs builds with Material.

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

from memkb.publish import inert, pages
from memkb.publish.inert import Sheet
from memkb.util.types import Json

_IN_FOLDER = "lesson/any"
_BLANK = Sheet("MEMKB-TITLE", "MEMKB-BODY")


def _settings(title: str) -> Json:
    def scheme(name: str, media: str, icon: str, other: str) -> Json:
        toggle = {"icon": f"material/{icon}", "name": f"Switch to {other} mode"}
        return {
            "media": f"(prefers-color-scheme: {media})",
            "scheme": name,
            "primary": "black",
            "accent": "indigo",
            "toggle": toggle,
        }

    return {
        "site_name": inert.text(title),
        "use_directory_urls": False,  # so that it works from a folder
        "theme": {
            "name": "material",
            "font": False,
            "icon": {"logo": "material/book"},  # each page holds the icons, so they are small ones
            "features": ["navigation.tabs"],
            "palette": [
                scheme("default", "light", "moon-waning-crescent", "dark"),
                scheme("slate", "dark", "brightness-7", "light"),
            ],
        },
        "plugins": [],
        "nav": [{name: f"{path}.md"} for name, path in pages.NAV.items()],
        "not_in_nav": "/*/",
        "extra": {"generator": False},
        "extra_css": [pages.STYLE],
        "extra_javascript": [pages.SCRIPT],
    }


def write_sources(folder: Path, title: str, files: Mapping[str, str]) -> Path:
    """Returns the path of their mkdocs.yml."""
    for path, text in files.items():
        target = folder / "docs" / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(text.encode())
    (folder / "mkdocs.yml").write_bytes(yaml.safe_dump(_settings(title), sort_keys=False).encode())
    return folder / "mkdocs.yml"


def _run_mkdocs(settings: Path, out: Path) -> None:
    os.environ["NO_MKDOCS_2_WARNING"] = "1"
    from mkdocs.commands.build import build as run
    from mkdocs.config import load_config

    logging.getLogger("mkdocs").setLevel(logging.WARNING)
    run(load_config(str(settings), site_dir=str(out.resolve()), strict=True))
    unused = [
        "sitemap.xml",
        "sitemap.xml.gz",
        "404.html",
    ]  # the first two hold the day of the build
    for path in [*map(out.joinpath, unused), *out.glob("assets/**/*.map")]:
        path.unlink(missing_ok=True)
    for name in ("lunr", "workers"):  # Material's own search, which this site does not use
        shutil.rmtree(out / "assets" / "javascripts" / name, ignore_errors=True)


class Theme:
    """Making one writes the theme's own files to `out`."""

    def __init__(self, title: str, out: Path) -> None:
        paths = [*pages.NAV.values(), _IN_FOLDER]
        with tempfile.TemporaryDirectory() as scratch:
            blanks = {f"{path}.md": _BLANK.markdown for path in paths}
            _run_mkdocs(write_sources(Path(scratch), title, blanks), out)
        self._frames = {}
        for path in paths:
            file = out / f"{path}.html"
            frame = re.sub(r"\s*\n\s*", "\n", file.read_text("utf-8"))
            self._frames[path] = re.sub(r"<h1[ >].*?</h1>", "", frame)  # each page has its own
            file.unlink()

    def page(self, path: str, sheet: Sheet) -> str:
        if sheet.leads_to:
            return (
                f'<!doctype html><meta charset="utf-8"><title>{inert.text(sheet.title)}</title>'
                f'<link rel="icon" href="data:,"><meta http-equiv="refresh" content="0;url={sheet.leads_to}">'
                f'<a href="{sheet.leads_to}">Its one lesson</a>\n'
            )
        frame = self._frames.get(path) or self._frames[_IN_FOLDER]
        frame = frame.replace(_BLANK.title, inert.text(sheet.title))
        before, _, after = frame.partition(_BLANK.html)
        return before + sheet.html + after
