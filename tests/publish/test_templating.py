"""Whatever a base holds is text in every template."""

import jinja2
import pytest
from support.site import content_of, quoting, write_lesson

from memkb.publish import sitemap
from memkb.publish.templating import render

LIVE = "<x-y>{{x}}\u202e"


def test_no_field_of_a_lesson_is_markup_on_any_page(shop):
    lines = dict.fromkeys(["title", "tip", "category", "query", "risk"], LIVE)
    lists = {name: [LIVE] for name in ("tags", "applies_when", "avoid_when")}
    body = f"{quoting(f'a {LIVE}', LIVE, f'b {LIVE}c')}\n\n## Root cause\n\n{LIVE}"
    for name in ("one", "two", "old"):
        write_lesson(shop, name, body, seen=2, **lines, **lists)
    shop.git("add", ".")
    shop.git("commit", "-qm", f"Add {LIVE}")
    shop.kb.retire("old", LIVE)

    sheets = sitemap.sheets(content_of(shop), redirects=False)
    assert {"lesson/old", "report", "audit", "retired"} < sheets.keys()
    for path, make in sheets.items():
        page = make().html
        assert "&lt;x-y&gt;&#123;&#123;x}}&lt;U+202E&gt;" in page, path
        for live in ("<x-y", "{", "\u202e"):
            assert live not in page, path


def test_a_templates_layout_is_dropped_and_a_values_is_kept():
    page = render("mistakes.html", mistakes=["a\n  b"])
    assert page == '<p class="kb-note kb-mistake" role="alert">a\n  b</p>'


def test_a_value_that_was_not_given_is_an_error():
    with pytest.raises(jinja2.UndefinedError):
        render("redirect.html", title="Helm")
