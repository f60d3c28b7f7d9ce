"""Lessons written by hand, and the site's pages of them, without a theme or a browser."""

import html
import re

from memkb.publish import sitemap
from memkb.publish.content import Content
from memkb.store.base import Base
from memkb.util import markdown

PHONE = {"width": 360, "height": 640}


def write_lesson(shop, name, body="Text.", **front_matter):
    """Put a lesson into a project's base. Its title is its name, unless one is given."""
    text = markdown.compose({"title": name} | front_matter, body)
    return shop.write(f"kb/lessons/{name}.md", text)


def quoting(failed, error, worked):
    """The body of a lesson about a command."""
    quoted = {"Failed": failed, "Error": error, "Worked": worked}
    return "\n\n".join(f"## {part}\n\n{markdown.fenced(text)}" for part, text in quoted.items())


def content_of(shop, proposed=False):
    return Content(Base(str(shop.path / "kb")), proposed)


def pages_of(shop, proposed=False):
    """The HTML of each page's body, by its path."""
    sheets = sitemap.sheets(content_of(shop, proposed))
    return {path: str(make().body) for path, make in sheets.items()}


def words_of(page_html):
    """What a reader sees, with one space between any two pieces."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page_html)).split())


def texts_in(tag, page_html):
    """The words in each element of one kind."""
    return [words_of(inner) for inner in re.findall(rf"(?s)<{tag}\b[^>]*>(.*?)</{tag}>", page_html)]
