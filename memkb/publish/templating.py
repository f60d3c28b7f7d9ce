"""The Jinja2 environment of templates/.

Whatever a template prints goes through `inert.escape`, unless it is a `Markup`. A template should
print text and markup side by side, and not join them with `~` or `|join`, which escape less.
"""

import functools
import re
from collections.abc import Iterator

import jinja2
from jinja2.ext import Extension
from jinja2.lexer import TOKEN_DATA, Token, TokenStream
from markupsafe import Markup

from memkb.publish import inert
from memkb.util.text import count

_CACHED_TEXTS = 4096
_LINE_BREAK_AND_INDENT = re.compile(r"\n\s*")


class _WithoutLayout(Extension):
    """Drops each line break of a template, with the indentation after it.

    They would show in a <pre> and between inline elements, and would enlarge every page. So a space
    that is wanted stands within a line, and no tag or sentence is broken across two.
    """

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            if token.type == TOKEN_DATA:
                yield token._replace(value=_LINE_BREAK_AND_INDENT.sub("", token.value))
            else:
                yield token


def _as_markup(value: object) -> Markup:
    # Jinja2's own escaping would leave braces and hidden characters as they are.
    if isinstance(value, Markup):
        return value
    return _escaped(str(value))


# Most of what templates print comes again and again: paths, names and line numbers.
@functools.lru_cache(_CACHED_TEXTS)
def _escaped(text: str) -> Markup:
    return Markup(inert.escape(text))


_environment = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    finalize=_as_markup,
    undefined=jinja2.StrictUndefined,
    extensions=[_WithoutLayout],
    auto_reload=False,  # or each page would cost a look at every template's file
)
# No template uses Jinja2's global functions, and each page would copy them.
_environment.globals.clear()
_environment.filters.update(
    prose=inert.prose, phrase=inert.phrase, code_block=inert.code_block, counted=count
)


def render(template: str, **values: object) -> Markup:
    """The HTML of a file of templates/."""
    return Markup(_environment.get_template(template).render(values))
