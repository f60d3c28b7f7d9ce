"""The site of memkb's own manual. Nothing here depends on what its pages say."""

import subprocess

from playwright.sync_api import expect
from support.browser import serving
from support.folder import ROOT


def test_the_manual_has_this_repositorys_lessons_and_finds_a_flag(page, tmp_path):
    out = tmp_path / "out"
    subprocess.run(["mkdocs", "build", "--strict", "-q", "-d", out], cwd=ROOT, check=True)
    assert len(list(out.glob("lessons/lesson/*"))) == len(list(ROOT.glob("lessons/*.md"))) > 0
    with serving(out, page) as address:
        page.goto(address)
        # To Material, a dash before a word means "without it". The flag is of the public surface.
        page.get_by_role("textbox", name="Search").press_sequentially("--json")
        expect(page.locator(".md-search-result__item mark", has_text="json").first).to_be_attached()
