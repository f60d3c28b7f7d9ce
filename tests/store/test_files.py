"""Which files of a work tree are listed and read."""

import os

from support.folder import Folder, eventually
from support.soundness import assert_sound, pitfall

from memkb.store.files import WorkTree


def test_hidden_files_and_linked_folders_are_not_listed(tmp_path):
    for name in ("lessons/ops/a.md", "lessons/.a.md.swp", "elsewhere/b.md"):
        Folder(tmp_path).write(name, "text")
    (tmp_path / "rejected").symlink_to("elsewhere")
    assert WorkTree(str(tmp_path)).stamps("lessons", "rejected").keys() == {"lessons/ops/a.md"}


def test_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "a.md")
    assert "no regular file" in WorkTree(str(tmp_path)).read(["a.md"])["a.md"].strerror


def test_links_out_of_the_base_are_neither_read_nor_written(shop, tmp_path):
    outside = Folder(tmp_path / "outside")
    secret = outside.write("secret.md", "# Private helm notes\n\nText.\n")
    shop.learn(*pitfall(0), approve=True)
    (link := shop.path / "kb/lessons/link.md").symlink_to(secret)
    done = shop.call("search", "private helm")
    assert "Private" not in done.stdout and "leads out of the base" in done.stderr
    assert "leads out" in shop.memkb("check", status=1)
    link.unlink()
    [lesson] = shop.learn(*pitfall(1), name="two")["lessons"]
    (link := shop.path / "kb/evidence" / lesson["id"]).symlink_to(outside.path)
    assert "through a link" in shop.error("approve", "--all") and list(outside.path.iterdir()) == [
        secret
    ]
    link.unlink()
    assert_sound(shop, 2, status="")


def test_an_edit_shows_even_if_the_size_and_the_time_are_as_before(tmp_path):
    tree = WorkTree(str(tmp_path))

    def stamps_after_writing(text):
        os.utime(Folder(tmp_path).write("lessons/a.md", text), (0, 0))
        return tree.stamps("lessons")

    before = stamps_after_writing("one")
    # A file system's clock ticks only now and then.
    eventually(lambda: stamps_after_writing("two") != before, seconds=5)
