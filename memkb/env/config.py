"""A base's settings, which are tracked, and the user's own, which alone may name an endpoint."""

import contextlib
import json
import os
from typing import NamedTuple

from memkb import __version__
from memkb.env import paths, variables
from memkb.errors import FormatError, MemkbError
from memkb.util.text import decode
from memkb.util.types import Json

FORMAT = 1
_CHOICES = {
    "review": ("local", "pr"),
    "guard": ("deny", "warn", "off"),
    "approve": ("manual", "recurring"),
    "forge": ("", "github", "gitlab"),
}


class Settings(NamedTuple):
    """memkb.toml."""

    project: str = ""  # the pinned key; empty in a base that holds many projects
    branch: str = ""  # the default branch where no remote names one
    review: str = "local"
    guard: str = "deny"
    approve: str = "manual"
    title: str = ""  # of the site
    forge: str = ""  # github or gitlab, where the host's name does not say


def parse_toml(data: bytes, name: str) -> Json:
    import tomllib  # slow to load, and `cached_settings` mostly does without it

    try:
        return {key.lower(): value for key, value in tomllib.loads(decode(data)).items()}
    except (tomllib.TOMLDecodeError, FormatError, RecursionError) as error:
        raise MemkbError(f"{name} is not valid TOML ({error}). Correct it and try again.") from None


def read_toml(path: str) -> Json:
    if not os.path.isfile(path):
        return {}
    with open(path, "rb") as file:
        return parse_toml(file.read(), path)


def read_settings(root: str, published: bytes | None = None) -> Settings:
    """`published` is the default branch's file. With review by PR it counts, or any branch could end that."""
    path = os.path.join(root, paths.SETTINGS)
    table = {} if published is None else parse_toml(published, f"{path} on the default branch")
    if os.path.isfile(path) and str(table.get("review")).lower() != "pr":
        table = read_toml(path)
    version = str(table.get("format", FORMAT))
    if not version.isdecimal():
        raise MemkbError(f"{path}: format must be a whole number. Write `format = {FORMAT}`.")
    if int(version) > FORMAT:
        raise MemkbError(
            f"{root} is in format {version}, and this memkb reads up to format {FORMAT}. "
            "Nothing was changed. Upgrade memkb."
        )
    values = {key: str(table[key]) for key in Settings.__annotations__ if key in table}
    if values.get("guard", "").lower() == "fix":  # only the user can turn that on
        values["guard"] = "deny"
    for key, choices in _CHOICES.items():
        values[key] = values.get(key, choices[0]).lower()
        if values[key] not in choices:
            named = " or ".join(filter(None, choices))
            raise MemkbError(f"{path}: {key} cannot be {table[key]!r}. Use {named}.")
    return Settings(**values)


def cached_settings(root: str, published: bytes | None, cache: str) -> Settings:
    """`read_settings`, kept in the base's cache, as a prompt's hook has no time to load the parsers."""
    path, memo = os.path.join(root, paths.SETTINGS), os.path.join(cache, "settings")
    state = ascii([__version__, published, paths.fingerprint([path]), paths.read_text(path)])
    known, _, values = paths.read_text(memo).partition("\n")
    if known == state:
        with contextlib.suppress(ValueError, TypeError):
            return Settings(**json.loads(values))
    settings = read_settings(root, published)
    if os.path.isdir(cache):  # a dry run makes none
        paths.remember(memo, f"{state}\n{json.dumps(settings._asdict())}")
    return settings


def user_config() -> Json:
    return read_toml(paths.user_config())


def user_setting(section: str, key: str, default: str = "") -> str:
    """`MEMKB_<SECTION>_<KEY>` from the environment, else `key` under `[section]` of config.toml."""
    if value := variables.get(f"{section}_{key}"):
        return value
    table = user_config().get(section)
    found = (
        {name.lower(): value for name, value in table.items()} if isinstance(table, dict) else {}
    )
    return str(found.get(key, default))


def user_guard() -> str:
    """The user's own choice, which goes before any base's. Nothing if they have made none."""
    chosen = str(variables.get("guard") or user_config().get("guard", "")).strip().lower()
    if chosen not in ("", "fix", *_CHOICES["guard"]):
        raise MemkbError(
            f"MEMKB_GUARD (or `guard` in {paths.user_config()}) cannot be {chosen!r}. "
            "Use fix, deny, warn or off."
        )
    return chosen


def choose_guard(choice: str) -> None:
    """Write it into the user's config, and leave the rest of that as it is."""
    from pathlib import Path

    import tomlkit

    path = paths.user_config()
    document = tomlkit.parse(decode(Path(path).read_bytes()) if os.path.isfile(path) else "")
    document["guard"] = choice
    paths.write_atomic(os.path.realpath(path), document.as_string().encode(), 0o600)
