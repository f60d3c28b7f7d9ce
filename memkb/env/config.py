"""A base's settings, which are tracked, and the user's own, which alone may name an endpoint.

A prompt's hook imports this, so tomllib and pydantic are loaded only when a file must be read.
"""

import contextlib
import json
import os
from typing import Literal, NamedTuple, get_args

from memkb import __version__
from memkb.env import paths, variables
from memkb.errors import FormatError, MemkbError
from memkb.util.encoding import decode
from memkb.util.types import Json

FORMAT = 1

Review = Literal["local", "pr"]
Guard = Literal["deny", "warn", "off"]
_FIX = "fix"  # one more kind of guard, which only the user can choose


class Settings(NamedTuple):
    """A base's memkb.toml. pydantic checks a file against these annotations."""

    project: str = ""  # the pinned key; empty in a base that holds many projects
    branch: str = ""  # the default branch where no remote names one
    review: Review = "local"
    guard: Guard = "deny"
    approve: Literal["manual", "recurring"] = "manual"
    title: str = ""  # of the site
    forge: Literal["", "github", "gitlab"] = ""  # where the host's name does not say


def _with_lower_keys(table: Json) -> Json:
    return {key.lower(): value for key, value in table.items()}


def parse_toml(data: bytes, name: str) -> Json:
    """A TOML file's table, with its top keys in lower case. `name` is for the error."""
    import tomllib

    try:
        return _with_lower_keys(tomllib.loads(decode(data)))
    except (tomllib.TOMLDecodeError, FormatError, RecursionError) as error:
        raise MemkbError(f"{name} is not valid TOML ({error}). Correct it and try again.") from None


def read_toml(path: str) -> Json:
    """`parse_toml` of a file, or an empty table if there is none."""
    if not os.path.isfile(path):
        return {}
    with open(path, "rb") as file:
        return parse_toml(file.read(), path)


def _table_in_force(path: str, published: bytes | None) -> Json:
    if published is None:
        return read_toml(path)
    table = parse_toml(published, f"{path} on the default branch")
    # Otherwise any branch could end review by pull request, by editing its own copy.
    is_binding = str(table.get("review")).lower() == "pr"
    if is_binding or not os.path.isfile(path):
        return table
    return read_toml(path)


def _require_known_format(table: Json, root: str, path: str) -> None:
    version = str(table.get("format", FORMAT))
    if not version.isdecimal():
        raise MemkbError(f"{path}: format must be a whole number. Write `format = {FORMAT}`.")
    if int(version) > FORMAT:
        raise MemkbError(
            f"{root} is in format {version}, and this memkb reads up to format {FORMAT}. "
            "Nothing was changed. Upgrade memkb."
        )


def _choices(key: str) -> tuple[str, ...]:
    """The values that a setting may have, or none if it takes any text."""
    return get_args(Settings.__annotations__[key])


def _validated(table: Json, path: str) -> Settings:
    from pydantic import TypeAdapter, ValidationError

    values = {}
    for key in table.keys() & Settings._fields:
        values[key] = str(table[key])
        if _choices(key):
            values[key] = values[key].lower()
    if values.get("guard") == _FIX:
        values["guard"] = "deny"
    try:
        return TypeAdapter(Settings).validate_python(values)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        allowed = " or ".join(choice for choice in _choices(key) if choice)
        raise MemkbError(f"{path}: {key} cannot be {table[key]!r}. Use {allowed}.") from None


def read_settings(root: str, published: bytes | None = None) -> Settings:
    """The settings of the base at `root`. `published` is its memkb.toml on the default branch."""
    path = os.path.join(root, paths.SETTINGS)
    table = _table_in_force(path, published)
    if not table:
        # A base that does not exist yet has no cache, and would load pydantic every time.
        return Settings()
    # This comes first, as a later format may have choices that this memkb does not know.
    _require_known_format(table, root, path)
    return _validated(table, path)


def cached_settings(root: str, published: bytes | None, cache: str) -> Settings:
    """`read_settings`, kept in the base's cache for as long as its input is the same."""
    path = os.path.join(root, paths.SETTINGS)
    memo = os.path.join(cache, "settings")
    state = ascii([__version__, published, paths.fingerprint([path]), paths.read_text(path)])
    known_state, _, values = paths.read_text(memo).partition("\n")
    if known_state == state:
        with contextlib.suppress(ValueError, TypeError):
            return Settings(**json.loads(values))
    settings = read_settings(root, published)
    # The folder is not made here, as a dry run must leave none.
    if os.path.isdir(cache):
        paths.remember(memo, f"{state}\n{json.dumps(settings._asdict())}")
    return settings


def user_config() -> Json:
    return read_toml(paths.user_config())


def user_setting(section: str, key: str, default: str = "") -> str:
    """`MEMKB_<SECTION>_<KEY>` from the environment, else `key` under `[section]` of config.toml."""
    if value := variables.get(f"{section}_{key}"):
        return value
    table = user_config().get(section)
    if not isinstance(table, dict):
        return default
    return str(_with_lower_keys(table).get(key, default))


def user_guard() -> str:
    """The user's own kind of guard, which goes before any base's, or nothing."""
    chosen = str(variables.get("guard") or user_config().get("guard", "")).strip().lower()
    # A hook asks for this before a command, so pydantic is not used.
    if chosen not in ("", _FIX, *get_args(Guard)):
        raise MemkbError(
            f"MEMKB_GUARD (or `guard` in {paths.user_config()}) cannot be {chosen!r}. "
            "Use fix, deny, warn or off."
        )
    return chosen


def choose_guard(choice: str) -> None:
    """Write the kind of guard into the user's config, and leave the rest of that as it is."""
    import tomlkit

    # The config may be a link into the user's dotfiles, which must stay one.
    path = os.path.realpath(paths.user_config())
    document = tomlkit.document()
    if os.path.isfile(path):
        with open(path, "rb") as file:
            document = tomlkit.parse(decode(file.read()))
    document["guard"] = choice
    paths.write_atomic(path, document.as_string().encode(), paths.PRIVATE_FILE)
