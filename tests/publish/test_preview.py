"""`memkb site serve`, which follows the edits to a base."""

import subprocess
from http import HTTPStatus

import httpx
import pytest
from support.site import texts_in

from memkb.publish.preview import LiveSite


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("review", ["local", "pr"])
def test_an_edit_shows_everywhere_and_so_does_a_mistake(taught, tmp_path, review):
    taught.memkb("init", "--review", review)
    site = LiveSite(str(taught.path / "kb"), proposed=False, theme_folder=tmp_path / "theme")
    lesson = taught.path / f"kb/lessons/{taught.id}.md"
    showing_the_title = ("all.html", "index.html", "assets/memkb-search.js")
    for path in showing_the_title:
        assert "Zebra" not in site.get(path).text
    assert site.get("lesson/none.html").status == HTTPStatus.NOT_FOUND

    replace_in(lesson, "title: kubectl", "title: Zebra kubectl")
    for path in reversed(showing_the_title):
        assert "Zebra" in site.get(path).text

    replace_in(lesson, "title: Zebra", "title: [Zebra")
    reply = site.get(f"lesson/{taught.id}.html")
    assert reply.status == HTTPStatus.OK
    assert f'role="alert">lessons/{taught.id}.md, line' in reply.text


def test_the_pages_go_on_while_the_settings_cannot_be_read(shop, tmp_path):
    site = LiveSite(str(shop.path / "kb"), proposed=False, theme_folder=tmp_path / "theme")
    shop.write("kb/memkb.toml", "format = [")
    page = site.get("all.html").text
    assert "memkb.toml" in texts_in("p", page)[0]
    assert "All lessons" in texts_in("h1", page)


def test_the_command_serves_pages_and_the_theme_but_only_as_localhost(taught):
    command = ["memkb", "site", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=taught.path, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[1]
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                front_page = client.get("/")
                assert taught.id in front_page.text
                assert front_page.headers["content-type"] == "text/html; charset=utf-8"
                assert "javascript" in client.get("/assets/memkb.js").headers["content-type"]
                assert client.get("/assets/images/favicon.png").status_code == 200
                assert client.get("/", headers={"Host": "other.example:80"}).status_code == 403
        finally:
            server.terminate()
