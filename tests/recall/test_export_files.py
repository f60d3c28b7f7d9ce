"""An export loses nothing that a person has written."""

import pytest
from support.folder import Folder

from memkb import MemkbError
from memkb.lesson import marker
from memkb.recall import export_files

BLOCK = f"{marker.BLOCK_START}\nnew\n{marker.BLOCK_END}\n"


@pytest.mark.parametrize(
    ("old", "wanted"),
    [
        ("", BLOCK),
        ("Rules", f"Rules\n\n{BLOCK}"),
        ("Rules\n", f"Rules\n\n{BLOCK}"),
        (f"a\n{BLOCK.replace('new', 'old')}b", f"a\n{BLOCK}b"),
    ],
)
def test_a_block_takes_the_place_of_the_last_or_goes_at_the_end(tmp_path, old, wanted):
    path = Folder(tmp_path).write("AGENTS.md", old)
    export_files.write_block(path, BLOCK)
    assert path.read_text() == wanted


def test_a_block_without_its_end_is_left_alone(tmp_path):
    path = Folder(tmp_path).write("AGENTS.md", f"{marker.BLOCK_START}\nMine.")
    with pytest.raises(MemkbError, match="Restore it"):
        export_files.write_block(path, BLOCK)
    assert path.read_text().endswith("Mine.")


def test_a_link_stays_a_link_and_its_file_keeps_its_mode(tmp_path):
    path = Folder(tmp_path).write("AGENTS.md", "Rules\n")
    path.chmod(0o600)
    link = tmp_path / "link.md"
    link.symlink_to(path)
    export_files.write_block(link, BLOCK)
    assert link.is_symlink() and BLOCK in path.read_text() and path.stat().st_mode & 0o777 == 0o600
