"""The site, in a real browser."""

import os
import re
import urllib.error
import urllib.request

import pytest
import yaml
from playwright.sync_api import expect
from support import transcripts as t
from support.browser import serving
from support.samples import HOSTILE

from memkb.util import markdown

TITLE = '<img src=x onerror="window.owned=1"> {{ 1 + 1 }}'


@pytest.fixture
def built(taught):
    taught.learn(*t.DIFF, *t.YAML, approve=True, name="two")
    meta = {
        "title": TITLE,
        "tags": ["<b>x</b>", "../up"],
        "template": "none.html",
        "hide": ["navigation"],
        "category": '"><i>',
    }
    taught.write("kb/lessons/hostile.md", markdown.compose(meta, HOSTILE))
    taught.memkb("site", "build")
    return taught.path / "kb/public"


@pytest.fixture(params=["folder", "sub-path"])
def url(request, built):
    if request.param == "folder":
        yield built.as_uri()
        return
    with serving(built.parent) as address:
        yield f"{address}/public"


def test_paste_an_error_open_the_hit_and_follow_the_evidence(url, page):
    page.goto(f"{url}/index.html")
    page.fill(
        "#kb-q",
        'Traceback (most recent call last):\n  File "/srv/x/job.py", line 88\n'
        "ModuleNotFoundError: No module named 'yaml'",
    )
    expect(page.locator("#kb-results a").first).to_contain_text("cannot find yaml")
    page.fill("#kb-q", "--all")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("kubectl get has no --all; use --all-namespaces")
    assert (page.inner_text(".kb del"), page.inner_text(".kb ins")) == ("--all", "--all-namespaces")
    assert page.get_attribute(".kb-edit", "href").startswith(
        "https://github.com/acme/shop/edit/main/kb/lessons/kubectl"
    )
    page.click(".kb-worked button")
    expect(page.locator(".kb-worked button")).to_have_text(re.compile("Copied|Selected"))
    page.get_by_role("link", name="one.jsonl, lines 2–5").click()
    expect(page.locator(".kb-hit:target")).to_have_text("error: unknown flag: --all")
    page.click("#L1", position={"x": 30, "y": 5})
    expect(page.locator(":target")).to_have_text("kubectl get pods --all")
    page.fill(".kb-jump input", "stat")
    page.keyboard.press("Enter")
    expect(page.locator("#kb-results a").first).to_contain_text("gh pr diff")


def test_hostile_text_stays_text_on_every_page_and_fits_a_phone(page, built):
    page.set_viewport_size({"width": 360, "height": 700})
    for path in sorted(built.rglob("*.html")):
        page.goto(path.as_uri(), wait_until="commit")
        page.wait_for_selector(".kb")  # a tag with one lesson leads on to that
        page.wait_for_load_state()
        assert page.evaluate("window.owned") is None
        assert (
            page.locator(".kb :is(img, iframe, [onclick], [onerror], a[href^=javascript])").count()
            == 0
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        for link in page.eval_on_selector_all("a[href]", "links => links.map(a => a.href)"):
            assert not link.startswith("file:") or os.path.exists(
                urllib.request.url2pathname(link[7:].partition("#")[0])
            ), link
    page.goto((built / "lesson/hostile.html").as_uri())
    assert page.inner_text("h1") == TITLE and page.title().startswith(TITLE)
    assert (
        page.inner_text(".kb").count("<script>window.owned = 1</script>") == 2
        and "format = 1" not in page.content()
    )


def test_two_builds_of_one_commit_are_identical(taught, tmp_path):
    trees = []
    for n in range(2):
        taught.memkb(
            "site",
            "build",
            "--out",
            tmp_path / str(n),
            PYTHONHASHSEED=str(n),
            SOURCE_DATE_EPOCH=str(n * 10**9),
        )
        trees.append(
            {
                path.relative_to(tmp_path / str(n)): path.read_bytes()
                for path in (tmp_path / str(n)).rglob("*.*")
                if path.is_file()
            }
        )
    assert trees[0] == trees[1] and taught.git("status", "--porcelain") == ""


def test_an_empty_base_a_preview_and_a_folder_that_is_not_ours(shop):
    index = shop.path / "kb/public/index.html"
    shop.learn(*t.PODS)
    shop.memkb("site", "build")
    assert "memkb ingest" in index.read_text() and "kubectl" not in index.read_text()
    shop.memkb("site", "build", "--proposed")
    assert "New in this preview" in index.read_text() and "kb-new" in index.read_text()
    assert "holds other files" in shop.error("site", "build", "--out", ".")
    assert shop.git("status", "--porcelain") == ""


def test_the_sources_and_the_plugin_build_with_plain_mkdocs(taught):
    taught.memkb("site", "build", "--sources", "--out", "src")
    taught.run("mkdocs", "build", "--strict", "-f", "src/mkdocs.yml")
    taught.write("docs/index.md", "# Ours\n")
    taught.write("mkdocs.yml", "site_name: Ours\ntheme: material\nplugins: [memkb]\n")
    taught.run("mkdocs", "build", "--strict")
    page = taught.path / f"site/lessons/lesson/{taught.id}/index.html"
    assert (page.parent / re.search(r'href="([^"#]*evidence/[^"#]*)', page.read_text())[1]).exists()


def test_init_writes_workflows_that_need_no_variable_and_warns_of_public_pages(shop):
    source = "git+https://forge.test/acme/memkb@v1"
    both = ("--workflow", "pages", "--workflow", "check")
    assert "no credentials" in shop.error("init", *both, "--source", "https://a:hunter2xyz@b.test")
    assert "may be public" in shop.run("memkb", "init", *both, "--source", source).stderr
    for name in ("pages", "check"):
        text = (shop.path / f".github/workflows/memkb-{name}.yml").read_text()
        workflow = yaml.safe_load(text)
        step = next(s for s in workflow["jobs"][name]["steps"] if "memkb check" in s.get("run", ""))
        assert step["env"]["MEMKB_KB"] == "kb" and f"|| '{source}'" in text
    triggers = workflow[True]  # YAML reads `on` as a truth value
    assert triggers["pull_request"]["paths"] == ["kb/**", ".github/workflows/memkb-check.yml"]


@pytest.mark.parametrize(("from_fork", "status"), [("true", 0), ("false", 1)])
def test_a_check_workflow_with_no_source_warns_a_fork_and_fails_for_the_team(
    shop, from_fork, status
):
    shop.memkb("init", "--workflow", "check")
    workflow = yaml.safe_load((shop.path / ".github/workflows/memkb-check.yml").read_text())
    script = workflow["jobs"]["check"]["steps"][-1]["run"]
    done = shop.run("bash", "-e", "-c", script, SOURCE="", FROM_FORK=from_fork, status=None)
    assert bool(done.returncode) == bool(status) and "this workflow" in done.stdout + done.stderr
