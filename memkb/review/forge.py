"""The forge that a remote is on, and links to its pages."""

import os
import re
from dataclasses import dataclass
from urllib.parse import quote

from memkb.env import project
from memkb.store.base import Base

GITHUB = "github"
GITLAB = "gitlab"
# The names under which people reach the public forges by SSH: ssh.github.com, github.com-work.
_SSH_NAME = re.compile(r"(?:ssh\.|altssh\.)?(git(?:hub|lab)\.com)(?:[-_][\w-]+)?")


@dataclass(frozen=True)
class Repository:
    """A project on a forge."""

    host: str  # empty for a remote that is a folder
    path: str
    kind: str  # empty where only the forge's own tool could tell
    guess: str = ""  # at the kind; enough for a link, but not to send a token

    @property
    def url(self) -> str:
        """Its page. Nothing for a folder, or a host that is only an alias in the settings of SSH."""
        if "." in self.host and self.host[0].isalnum():
            return f"https://{quote(self.host)}/{quote(self.path)}"
        return ""

    @property
    def looks_like_gitlab(self) -> bool:
        return (self.kind or self.guess) == GITLAB

    def link(self, page: str, *parts: str) -> str:
        """The URL of a `blob`, `edit` or `commit` page, or nothing if the project has no URL."""
        if not self.url:
            return ""
        start = self.url
        if self.looks_like_gitlab:
            start += "/-"
        return "/".join([start, page, *map(quote, parts)])

    def at(self, host: str) -> "Repository":
        """The same project on a host, whose name may tell its kind."""
        if public := _SSH_NAME.fullmatch(host):
            host = public[1]
        return Repository(host, self.path, self.kind or _kind_by_name(host), self.guess)


def _kind_by_name(host: str) -> str:
    for kind in (GITHUB, GITLAB):
        if kind in host:
            return kind
    return ""


def _is_a_folder(url: str) -> bool:
    # A colon among the first two characters is that of a Windows drive.
    return ":" not in url[2:] or url.startswith(("file:", "/", "."))


def repository(base: Base, remote: str) -> Repository:
    """The project that a remote names, as far as can be told without starting a program."""
    url = project.remotes(base.git.repo).get(remote, "")
    host, _, path = project.normalise_remote(url).partition("/")
    guess = ""
    if os.path.isfile(os.path.join(base.git.repo.root, ".gitlab-ci.yml")):
        guess = GITLAB
    folder = Repository("", path, base.settings.forge, guess)
    if _is_a_folder(url):
        return folder
    return folder.at(host)
