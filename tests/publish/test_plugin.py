"""The MkDocs plugin, in a site that has pages of its own."""

import re

from mkdocs.commands.build import build
from mkdocs.config import load_config


def test_the_lessons_join_a_site_that_has_a_folder_for_each_page(taught):
    taught.write("docs/index.md", "# Ours\n")
    settings = taught.write("mkdocs.yml", "site_name: Ours\ntheme: material\nplugins: [memkb]\n")
    build(load_config(str(settings), strict=True))

    page = taught.path / f"site/lessons/lesson/{taught.id}/index.html"
    evidence = re.search(r'href="([^"#]*evidence/[^"#]*)', page.read_text())[1]
    assert (page.parent / evidence).is_file()
    # The menu has the overviews, and not each lesson.
    front_page = (taught.path / "site/index.html").read_text()
    assert 'href="lessons/all/"' in front_page
    assert taught.id not in front_page
