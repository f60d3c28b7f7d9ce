"""The secrets that the user has had memkb forget. Transcripts still hold them, so they must be known."""

from memkb.env import paths
from memkb.util.redact import Redactor, fingerprint


def _path() -> str:
    return paths.user_dir("state", "forgotten")


def fingerprints() -> list[str]:
    return paths.read_text(_path()).splitlines()


def add(value: str) -> None:
    paths.write_atomic(_path(), "\n".join({*fingerprints(), fingerprint(value)}).encode(), 0o600)


def redactor(user: str | None = None) -> Redactor:
    """One that also hides them."""
    return Redactor(user, fingerprints())
