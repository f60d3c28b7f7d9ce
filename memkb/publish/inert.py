"""Lesson text as HTML in which nothing is live. Lessons come from tool output, so none is trusted."""

import functools
import html
import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import mistune
from markupsafe import Markup

from memkb.util.markdown import code_and_text
from memkb.util.text import visible

# Some sites run their pages through a template engine, which must find no opening brace.
_BRACE = "&#123;"
_CACHED_LINES = 4096  # a lesson's title and advice are in many lists
_TOP_HEADING = 2  # the page has the one <h1>

_LESSON_FILE = re.compile(r"(?:[\w.%-]+/)*(?P<name>[\w.%-]+)\.md")
_LESSON_LINK = re.compile(r'<a data-lesson="(?P<name>[^"]*)">(?P<label>.*?)</a>', re.DOTALL)
_FLAG = re.compile(r"(?<=[ >])--?\w[\w-]{0,30}")
_TAG = re.compile(r"<[^>]*>")
_LINE_BREAK = re.compile("[\n\u2028\u2029]")


def escape(value: object) -> str:
    """The HTML that shows a value as it is, with hidden characters spelled out."""
    return html.escape(visible(str(value))).replace("{", _BRACE)


def code_block(inner_html: str, css_class: str = "") -> Markup:
    """The box around a command or an output, which must be escaped already."""
    return Markup(
        f'<div class="kb-code {css_class}"><pre tabindex="0"><samp>{inner_html}</samp></pre></div>'
    )


def _keep_flags_whole(line_html: str) -> str:
    # A browser would otherwise break the line after a flag's dashes.
    return _FLAG.sub(r'<span class="kb-flag">\g<0></span>', line_html)


class _Renderer(mistune.HTMLRenderer):
    """Markdown without images, and with links only to the web and to other lessons."""

    def link(self, text: str, url: str, title: str | None = None) -> str:
        if url.lower().startswith(("http://", "https://")):
            href = html.escape(html.unescape(url))
            return f'<a href="{href}" rel="nofollow noreferrer">{text}</a>'
        if file := _LESSON_FILE.fullmatch(url):
            # Only the page knows the way to that lesson, so `link_lessons` fills it in.
            return f'<a data-lesson="{file["name"]}">{text}</a>'
        return text

    def image(self, text: str, url: str, title: str | None = None) -> str:
        return f"[image: {text}]"

    def block_code(self, code: str, info: str | None = None) -> str:
        # mistune adds plain strings to the result, and a Markup would escape them.
        return str(code_block(html.escape(code.rstrip("\n"))))

    def codespan(self, text: str) -> str:
        return _keep_flags_whole(super().codespan(text))

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        level = max(level, _TOP_HEADING)
        return f"<h{level}>{text}</h{level}>"


_to_html = mistune.create_markdown(
    renderer=_Renderer(escape=True), plugins=["table", "strikethrough"]
)


def prose(markdown: str) -> Markup:
    """Markdown as HTML."""
    try:
        rendered = str(_to_html(visible(markdown)))
    except RecursionError:
        # Text that is nested too deeply for the parser can still be shown as it was written.
        return code_block(escape(markdown))
    rendered = rendered.replace("{", _BRACE)
    # A wide table scrolls by itself, so that the page still fits a phone.
    rendered = rendered.replace("<table>", '<div class="kb-scroll"><table>')
    return Markup(rendered.replace("</table>", "</table></div>"))


def link_lessons(rendered: Markup, href_of: Callable[[str], str]) -> Markup:
    """Point the links in `prose` at lessons' pages. One for which `href_of` gives nothing is text."""

    def resolve(link: re.Match[str]) -> str:
        if href := href_of(link["name"]):
            return f'<a href="{href}">{link["label"]}</a>'
        return link["label"]

    return Markup(_LESSON_LINK.sub(resolve, str(rendered)))


@functools.lru_cache(_CACHED_LINES)
def phrase(line: str) -> Markup:
    """One line as HTML, in which only `code` is markup."""
    pieces = []
    for piece, is_code in code_and_text(line):
        if is_code:
            pieces.append(f"<code>{escape(piece)}</code>")
        else:
            pieces.append(escape(piece))
    return Markup(_keep_flags_whole("".join(pieces)))


@functools.lru_cache(_CACHED_LINES)
def plain_text(markdown: str) -> str:
    """The words of some Markdown, without its markup. They are text, and not HTML."""
    return html.unescape(_TAG.sub("", str(prose(markdown)))).strip()


class Sheet(NamedTuple):
    """What a page holds, before a theme frames it."""

    title: str
    body: Markup
    searchable: bool = False  # by the search of an MkDocs site that takes it in
    leads_to: str = ""  # the URL of the one page that this one exists to lead to

    @property
    def html(self) -> str:
        if self.searchable:
            return f'<div class="kb">{self.body}</div>'
        return f'<div class="kb" data-search-exclude>{self.body}</div>'

    @property
    def markdown(self) -> str:
        """The page for a site builder: a title, above one line that no extension looks into."""
        title = json.dumps(escape(self.title), ensure_ascii=False)
        one_line = _LINE_BREAK.sub("&#10;", self.html).replace("\t", "&#9;")
        return f"---\ntitle: {title}\n---\n\n{one_line}\n"
