"""The one place where memkb's own environment variables are read. Hooks import this."""

import os

PREFIX = "MEMKB_"


def get(name: str) -> str:
    """The value of `MEMKB_<NAME>`, or nothing."""
    return os.environ.get(PREFIX + name.upper(), "")


def base() -> str:
    """The path of the one base to use, if the user has named one."""
    return get("kb")


def project() -> str:
    """The project key, if the user has chosen one."""
    return get("project")


def server_url() -> str:
    return get("url")


def uses_server(named_base: str) -> bool:
    """Whether a server answers. A base that the user has named goes before one."""
    return bool(server_url()) and not named_base


def is_disabled() -> bool:
    return get("disable") not in ("", "0")
