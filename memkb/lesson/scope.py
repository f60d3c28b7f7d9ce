"""Which lessons apply here: the project, its languages and runtimes, the agent and the platform."""

from __future__ import annotations

import os

from memkb.env import paths
from memkb.lesson.action import shell_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from memkb.lesson.model import Card

# For a base's table: the approved lessons that supersede the one with an id.
SUPERSEDING = (
    "select card from watch join lessons using (path) where role = 'supersedes' and word = ?"
)
# A file in the project's root or the current folder (or its ending), and the languages it shows.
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
    """The languages and runtimes of the project around a folder."""
    repo, names = paths.find_repo(cwd), set[str]()
    for folder in {cwd, repo.root if repo else cwd}:
        if os.path.isdir(folder) and os.access(folder, os.R_OK):
            names.update(
                part for name in os.listdir(folder) for part in (name, os.path.splitext(name)[1])
            )
    return {
        scope: [
            key
            for signs, keys in table.items()
            if not names.isdisjoint(signs.split())
            for key in keys.split()
        ]
        for scope, table in (("language", _LANGUAGES), ("runtime", _RUNTIMES))
    }


def usual_shell() -> str:
    """Nothing on Windows, where one client may have two."""
    return "" if paths.platform() == "windows" else shell_name(os.environ.get("SHELL", ""))


class Situation:
    """Where a question is asked. `keys` gives the values of the scopes other than `repo`."""

    def __init__(self, project: str, keys: Mapping[str, Iterable[str]], platform: str = "") -> None:
        self.project = project
        self.platform = platform.lower() or paths.platform()
        self.shell = ""  # the one that runs commands, if that is known
        self.places = {
            "global:",
            *(f"{scope}:{key.lower()}" for scope in keys for key in keys[scope]),
        }
        if project:
            self.places.add(f"repo:{project.lower()}")

    def rules_out(self, card: Card) -> str:
        """Why a lesson does not apply here, if it does not."""
        scope, key = card.get("scope", "global"), card.get("key", "")
        if scope != "global" and f"{scope}:{key.lower()}" not in self.places:
            return f"it is for {scope} {key}"
        if card.get("platform") and self.platform not in card["platform"]:
            return f"it is for {' and '.join(card['platform'])}, and this is {self.platform}"
        if self.shell and card.get("shell") and card["shell"] != self.shell:
            return f"it is for {card['shell']}, and the shell is {self.shell}"
        stated = [self.meets(each) for each in card.get("applies_when", ())]
        if stated and all(met is False for met in stated):
            return "none of its applies_when conditions holds"
        avoided = next((each for each in card.get("avoid_when", ()) if self.meets(each)), "")
        return f"its avoid_when says {avoided}" if avoided else ""

    def superseding(self, cards: Iterable[Card]) -> str:
        """Of the lessons that `SUPERSEDING` gives, the id of one that applies here."""
        return next((str(card["id"]) for card in cards if not self.rules_out(card)), "")

    def meets(self, condition: str) -> bool | None:
        """Does `language:go` or `platform:linux` hold? None for a condition in words."""
        scope, _, key = (
            part.strip() for part in condition.lower().replace("=", ":").partition(":")
        )
        if scope == "platform":
            return key == self.platform
        scoped = scope in ("repo", "language", "runtime", "agent", "task-family", "hpc-domain")
        return f"{scope}:{key}" in self.places if scoped and key else None
