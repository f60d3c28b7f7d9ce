"""What `build_site` returns."""

from typing import TypedDict

from memkb.results.review import UnreadFile


class BuiltSite(TypedDict):
    """The folder that was written, its front page or mkdocs.yml, and how many lessons it shows."""

    path: str
    index: str
    lessons: int
    warnings: list[UnreadFile]
    notices: list[str]
