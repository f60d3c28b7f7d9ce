"""Lesson text as HTML in which nothing is live: lessons come from tool output."""

import difflib
import functools
import html
import json
import re
from typing import Any, NamedTuple

import mistune

from memkb.util.markdown import code_and_text
from memkb.util.text import visible

_MOST_WORDS = 2000  # comparing more takes too long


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

    def codespan(self, text: str) -> str:
        return _whole_flags(super().codespan(text))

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


def phrase(line: str) -> str:
    """One line in which only `code` is markup. A flag is not broken after its dashes."""
    pieces = code_and_text(line)
    html = "".join(
        f"<code>{text(piece)}</code>" if is_code else text(piece) for piece, is_code in pieces
    )
    return _whole_flags(html)


def _whole_flags(html: str) -> str:
    return re.sub(r"(?<=[ >])--?\w[\w-]{0,30}", r'<span class="kb-flag">\g<0></span>', html)


@functools.lru_cache(4096)  # a lesson is in many lists
def unmarked(markdown: str) -> str:
    """The words alone, to be set as text."""
    return html.unescape(re.sub(r"<[^>]*>", "", prose(markdown))).strip()


def block(inner: str, kind: str = "") -> str:
    return f'<div class="kb-code {kind}"><pre tabindex="0"><samp>{inner}</samp></pre></div>'


def _words_and_gaps(command: str) -> list[str]:
    return re.split(r"""([\s/\\=,;()]+|(?=["'])|(?<=["']))""", command)


def changed_words(failed: str, worked: str, fix: str = "") -> tuple[str, str]:
    """Both commands, with what differs between them marked. A path is compared by its parts.

    If some of those words are in the `fix`, the others changed by the way, and are not marked.
    """
    old, new = _words_and_gaps(failed), _words_and_gaps(worked)
    if len(old) + len(new) > _MOST_WORDS:
        return text(failed), text(worked)
    matcher = difflib.SequenceMatcher(None, old[::2], new[::2], autojunk=False)
    edits = [edit for edit in matcher.get_opcodes() if edit[0] != "equal"]
    gone = {2 * n for _, start, end, _, _ in edits for n in range(start, end) if old[2 * n]}
    come = {2 * n for _, _, _, start, end in edits for n in range(start, end) if new[2 * n]}
    differing = {old[n] for n in gone} | {new[n] for n in come}
    moved = {old[n] for n in gone} & {new[n] for n in come}
    changed = differing - moved or differing  # the order may be all of the fix
    shown = changed.intersection(_words_and_gaps(fix)) or changed

    def marked(parts: list[str], places: set[int], tag: str) -> str:
        return "".join(
            f"<{tag}>{text(part)}</{tag}>" if n in places and part in shown else text(part)
            for n, part in enumerate(parts)
        )

    return marked(old, gone, "del"), marked(new, come, "ins")


class Sheet(NamedTuple):
    """What a page holds. `leads_to` is the URL of the one page that it exists to lead to."""

    title: str
    body: str
    searchable: bool = False
    leads_to: str = ""

    @property
    def html(self) -> str:
        excluded = "" if self.searchable else " data-search-exclude"
        return f'<div class="kb"{excluded}>{self.body}</div>'

    @property
    def markdown(self) -> str:
        """A title and no other key, above one line that no Markdown extension looks into."""
        one_line = re.sub("[\n\u2028\u2029]", "&#10;", self.html).replace("\t", "&#9;")
        return (
            f"---\ntitle: {json.dumps(text(self.title), ensure_ascii=False)}\n---\n\n{one_line}\n"
        )
