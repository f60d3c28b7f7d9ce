"""The secrets that the user has had memkb forget.

Transcripts still hold them, so a fingerprint of each is kept, by which to know it again.
"""

from memkb.env import paths
from memkb.util.redact import Redactor, fingerprint


def _path() -> str:
    return paths.user_dir("state", "forgotten")


def fingerprints() -> list[str]:
    return paths.read_text(_path()).splitlines()


def add(value: str) -> None:
    lines = {*fingerprints(), fingerprint(value)}
    paths.write_atomic(_path(), "\n".join(lines).encode(), paths.PRIVATE_FILE)


def redactor(user: str | None = None) -> Redactor:
    """A redactor that also hides the forgotten secrets."""
    return Redactor(user, fingerprints())


def redact_together(*texts: str) -> list[str]:
    """Texts as they may be stored or sent. A secret given in one is hidden where another echoes it."""
    return redactor().redact(*texts)


def redact(text: str) -> str:
    """A text as it may be stored or sent.

    Ids and hashes are made with `util.redact` instead, as they must not change with what is forgotten.
    """
    return redact_together(text)[0]
