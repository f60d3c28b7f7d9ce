"""Write the site's source with an mkdocs.yml of its own, and have MkDocs build it."""

import logging
import os
import shutil
import tempfile
from pathlib import Path

import yaml

from memkb.errors import MemkbError
from memkb.publish import inert, pages
from memkb.publish.content import Content
from memkb.store.base import Base
from memkb.util.types import Json

_MARK = ".memkb-site"  # in a folder that memkb made, and so may empty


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
            "icon": {"logo": "material/book-open-variant"},
            "features": ["navigation.tabs"],
            "palette": [
                scheme("default", "light", "weather-night", "dark"),
                scheme("slate", "dark", "weather-sunny", "light"),
            ],
        },
        "plugins": [],
        "nav": [{name: f"{path}.md"} for name, path in pages.NAV.items()],
        "not_in_nav": "/*/",
        "extra": {"generator": False},
        "extra_css": [pages.STYLE],
        "extra_javascript": [pages.SCRIPT],
    }


def _write_sources(content: Content, folder: Path) -> Path:
    for path, text in pages.generate(content).items():
        target = folder / "docs" / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(text.encode())
    (folder / "mkdocs.yml").write_bytes(
        yaml.safe_dump(_settings(content.title), sort_keys=False).encode()
    )
    return folder / "mkdocs.yml"


def _claim(out: Path) -> None:
    """Empty the folder, if it is one that an earlier build made."""
    visible = (
        [path for path in out.iterdir() if not path.name.startswith(".")] if out.exists() else []
    )
    if visible and not (out / _MARK).exists():
        raise MemkbError(
            f"{out} holds other files, which a build would delete. Name an empty or new folder with --out."
        )
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARK).touch()
    for path in visible:
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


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


def build(base: Base, out: Path | None, proposed: bool, sources: bool = False) -> Json:
    content, folder = Content(base, proposed), out or Path(base.root, "public")
    if not out and folder.is_symlink():
        raise MemkbError(f"{folder} is a link. Name a folder for the site with --out.")
    _claim(folder)
    if not out and not (folder / ".gitignore").is_symlink():
        (folder / ".gitignore").write_text("*\n")
    if sources:
        index = _write_sources(content, folder)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            _run_mkdocs(_write_sources(content, Path(scratch)), folder)
        index = folder / "index.html"
    return {
        "path": str(folder.resolve()),
        "index": str(index.resolve()),
        "lessons": len(content.live),
        "warnings": content.warnings,
    }
