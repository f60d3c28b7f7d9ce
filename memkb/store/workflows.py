"""The GitHub workflows that `init` writes."""

import json
import re
from importlib import metadata
from urllib.parse import urlsplit

from memkb.errors import MemkbError
from memkb.util.secrets import secrets

WORKFLOWS = ("check", "pages")
_PLAIN = r"[\w@:/.+=~%#&\[\], -]+"  # nothing that YAML or an expression would act on
# A base at the top of a repository shares its folder with files that should start no job.
_PATHS_AT_TOP = (
    *("lessons/**", "evidence/**", "rejected/**", "team/**"),
    *("reference/**", "queries/**", "memkb.toml", "patterns.toml"),
)


def workflow_path(name: str) -> str:
    return f".github/workflows/memkb-{name}.yml"


def _installed_from() -> str:
    """The public URL that this memkb was installed from, as pip has recorded it, or nothing."""
    try:
        record = json.loads(metadata.distribution("memkb").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return ""
    url = str(record.get("url", ""))
    # A path on this machine is of no use to a job, and a login must not be committed.
    if not url.startswith("https://") or "@" in urlsplit(url).netloc:
        return ""
    if repository := record.get("vcs_info"):
        return f"{repository['vcs']}+{url}@{repository['commit_id']}"
    return url


def public_source(given: str) -> str:
    """Where a job installs memkb from. It stands in the workflow, as a fork's job gets no variable."""
    if not given:
        return _installed_from()
    if not re.fullmatch(_PLAIN, given) or secrets(given):
        raise MemkbError(
            "The source is committed, so it must be a plain URL, path or requirement with no "
            "credentials. For a private one, set the repository variable MEMKB_SOURCE instead."
        )
    return given


def filled_in(name: str, template: str, prefix: str, branch: str, source: str) -> str:
    """A workflow's text for the base in the folder `prefix`."""
    watched = list(_PATHS_AT_TOP)
    if prefix:
        watched = [f"{prefix}**"]
    # JSON is valid YAML, and quotes whatever needs it.
    values = {
        "@BASE@": json.dumps(prefix.rstrip("/") or "."),
        "@BRANCH@": json.dumps(branch),
        "@PATHS@": json.dumps([*watched, workflow_path(name)]),
        "@SOURCE@": source,
    }
    # All are filled in one pass, so that no value is taken for a placeholder.
    return re.sub("|".join(values), lambda placeholder: values[placeholder[0]], template)
