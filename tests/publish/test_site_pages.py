"""What the site's pages say, and how they can be reached."""

import subprocess
import urllib.request

import pytest
from playwright.sync_api import expect
from support import transcripts as t
from support.browser import serving
from support.folder import ROOT

from memkb.publish import inert

PHONE = {"width": 360, "height": 640}


@pytest.mark.parametrize(
    ("failed", "worked", "marked"),
    [
        ("cat src/app/a.py", "cat lib/app/a.py", "cat <ins>lib</ins>/app/a.py"),
        ("cat app/a.py", "cat src/app/a.py", "cat <ins>src</ins>/app/a.py"),
        ("go test --tags=a .", "go test --tags=b .", "go test --tags=<ins>b</ins> ."),
        ("cd web && ls web/a", "cd web && ls a", "cd web &amp;&amp; ls a"),
        ("make -C x all", "cd x; make all", "<ins>cd</ins> x; make all"),
    ],
)
def test_only_the_words_that_changed_are_marked(failed, worked, marked):
    assert inert.changed_words(failed, worked)[1] == marked


def test_a_lesson_leads_with_cause_and_fix_and_shows_its_guard_and_sightings(page, shop):
    [lesson] = shop.live(t.PODS, t.PODS)["lessons"][:1]
    shop.live(t.PODS, day=20, approve=True)
    shop.kb.approve()
    shop.kb.build_site()
    page.set_viewport_size(PHONE)
    page.goto((shop.path / f"kb/public/lesson/{lesson['id']}.html").as_uri())
    assert page.locator(".kb-lead dt").all_inner_texts() == ["Cause", "Fix"]
    expect(page.locator(".kb-lead dd").last).to_be_in_viewport(ratio=1)
    expect(page.locator("#guard + p")).to_contain_text("stops kubectl get with --all")
    weeks = "2026-07-27: 2, 2026-08-03: 0, 2026-08-10: 0, 2026-08-17: 1"
    assert page.get_attribute(".kb-columns", "aria-label") == weeks


def test_whatever_tab_reaches_in_a_narrow_window_is_on_the_screen(page, taught):
    taught.kb.build_site()
    page.set_viewport_size(PHONE)
    page.goto((taught.path / f"kb/public/lesson/{taught.id}.html").as_uri())
    reached = []
    while "Edit this lesson" not in reached:
        page.keyboard.press("Tab")
        focused = page.locator(":focus")
        if focused.get_attribute("type") != "radio":  # the theme shows its label in its place
            expect(focused).to_be_in_viewport()
        reached.append(focused.inner_text().strip())
    assert "Audit trail" in reached


def test_two_files_of_one_name_both_get_a_page_and_a_warning(shop):
    for folder in ("go", "node"):
        shop.write(f"kb/lessons/{folder}/setup.md", f"# Set up {folder}\n\nText.\n")
    warning = shop.run("memkb", "site", "build").stderr
    assert "lessons/go/setup.md and lessons/node/setup.md have one id" in warning
    pages = [path.read_text() for path in shop.path.glob("kb/public/lesson/*.html")]
    assert sorted("<h1>Set up go" in text for text in pages) == [False, True]


def test_the_audit_trail_has_every_event_in_pages(page, shop):
    for number in range(310):
        shop.write(f"kb/lessons/n{number}.md", f"# Note {number}\n")
    shop.git("add", ".")
    shop.git("commit", "-qm", "Notes")
    shop.kb.build_site()
    page.goto((shop.path / "kb/public/audit.html").as_uri())
    expect(page.locator(".kb-pager").first).to_contain_text("Events 1 to 300 of 310")
    page.locator(".kb-pager a").first.click()
    expect(page.locator(".kb-table tbody tr")).to_have_count(10)


def test_the_page_of_a_tag_with_one_lesson_leads_to_it(page, shop):
    shop.write("kb/lessons/helm.md", "---\ntags: [charts]\n---\n# Helm\n")
    shop.kb.build_site()
    page.goto((shop.path / "kb/public/tag/charts.html").as_uri(), wait_until="commit")
    expect(page.locator("h1")).to_have_text("Helm")


@pytest.fixture
def served(request, taught):
    if request.param == "pr":
        taught.memkb("init", "--review", "pr")
    command = ["memkb", "site", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=taught.path, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().split()[1]
        server.terminate()


@pytest.mark.parametrize("served", ["local", "pr"], indirect=True)
def test_serve_shows_an_edit_everywhere_and_then_a_mistake(page, taught, served):
    path = taught.path / f"kb/lessons/{taught.id}.md"
    page.goto(f"{served}all.html")
    page.goto(f"{served}index.html")
    path.write_text(path.read_text().replace("title: kubectl", "title: Zebra kubectl"))
    page.goto(f"{served}all.html")
    expect(page.locator(".kb-cards a")).to_contain_text("Zebra")
    page.goto(f"{served}index.html?q=zebra")
    expect(page.locator("#kb-results a")).to_contain_text("Zebra")
    path.write_text(path.read_text().replace("title: Zebra", "title: [Zebra"))
    page.goto(f"{served}lesson/{taught.id}.html")
    expect(page.get_by_role("alert")).to_contain_text(f"lessons/{taught.id}.md, line")
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(urllib.request.Request(served, headers={"Host": "other.example:80"}))


def test_the_manual_has_this_repositorys_lessons_and_finds_a_flag(page, tmp_path):
    out = tmp_path / "out"
    subprocess.run(["mkdocs", "build", "--strict", "-q", "-d", out], cwd=ROOT, check=True)
    assert len(list(out.glob("lessons/lesson/*"))) == len(list(ROOT.glob("lessons/*.md"))) > 0
    with serving(out) as address:
        page.goto(address)
        page.get_by_role("textbox", name="Search").press_sequentially("--all-projects")
        expect(page.locator(".md-search-result__item").first).to_contain_text("--all-projects")


def test_words_that_changed_beside_the_fix_are_not_marked():
    marked = inert.changed_words("grep -n old a.py", "grep new src/a.py", fix="a.py src/a.py")
    assert marked == ("grep -n old a.py", "grep new <ins>src</ins>/a.py")
