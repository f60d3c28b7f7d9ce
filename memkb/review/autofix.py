"""`check --fix`: redact secrets and state risks in the work tree."""

import os

from memkb.env.paths import write_atomic
from memkb.errors import FormatError
from memkb.lesson import risk
from memkb.results.review import FixedFile
from memkb.review import layout, scrub
from memkb.store.base import Base
from memkb.util import markdown


def _commits_with_secret(base: Base, path: str) -> list[str]:
    """The commits, of any branch, that wrote a version of a file with a secret in it."""
    if base.repo is None:
        return []
    in_repository = base.prefix + path
    blobs = {}
    for commit in base.git.log("--all", "--", in_repository):
        change = commit.changes.get(in_repository)
        if change and change.new:
            blobs[commit.sha[: scrub.SHA_CHARS]] = change.new
    contents = base.git.read(blobs.values())
    return [sha for sha, blob in blobs.items() if scrub.has_secret(contents[blob])]


def _with_risk(text: str) -> str:
    try:
        if danger := risk.unstated(*markdown.parse(text)):
            return markdown.with_keys(text, risk=danger)
    except FormatError:
        pass  # The check that follows names it.
    return text


def mend(base: Base, texts: dict[str, str]) -> list[FixedFile]:
    """Rewrite those of the base's files that need it. `texts` has them all, by path."""
    redacted = scrub.scrubbed(texts)
    fixed: list[FixedFile] = []
    for path, old in texts.items():
        new_path, text = redacted.get(path, scrub.FileText(path, old))
        if layout.is_lesson(path):
            text = _with_risk(text)
        if text == old:
            continue
        write_atomic(layout.full_path(base, new_path), text.encode())
        if new_path != path:
            os.unlink(layout.full_path(base, path))
        done: FixedFile = {
            "path": layout.full_path(base, new_path),
            "redacted": path in redacted,
            "still_in_commits": [],
        }
        if path in redacted:
            done["still_in_commits"] = _commits_with_secret(base, path)
        fixed.append(done)
    return fixed
