"""Hooks read each base's table, and keep it in step with the files."""

import re
import shutil

from support import transcripts as t
from support.folder import Folder, eventually
from support.recalling import BAD, ERROR, GOOD, write


def test_a_damaged_table_heals_by_hook_calls_alone(taught):
    [table] = taught.path.glob(".git/memkb/cache/*/table.sqlite")
    table.write_bytes(b"garbage" * 999)
    assert GOOD in eventually(lambda: taught.after(BAD, ERROR, failed=True))
    assert "rebuilt after" in taught.memkb("doctor", status=None)


def test_a_pulled_lesson_is_noticed(taught, tmp_path):
    taught.git("clone", "-q", ".", "../clone")
    clone = Folder(tmp_path / "clone")
    assert clone.denial(BAD)
    taught.learn(*t.DIFF, approve=True, name="two")
    clone.git("pull", "-q")
    assert "--name-only" in clone.denial(t.DIFF[0][0])


def test_a_copied_base_does_not_trust_the_table_that_came_with_it(taught, tmp_path):
    assert taught.denial(BAD)
    copy = Folder(shutil.copytree(taught.path, tmp_path / "copy"))
    write(copy, "x", "Never make", trigger={"program": "make"})
    assert "Never make" in copy.denial("make")


def test_a_lesson_does_not_guard_where_it_does_not_apply_or_has_a_successor(shop):
    form = {"program": "make"}
    write(shop, "a-mac", "On a Mac", trigger=form, platform="macos")
    write(shop, "b-old", "Old", trigger=form)
    write(shop, "c-new", "New", trigger=form, supersedes=["b-old"])
    assert re.findall(r"memkb show ([\w-]+)", shop.denial("make")) == ["c-new"]
