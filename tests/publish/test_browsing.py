"""A built site, as a reader meets it in a real browser."""

import os
import re
import urllib.request
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from support import transcripts as t
from support.browser import serving
from support.samples import HOSTILE
from support.site import PHONE, write_lesson

HOSTILE_TITLE = '<img src=x onerror="window.owned=1"> {{ 1 + 1 }}'
LIVE_ELEMENTS = ".kb :is(img, iframe, [onclick], [onerror], a[href^=javascript])"
TRACEBACK = """Traceback (most recent call last):
  File "/srv/x/job.py", line 88
ModuleNotFoundError: No module named 'yaml'"""


def build(shop):
    shop.kb.build_site()
    return shop.path / "kb/public"


def test_paste_an_error_open_the_hit_and_follow_the_evidence(page, shop):
    shop.learn(*t.PODS, *t.DIFF, *t.YAML, approve=True)
    site = build(shop)
    follow_the_evidence(page, site.as_uri())
    with serving(site.parent, page) as address:
        follow_the_evidence(page, f"{address}/public")


def follow_the_evidence(page, url):
    page.goto(f"{url}/index.html")
    page.fill("#kb-q", TRACEBACK)
    expect(page.locator("#kb-results a").first).to_contain_text("cannot find yaml")
    page.fill("#kb-q", "--all")
    page.keyboard.press("Enter")

    expect(page.locator("h1")).to_have_text("kubectl get has no --all; use --all-namespaces")
    assert page.inner_text(".kb del") == "--all"
    assert page.inner_text(".kb ins") == "--all-namespaces"
    editor = "https://github.com/acme/shop/edit/main/kb/lessons/kubectl"
    assert page.get_attribute(".kb-edit", "href").startswith(editor)
    page.click(".kb-worked button")
    expect(page.locator(".kb-worked button")).to_have_text(re.compile("Copied|Selected"))

    page.get_by_role("link", name="one.jsonl, lines 2–5").click()
    expect(page.locator(".kb-hit:target")).to_have_text("error: unknown flag: --all")
    page.wait_for_load_state()
    page.click("#L1", position={"x": 30, "y": 5})
    expect(page.locator(":target")).to_have_text("kubectl get pods --all")

    page.fill(".kb-jump input", "stat")
    page.keyboard.press("Enter")
    expect(page.locator("#kb-results a").first).to_contain_text("gh pr diff")


def test_hostile_text_stays_text_on_every_page_and_fits_a_phone(page, taught):
    write_lesson(
        taught,
        "hostile",
        HOSTILE,
        title=HOSTILE_TITLE,
        tags=["<b>x</b>", "../up", "charts"],
        category='"><i>',
        template="none.html",
        hide=["navigation"],
    )
    site = build(taught)
    page.set_viewport_size(PHONE)
    paths = sorted(site.rglob("*.html"))
    assert {path.parent.name for path in paths} >= {"lesson", "evidence", "tag", "category"}
    for path in paths:
        page.goto(path.as_uri(), wait_until="commit")
        # The page of a tag with one lesson has no `.kb`, and leads on to one that has.
        page.wait_for_selector(".kb")
        page.wait_for_load_state()
        assert page.evaluate("window.owned") is None, path
        assert page.locator(LIVE_ELEMENTS).count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path
        assert broken_links(page) == [], path

    page.goto((site / "tag/charts.html").as_uri(), wait_until="commit")
    expect(page.locator("h1")).to_have_text(HOSTILE_TITLE)
    assert page.url.endswith("/lesson/hostile.html")
    page.wait_for_load_state()
    assert page.title().startswith(HOSTILE_TITLE)
    assert page.inner_text(".kb").count("<script>window.owned = 1</script>") == 2
    # The lesson asks an extension of MkDocs to include the base's settings.
    assert "format = 1" not in page.content()


def broken_links(page):
    broken = []
    for link in page.eval_on_selector_all("a[href]", "links => links.map(a => a.href)"):
        url = urlsplit(link)
        if url.scheme == "file" and not os.path.exists(urllib.request.url2pathname(url.path)):
            broken.append(link)
    return broken


@pytest.fixture
def lesson_on_a_phone(page, taught):
    page.set_viewport_size(PHONE)
    page.goto((build(taught) / f"lesson/{taught.id}.html").as_uri())
    return page


def test_a_phone_shows_the_fix_at_once_and_whatever_tab_reaches(lesson_on_a_phone):
    page = lesson_on_a_phone
    assert page.locator(".kb-lead dt").all_inner_texts() == ["Cause", "Fix"]
    expect(page.locator(".kb-lead dd").last).to_be_in_viewport(ratio=1)

    reached = []
    while "Edit this lesson" not in reached:
        assert len(reached) < 100, reached
        page.keyboard.press("Tab")
        focused = page.locator(":focus")
        # The theme shows a radio button's label in its place.
        if focused.get_attribute("type") != "radio":
            expect(focused).to_be_in_viewport()
        reached.append(focused.inner_text().strip())
    assert "Audit trail" in reached
