"""Which lessons apply here: the project, its languages and runtimes, the agent and the platform.

Hooks import this.
"""

from __future__ import annotations

import os

from memkb.env import paths
from memkb.lesson.action import shell_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from memkb.lesson.model import Card

SCOPES = ("global", "repo", "language", "runtime", "agent", "task-family", "hpc-domain")
# For a base's table: the approved lessons that supersede the one with an id.
SUPERSEDING = (
    "select card from watch join lessons using (path) where role = 'supersedes' and word = ?"
)
# Names and endings of files in the project's root or the current folder, and what they show.
_LANGUAGES = {
    "pyproject.toml setup.py requirements.txt Pipfile .py": "python",
    "package.json .js .mjs": "javascript",
    "tsconfig.json deno.json .ts .tsx": "typescript",
    "go.mod .go": "go",
    "Cargo.toml .rs": "rust",
    "pom.xml build.gradle .java": "java",
    "build.gradle.kts .kt": "kotlin",
    "Gemfile .gemspec .rb": "ruby",
    "composer.json .php": "php",
    ".csproj .sln .cs": "csharp",
    "CMakeLists.txt meson.build .c .cc .cpp": "c cpp",
    "Package.swift .xcodeproj": "swift",
    "mix.exs": "elixir",
    "pubspec.yaml": "dart",
    "build.sbt": "scala",
    "Project.toml .jl": "julia",
    "fpm.toml .f90": "fortran",
}
_RUNTIMES = {
    "package.json .nvmrc": "node",
    "bun.lock bun.lockb bunfig.toml": "bun",
    "deno.json deno.jsonc": "deno",
    "pyproject.toml setup.py requirements.txt Pipfile": "python",
    "environment.yml pixi.toml": "conda",
    "pom.xml build.gradle build.gradle.kts build.sbt": "jvm",
    ".csproj .sln global.json": "dotnet",
    "Dockerfile compose.yaml docker-compose.yml": "docker",
    "Chart.yaml kustomization.yaml": "kubernetes",
    "flake.nix": "nix",
    ".slurm .sbatch": "slurm",
}


def detect(cwd: str) -> dict[str, list[str]]:
    """The languages and runtimes of the project around a folder, by their scopes."""
    folders = {cwd}
    if repo := paths.find_repo(cwd):
        folders.add(repo.root)
    signs = set()
    for folder in folders:
        if os.path.isdir(folder) and os.access(folder, os.R_OK):
            for name in os.listdir(folder):
                signs.add(name)
                signs.add(os.path.splitext(name)[1])
    return {"language": _shown_by(signs, _LANGUAGES), "runtime": _shown_by(signs, _RUNTIMES)}


def _shown_by(signs: set[str], table: dict[str, str]) -> list[str]:
    found = []
    for names, keys in table.items():
        if not signs.isdisjoint(names.split()):
            found += keys.split()
    return found


def usual_shell() -> str:
    """The user's shell. It is unknown on Windows, where one client may have two."""
    if paths.platform() == "windows":
        return ""
    return shell_name(os.environ.get("SHELL", ""))


def place_of(scope: str, key: str) -> str:
    """A scope and its key as one word: `repo:github.com/acme/shop`, `language:go`, `global:`."""
    if scope == "global":
        return "global:"
    return f"{scope}:{key.lower()}"


class Situation:
    """Where a question is asked. `keys` gives the values of the scopes other than `repo`."""

    def __init__(self, project: str, keys: Mapping[str, Iterable[str]], platform: str = "") -> None:
        self.project = project
        self.platform = platform.lower() or paths.platform()
        self.shell = ""  # the one that runs commands, if that is known
        self.places = {place_of("global", "")}
        for scope, values in keys.items():
            self.places.update(place_of(scope, key) for key in values)
        if project:
            self.places.add(place_of("repo", project))

    def is_on_platform(self, card: Card) -> bool:
        return not card.get("platform") or self.platform in card["platform"]

    def rules_out(self, card: Card) -> str:
        """Why a lesson does not apply here, if it does not."""
        scope = card.get("scope", "global")
        key = card.get("key", "")
        if place_of(scope, key) not in self.places:
            return f"it is for {scope} {key}"
        if not self.is_on_platform(card):
            return f"it is for {' and '.join(card['platform'])}, and this is {self.platform}"
        if self.shell and card.get("shell") and card["shell"] != self.shell:
            return f"it is for {card['shell']}, and the shell is {self.shell}"
        # A condition in words cannot be judged here, so it never rules a lesson out.
        conditions = card.get("applies_when", ())
        if conditions and all(self.meets(condition) is False for condition in conditions):
            return "none of its applies_when conditions holds"
        for condition in card.get("avoid_when", ()):
            if self.meets(condition):
                return f"its avoid_when says {condition}"
        return ""

    def superseding(self, cards: Iterable[Card]) -> str:
        """Of the lessons that `SUPERSEDING` gives, the id of one that applies here."""
        for card in cards:
            if not self.rules_out(card):
                return card["id"]
        return ""

    def meets(self, condition: str) -> bool | None:
        """Does `language:go` or `platform:linux` hold? None for a condition in words."""
        scope, key = split_place(condition.lower().replace("=", ":"))
        if scope == "platform":
            return key == self.platform
        if key and scope in SCOPES and scope != "global":
            return place_of(scope, key) in self.places
        return None


def split_place(text: str) -> tuple[str, str]:
    """The scope and the key in a text such as `Language: go`."""
    scope, _, key = text.partition(":")
    return scope.strip().lower(), key.strip()
