"""Who may ask what: bearer tokens, and the projects that each is for."""

import hmac
import secrets
from collections.abc import Callable
from dataclasses import dataclass

from fastapi import HTTPException

from memkb.env import config, variables
from memkb.env.project import clean_key
from memkb.errors import MemkbError

_ENTRY_KEYS = {"token", "access", "projects"}
_MADE_TOKEN_BYTES = 32


@dataclass(frozen=True)
class Grant:
    """What one token may do."""

    token: str
    writes: bool = True
    projects: frozenset[str] | None = None  # keys in lower case, or None for all

    def covers(self, project: str) -> bool:
        return self.projects is None or project.lower() in self.projects

    def admit(self, project: str, writes: bool = False) -> str:
        """The project's key, or a refusal if this token may not use it."""
        try:
            key = clean_key(project)
        except MemkbError as error:
            raise HTTPException(422, str(error)) from None
        if writes and not self.writes:
            raise HTTPException(403, "This token is read-only.")
        # A request that names no project gets only the wider lessons, which are open to all.
        if key and not self.covers(key):
            raise HTTPException(403, f"This token is not for the project {key}.")
        return key


def grants(announce: Callable[[str], None]) -> list[Grant]:
    """Those of MEMKB_TOKEN and of the user's config.toml. If there is none, one is made."""
    found = _configured_grants()
    if token := variables.get("token").strip():
        found.insert(0, Grant(token))
    if found:
        return found
    token = secrets.token_urlsafe(_MADE_TOKEN_BYTES)
    announce(f"No token is set, so this one was made. It is not shown again: {token}")
    return [Grant(token)]


def _configured_grants() -> list[Grant]:
    entries = config.user_config().get("tokens", [])
    # `[tokens]` in place of `[[tokens]]` gives one table.
    if not isinstance(entries, list):
        entries = [entries]
    found = []
    for number, entry in enumerate(entries, 1):
        if not _is_sound(entry):
            raise MemkbError(
                f"[[tokens]] entry {number} of your config.toml takes a `token`, an "
                '`access` of "read" or "write", and a list of `projects`. Correct it.'
            )
        projects = None
        if "projects" in entry:
            projects = frozenset(clean_key(str(key)).lower() for key in entry["projects"])
        found.append(Grant(entry["token"], entry.get("access") == "write", projects))
    return found


def _is_sound(entry: object) -> bool:
    # A misspelt `projects` must not pass, as it would open every project to the token.
    if not isinstance(entry, dict) or not entry.keys() <= _ENTRY_KEYS:
        return False
    token = entry.get("token")
    if not isinstance(token, str) or not token:
        return False
    has_known_access = entry.get("access", "read") in ("read", "write")
    return has_known_access and isinstance(entry.get("projects", []), list)


def identify(known: list[Grant], authorization: str) -> Grant | None:
    """The grant of the token in an Authorization header."""
    scheme, _, token = authorization.partition(" ")
    if scheme.lower() != "bearer":
        return None
    # Headers are decoded as Latin-1, so this gives back the bytes that were sent.
    sent = token.strip().encode("latin-1", "replace")
    for grant in known:
        # With `==`, the time of a refusal would tell how much of a guess was right.
        if hmac.compare_digest(grant.token.encode(), sent):
            return grant
    return None
