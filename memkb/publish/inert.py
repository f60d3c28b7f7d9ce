"""Lesson text as HTML in which nothing is live: lessons come from tool output."""

import difflib
import html
import json
import re
from typing import Any

import mistune

from memkb.util.text import visible


def text(value: object) -> str:
    """Braces too, for sites that run their pages through a template engine."""
    return html.escape(visible(str(value))).replace("{", "&#123;")


class _Renderer(mistune.HTMLRenderer):
    def link(self, text: str, url: str, title: str | None = None) -> str:
        if not url.lower().startswith(("http://", "https://")):
            page = re.fullmatch(r"(?:[\w.%-]+/)*([\w.%-]+)\.md", url)
            return (
                f'<a data-lesson="{page[1]}">{text}</a>' if page else text
            )  # the page resolves it
        return f'<a href="{html.escape(html.unescape(url))}" rel="nofollow noreferrer">{text}</a>'

    def image(self, text: str, url: str, title: str | None = None) -> str:
        return f"[image: {text}]"

    def block_code(self, code: str, info: str | None = None) -> str:
        return block(html.escape(code.rstrip("\n")))

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        return f"<h{max(2, level)}>{text}</h{max(2, level)}>"


_render = mistune.create_markdown(
    renderer=_Renderer(escape=True), plugins=["table", "strikethrough"]
)


def prose(markdown: str) -> str:
    try:
        rendered = str(_render(visible(markdown))).replace("{", "&#123;")
    except RecursionError:
        return block(text(markdown))
    return rendered.replace("<table>", '<div class="kb-scroll"><table>').replace(
        "</table>", "</table></div>"
    )


def title(words: str) -> str:
    """A flag stays on one line."""
    return re.sub(r"(?<= )--?[\w-]{1,30}", r'<span class="kb-flag">\g<0></span>', phrase(words))


def phrase(markdown: str) -> str:
    """One line in which only `code` is markup."""
    parts = re.split(r"(`+) ?(.+?) ?\1", markdown)
    return "".join(
        f"<code>{text(part)}</code>" if n % 3 == 2 else text(part)
        for n, part in enumerate(parts)
        if n % 3 != 1
    )


def block(inner: str, kind: str = "") -> str:
    return f'<div class="kb-code {kind}"><pre tabindex="0"><samp>{inner}</samp></pre></div>'


def changed_words(failed: str, worked: str) -> tuple[str, str]:
    """Both commands, with what differs between them marked."""
    old, new = (re.split(r"(\s+)", each) for each in (failed, worked))
    if len(old) + len(new) > 2000:
        return text(failed), text(worked)
    same = difflib.SequenceMatcher(None, old[::2], new[::2], autojunk=False).get_matching_blocks()

    def marked(parts: list[str], kept: set[int], tag: str) -> str:
        return "".join(
            text(p) if n % 2 or n // 2 in kept or not p else f"<{tag}>{text(p)}</{tag}>"
            for n, p in enumerate(parts)
        )

    return (
        marked(old, {m.a + n for m in same for n in range(m.size)}, "del"),
        marked(new, {m.b + n for m in same for n in range(m.size)}, "ins"),
    )


def page(name: str, body: str, searchable: bool = True) -> str:
    """One line of HTML, which no Markdown extension looks into, under a title and no other key."""
    excluded = "" if searchable else " data-search-exclude"
    front = json.dumps(text(name), ensure_ascii=False)
    one_line = re.sub("[\n\u2028\u2029]", "&#10;", body).replace("\t", "&#9;")
    return f'---\ntitle: {front}\n---\n\n<div class="kb"{excluded}>{one_line}</div>\n'
