"""Write the site into a folder, or its sources for another builder."""

import posixpath
import shutil
from pathlib import Path

from memkb.errors import MemkbError
from memkb.publish import sitemap, theme
from memkb.publish.content import Content
from memkb.results.site import BuiltSite
from memkb.store.base import Base
from memkb.util.bulk import without_collections

_MARKER = ".memkb-site"  # in a folder that memkb made, and so may empty


@without_collections()
def build(base: Base, out: Path | None, proposed: bool, sources: bool = False) -> BuiltSite:
    """Build into `out`, or else into public/ in the base."""
    content = Content(base, proposed)
    if out:
        folder = out
        _claim(folder)
    else:
        folder = _claim_usual_folder(base)

    if sources:
        index = theme.write_sources(folder, content.title, sitemap.sources(content))
    else:
        index = _write_site(content, folder)
    return {
        "path": str(folder.resolve()),
        "index": str(index.resolve()),
        "lessons": len(content.live),
        "warnings": content.warnings,
        "notices": content.notices,
    }


def _claim_usual_folder(base: Base) -> Path:
    # A link here may have come with a clone, and could lead a build to write anywhere.
    folder = Path(base.root, "public")
    if folder.is_symlink():
        raise MemkbError(f"{folder} is a link. Name a folder for the site with --out.")
    _claim(folder)
    ignore_file = folder / ".gitignore"
    if not ignore_file.is_symlink():
        ignore_file.write_text("*\n")
    return folder


def _claim(folder: Path) -> None:
    """Make a folder, or empty one that an earlier build made. Hidden files, such as .git, stay."""
    if not folder.exists():
        folder.mkdir(parents=True)
    visible = [path for path in folder.iterdir() if not path.name.startswith(".")]
    if visible and not (folder / _MARKER).exists():
        raise MemkbError(
            f"{folder} holds other files, which a build would delete. "
            "Name an empty or new folder with --out."
        )
    (folder / _MARKER).touch()
    for path in visible:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def _write_site(content: Content, folder: Path) -> Path:
    """Write every page and asset, and return the path of the front page."""
    frames = theme.Theme(content.title, folder)
    sheets = sitemap.sheets(content)
    assets = sitemap.assets(content)
    for subfolder in {posixpath.dirname(path) for path in [*sheets, *assets]}:
        (folder / subfolder).mkdir(exist_ok=True)
    for path, make_sheet in sheets.items():
        (folder / f"{path}.html").write_bytes(frames.frame(path, make_sheet()).encode())
    for path, make_asset in assets.items():
        (folder / path).write_bytes(make_asset().encode())
    return folder / "index.html"
