"""A repository's remotes, as git reads them from its config. Hooks import this."""

from __future__ import annotations

import os

from memkb.env import answers, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class Config(TypedDict):
        """What memkb needs of a repository's config. Remotes map to their URLs, `origin` first."""

        remotes: dict[str, str]
        own_remotes: dict[str, str]  # those of the file itself, without what it includes
        included: list[str]  # files, which need not exist


_TOPIC = "remotes"


def without_credentials(url: str) -> str:
    """The URL without a login or a query, as either may hold a token, and it is written to disk."""
    scheme, separator, rest = url.rpartition("://")
    if not separator or scheme == "file":
        return url
    host, slash, path = rest.partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path.partition('?')[0]}"


def _origin_first(urls: dict[str, str]) -> dict[str, str]:
    if "origin" in urls:
        return {"origin": urls["origin"]} | urls
    return urls


def _parse(listing: str, own_file: str) -> Config:
    """Read `git config --list --show-origin -z`, in which a file comes before each setting."""
    remotes: dict[str, str] = {}
    own_remotes: dict[str, str] = {}
    included = []
    fields = listing.split("\0")
    for origin, setting in zip(fields[::2], fields[1::2], strict=False):
        file = origin.removeprefix("file:")
        key, _, value = setting.partition("\n")
        section, _, rest = key.partition(".")
        name, _, option = rest.rpartition(".")
        if section in ("include", "includeif") and option == "path":
            included.append(os.path.join(os.path.dirname(file), os.path.expanduser(value)))
        elif section == "remote" and name and option == "url":
            # A remote may have several URLs, and git fetches from the first.
            remotes.setdefault(name, without_credentials(value))
            if file == own_file:
                own_remotes.setdefault(name, without_credentials(value))
    return {
        "remotes": _origin_first(remotes),
        "own_remotes": _origin_first(own_remotes),
        "included": included,
    }


def read(repo: paths.Repo) -> Config:
    """The config. Git is asked again only when the file, or one that it includes, has changed."""
    file = os.path.join(repo.common_dir, "config")
    # This is taken before git reads the file, so that an edit in between is not missed.
    own_state = paths.fingerprint([file])

    def state(config: Config) -> str:
        return f"{own_state};{paths.fingerprint(config['included'])}"

    known_state, answer = answers.kept(_TOPIC, repo.common_dir)
    known: Config | None = answer
    if known and known_state == state(known):
        return known
    question = ("config", "--file", file, "--includes", "--list", "--show-origin", "-z")
    listing = os.fsdecode(answers.ask_git(repo.common_dir, *question))
    config = _parse(listing, file)
    if not listing:
        # Git may be missing from a hook's PATH, and that must not give the project another key.
        return known or config
    answers.keep(_TOPIC, repo.common_dir, state(config), config)
    return config
