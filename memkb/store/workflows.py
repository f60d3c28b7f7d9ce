"""The GitHub workflows that `init` writes."""

import json
import re
from importlib import metadata

from memkb.errors import MemkbError
from memkb.util.secrets import secrets

_PLAIN = re.compile(r"[\w@:/.+=~%#&\[\], -]+")  # nothing that YAML or an expression would act on


def _installed_from() -> str:
    """pip records the URL. One on this machine would be of no use to a job."""
    try:
        record = json.loads(metadata.distribution("memkb").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return ""
    url, repository = str(record.get("url", "")), record.get("vcs_info")
    if not url.startswith("https://") or "@" in url.split("/")[2]:
        return ""
    return f"{repository['vcs']}+{url}@{repository['commit_id']}" if repository else url


def public_source(given: str) -> str:
    """Where a job installs memkb from. It stands in the workflow, as a fork's job gets no variable."""
    if given and (not _PLAIN.fullmatch(given) or any(True for _ in secrets(given))):
        raise MemkbError(
            "The source is committed, so it must be a plain URL, path or requirement with no "
            "credentials. For a private one, set the repository variable MEMKB_SOURCE instead."
        )
    return given or _installed_from()


def filled_in(name: str, template: str, prefix: str, branch: str, source: str) -> str:
    own = [f"{prefix}**"] if prefix else ["lessons/**", "evidence/**", "rejected/**", "team/**"]
    own += [] if prefix else ["reference/**", "queries/**", "memkb.toml", "patterns.toml"]
    values = {
        "@BASE@": json.dumps(prefix.rstrip("/") or "."),
        "@BRANCH@": json.dumps(branch),
        "@PATHS@": json.dumps([*own, f".github/workflows/memkb-{name}.yml"]),
        "@SOURCE@": source,
    }
    return re.sub("|".join(values), lambda found: values[found[0]], template)
