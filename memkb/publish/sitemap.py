"""Every page and file of the site, each with the way to make it.

Nothing is made until it is asked for, so that a preview pays only for the page that is open.
"""

from collections.abc import Callable
from functools import partial
from importlib import resources

from memkb.publish import evidence_page, lesson_page, overviews, search_data
from memkb.publish.content import Content
from memkb.publish.inert import Sheet
from memkb.publish.page import HOME, RANKING, SCRIPT, SEARCH_INDEX, STYLE, Page

MENU = {
    "Search": HOME,
    "All lessons": "all",
    "Browse": "browse",
    "Report": "report",
    "Audit trail": "audit",
    "Retired": "retired",
}
_OVERVIEWS = {
    HOME: overviews.home,
    "all": overviews.all_lessons,
    "browse": overviews.browse,
    "report": overviews.report,
    "retired": overviews.retired,
}


def sheets(
    content: Content, directory_urls: bool = False, redirects: bool = True
) -> dict[str, Callable[[], Sheet]]:
    """What makes each page, by its path."""
    makers: dict[str, Callable[[], Sheet]] = {}

    def add(path: str, make: Callable[..., Sheet], *subjects: object) -> None:
        makers[path] = partial(make, Page(path, directory_urls), *subjects)

    for path, overview in _OVERVIEWS.items():
        add(path, overview, content)
    for path in overviews.audit_paths(content):
        add(path, overviews.audit, content)
    for group in content.all_groups():
        if redirects and group.is_lone_tag:
            add(group.page, overviews.lone_tag, group)
        else:
            add(group.page, overviews.one_group, group)
    for item in content.lessons.values():
        add(item.page, lesson_page.sheet, content, item)
        for path, evidence in item.evidence.items():
            add(path, evidence_page.sheet, item, evidence)
    return makers


def assets(content: Content, directory_urls: bool = False) -> dict[str, Callable[[], str]]:
    """What makes each script and style sheet, by its path."""
    package = resources.files(__package__)
    makers: dict[str, Callable[[], str]] = {}
    for path in (STYLE, SCRIPT, RANKING):
        makers[path] = partial(package.joinpath(path).read_text, "utf-8")
    makers[SEARCH_INDEX] = partial(search_data.script, Page(HOME, directory_urls), content)
    return makers


def sources(content: Content, directory_urls: bool = False) -> dict[str, str]:
    """The text of every file, as a site builder takes it, by its path."""
    files = {}
    # A site builder frames every page in its own way, so none can be a bare redirect.
    for path, make_sheet in sheets(content, directory_urls, redirects=False).items():
        files[f"{path}.md"] = make_sheet().markdown
    for path, make_asset in assets(content, directory_urls).items():
        files[path] = make_asset()
    return files
