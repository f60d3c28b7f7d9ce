"""Write the site into a folder, or its sources for another builder."""

import shutil
from pathlib import Path

from memkb.errors import MemkbError
from memkb.publish import pages, theme
from memkb.publish.content import Content
from memkb.store.base import Base
from memkb.util.bulk import without_collections
from memkb.util.types import Json

_MARK = ".memkb-site"  # in a folder that memkb made, and so may empty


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


def _write_site(content: Content, folder: Path) -> Path:
    def write(path: str, text: str) -> None:
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_bytes(text.encode())

    frames = theme.Theme(content.title, folder)
    for path, sheet in pages.sheets(content).items():
        write(f"{path}.html", frames.page(path, sheet()))
    for path, asset in pages.assets(content).items():
        write(path, asset())
    return folder / "index.html"


@without_collections()
def build(base: Base, out: Path | None, proposed: bool, sources: bool = False) -> Json:
    content, folder = Content(base, proposed), out or Path(base.root, "public")
    if not out and folder.is_symlink():
        raise MemkbError(f"{folder} is a link. Name a folder for the site with --out.")
    _claim(folder)
    if not out and not (folder / ".gitignore").is_symlink():
        (folder / ".gitignore").write_text("*\n")
    if sources:
        index = theme.write_sources(folder, content.title, pages.sources(content))
    else:
        index = _write_site(content, folder)
    return {
        "path": str(folder.resolve()),
        "index": str(index.resolve()),
        "lessons": len(content.live),
        "warnings": content.warnings,
        "notices": content.notices,
    }
