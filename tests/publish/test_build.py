"""`memkb site build`: what it writes, and where it refuses to."""

import pytest
from support import transcripts as t


def files_in(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_two_builds_of_one_commit_are_identical(taught, tmp_path):
    taught.memkb("site", "build", "--out", tmp_path / "one", SOURCE_DATE_EPOCH="0")
    # Only another process has another order of sets.
    elsewhen = {"PYTHONHASHSEED": "1", "SOURCE_DATE_EPOCH": "1000000000"}
    taught.run("memkb", "site", "build", "--out", tmp_path / "two", **elsewhen)
    first = files_in(tmp_path / "one")
    assert f"lesson/{taught.id}.html" in first
    assert first == files_in(tmp_path / "two")
    assert taught.git("status", "--porcelain") == ""


def test_a_build_replaces_the_last_and_shows_proposals_only_if_asked(shop):
    site = shop.path / "kb/public"
    [lesson] = shop.learn(*t.PODS)["lessons"]
    assert shop.json("site", "build", "--proposed")["lessons"] == 1
    assert "New in this preview" in (site / "index.html").read_text()
    assert "kb-new" in (site / "index.html").read_text()

    hidden = shop.write("kb/public/.nojekyll", "")
    assert shop.json("site", "build")["lessons"] == 0
    assert "memkb ingest" in (site / "index.html").read_text()
    assert "kubectl" not in (site / "index.html").read_text()
    assert not (site / f"lesson/{lesson['id']}.html").exists()
    assert hidden.exists()
    assert shop.git("status", "--porcelain") == ""


def test_a_folder_with_other_files_is_left_alone(shop):
    assert "holds other files" in shop.error("site", "build", "--out", ".")
    assert shop.git("status", "--porcelain") == ""


def test_a_link_in_place_of_the_usual_folder_is_not_followed(shop, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (shop.path / "kb/public").symlink_to(tmp_path / "elsewhere")
    assert "is a link" in shop.error("site", "build")
    assert list((tmp_path / "elsewhere").iterdir()) == []


@pytest.mark.parametrize("link", [".gitignore", "docs"])
def test_a_link_in_the_usual_folder_is_not_followed(shop, link):
    shop.write("kb/public/.memkb-site", "")
    precious = shop.write("precious/.gitignore", "mine")
    targets = {".gitignore": precious, "docs": precious.parent}
    (shop.path / "kb/public" / link).symlink_to(targets[link])
    shop.memkb("site", "build", "--sources")
    assert files_in(precious.parent) == {".gitignore": b"mine"}


def test_two_files_of_one_name_both_get_a_page_and_a_warning(shop):
    for folder in ("go", "node"):
        shop.write(f"kb/lessons/{folder}/setup.md", f"# Set up {folder}\n\nText.\n")
    warning = shop.call("site", "build", "--sources").stderr
    assert "lessons/go/setup.md and lessons/node/setup.md have one id" in warning
    pages = [path.read_text() for path in shop.path.glob("kb/public/docs/lesson/*.md")]
    assert sorted("<h1>Set up go" in text for text in pages) == [False, True]


def test_the_sources_build_with_plain_mkdocs(taught):
    taught.memkb("site", "build", "--sources", "--out", "src")
    taught.run("mkdocs", "build", "--strict", "-f", "src/mkdocs.yml")
    assert "--all-namespaces" in (taught.path / f"src/site/lesson/{taught.id}.html").read_text()
    # A tag with one lesson lists it here, as a builder's page cannot be a redirect.
    assert taught.id in (taught.path / "src/site/tag/kubectl.html").read_text()
