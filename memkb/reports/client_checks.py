"""For `doctor`: do the hooks of each client work, do they run, and can its sessions be read?"""

import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from memkb import clients, install
from memkb.clients.protocol import Client
from memkb.env import hook_runs, paths
from memkb.errors import FormatError
from memkb.install import targets, trial
from memkb.reports.checks import Status
from memkb.reports.session_checks import Sessions

Level = Literal["user", "project", "plugin"]

_PLUGIN_ENABLED = re.compile(r'"memkb@[^"]*"(?:\s*:|\]\s*enabled\s*=)\s*true')  # JSON or TOML
_LONGEST_TURN_SECONDS = 12 * 3600  # within a turn, the front may never start the hook


def _installations(client: Client, root: Path | None) -> dict[Level, Path]:
    """The file of each way in which memkb is installed in a client."""
    found: dict[Level, Path] = {}
    users_file = targets.hooks_file(client, None)
    if install.is_installed(client.name, None):
        found["user"] = users_file
    # The two are one file outside a project, and in a home folder that is a repository.
    projects_file = targets.hooks_file(client, root)
    if projects_file != users_file and install.is_installed(client.name, root):
        found["project"] = projects_file
    listing = Path(client.home(), client.plugin_list)
    is_the_plugin_itself = "memkb" in client.plugin_list
    if is_the_plugin_itself or _PLUGIN_ENABLED.search(paths.read_text(str(listing))):
        found["plugin"] = listing
    return {level: path for level, path in found.items() if path.exists()}


def _check_working(client: Client, level: Level, root: Path | None, stage: Path) -> Status:
    """Are the hooks of one installation up to date, and do they answer?"""
    place = None
    again = f"Run `memkb install {client.name}`."
    if level == "project":
        place = root
        again = f"Run `memkb install {client.name} --level project`."
    if level != "plugin" and install.install([client.name], place, dry_run=True)["changes"]:
        return Status(
            f"{client.name}'s {level} entries differ from what this memkb installs, "
            "so some calls may go unguarded, or take longer",
            again,
        )
    is_tracked = level != "user"
    if is_tracked and not shutil.which("memkb-hook"):
        state = f"memkb-hook is not on PATH, so the {level}'s hooks do nothing"
        return Status(state, "Put it on PATH.")
    if fault := trial.fault(client, is_tracked, stage):
        remedy = f"See that `memkb-hook --help` runs, or install memkb anew. {again}"
        return Status(f"{client.name} ({level}): {fault}", remedy)
    return Status(f"{client.name} ({level}): its hooks stop and explain a made-up failure")


def _clock(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))


def _check_running(
    client: Client, name: str, runs: dict[str, float], installed_at: float, used_at: float
) -> Status:
    """Do its hooks run when it is used? `runs` has the last run at each moment."""
    last_run = max(runs.values(), default=0)
    remedy = f"Start a new session, as it reads its hooks then. {client.trust_advice}".strip()
    if last_run < installed_at < used_at:
        return Status(f"{name} has been used since the install, and no hook ran", remedy)
    if runs and used_at > max(installed_at, last_run + _LONGEST_TURN_SECONDS):
        return Status(
            f"{name} was used at {_clock(used_at)}, and no hook has run since {_clock(last_run)}",
            f"See that its settings do not turn hooks off. {remedy}",
        )
    if runs:
        times = [f"{moment} {_clock(at)}" for moment, at in runs.items()]
        return Status(f"{name}: last ran: {', '.join(times)}")
    if client.asks_to_trust_hooks:
        return Status(f"{name}: has not run yet. {client.trust_advice}")
    return Status(f"{name}: has not run yet")


def _check_client(client: Client, root: Path | None, stage: Path) -> Iterator[Status]:
    installations = _installations(client, root)
    # A project's hooks answer only for the sessions in that project.
    only_in = root if installations.keys() == {"project"} else None
    runs = hook_runs.times(client.name, str(only_in or ""))
    if not (installations or runs):
        if client.name in install.detect():
            hint = f"`memkb install {client.name}` adds it"
            yield Status(f"{client.name} is here, without memkb; {hint}")
        return
    name = f"{client.name} ({' and '.join(installations) or 'your own entry'})"
    changed = [path.stat().st_mtime for path in installations.values()]
    installed_at = min(changed, default=time.time())
    sessions = Sessions(client, root, only_in)
    yield _check_running(client, name, runs, installed_at, sessions.last_use())
    for level in installations:
        yield _check_working(client, level, root, stage)
    yield from sessions.check_newest(installed_at)


def checks(root: Path | None) -> Iterator[Status]:
    """The findings on every client. `root` is the repository in which `doctor` runs, if any."""
    with trial.stage() as stage:
        for client in clients.everyone():
            try:
                yield from _check_client(client, root, stage)
            except (FormatError, OSError) as error:
                yield Status(f"{client.name}'s sessions cannot be read", f"The cause: {error}.")
