"""For `doctor`: do the hooks of each client work, do they run, and can its sessions be read?"""

import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from memkb import clients, install
from memkb.clients.protocol import Client
from memkb.env import hook_runs, paths, recorded
from memkb.errors import FormatError
from memkb.install import targets, trial
from memkb.transcripts import discover
from memkb.transcripts.reader import UNREAD_CALLS, Transcript, call_marks
from memkb.util.text import count

Check = tuple[str, str]  # a state, and the remedy if it is a problem
_ENABLED = r'"memkb@[^"]*"(?:\s*:|\]\s*enabled\s*=)\s*true'  # in JSON or in TOML
_LONGEST_TURN_SECONDS = 12 * 3600  # within a turn, the front may never start the hook
_LOOKED_AT = 20  # of the newest transcripts, to find one of this project


def _installations(client: Client, root: Path | None) -> dict[str, Path]:
    """The file of each way in which memkb is installed in it: user, project or plugin."""
    found = {}
    if install.is_installed(client.name, None):
        found["user"] = targets.hooks_file(client, None)
    is_home = root and targets.hooks_file(client, root) == targets.hooks_file(client, None)
    if root and not is_home and install.is_installed(client.name, root):
        found["project"] = targets.hooks_file(client, root)
    listing = Path(client.home(), client.plugin_list)
    is_the_plugin_itself = "memkb" in client.plugin_list
    if is_the_plugin_itself or re.search(_ENABLED, paths.read_text(str(listing))):
        found["plugin"] = listing
    return {level: path for level, path in found.items() if path.exists()}


def _tried(client: Client, level: str, root: Path | None, stage: Path) -> Check:
    again = f"Run `memkb install {client.name}{' --level project' * (level == 'project')}`."
    place = root if level == "project" else None
    if level != "plugin" and install.install([client.name], place, dry_run=True)["changes"]:
        return (
            f"{client.name}'s {level} entries differ from what this memkb installs, "
            "so some calls may go unguarded, or take longer",
            again,
        )
    if level != "user" and not shutil.which("memkb-hook"):
        return f"memkb-hook is not on PATH, so the {level}'s hooks do nothing", "Put it on PATH."
    if fault := trial.fault(client, level != "user", stage):
        remedy = f"See that `memkb-hook --help` runs, or install memkb anew. {again}"
        return f"{client.name} ({level}): {fault}", remedy
    return f"{client.name} ({level}): its hooks stop and explain a made-up failure", ""


def _own_files(client: Client, root: Path | None) -> list[Path]:
    """The client's own transcripts, the newest first."""
    if client.keeps_results:
        files = discover.files_of(client, str(root or "."))
    else:
        files = list(Path(client.home()).glob(client.transcripts))
    return sorted(files, key=lambda path: -paths.modified(str(path)))


def _is_within(folder: str, root: Path | None) -> bool:
    return root is None or (bool(folder) and Path(folder).resolve().is_relative_to(root))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _is_of_project(path: Path, root: Path) -> bool:
    try:
        transcript = Transcript(path)
        transcript.located_events()
    except (FormatError, OSError):
        # Only its place can tell: clients name a folder after the path of the project.
        return any(_letters(name) == _letters(str(root)) for name in path.parts)
    return _is_within(transcript.session.cwd, root)


def _newest_file(client: Client, root: Path | None, only_here: bool) -> Path | None:
    for path in _own_files(client, root)[:_LOOKED_AT]:
        if not (root and only_here) or _is_of_project(path, root):
            return path
    return None


def _last_use(client: Client, root: Path | None, only_here: bool) -> float:
    times = [0.0]
    for _, folder, changed in client.stored_sessions():
        if not only_here or _is_within(folder, root):
            times.append(changed)
    if path := _newest_file(client, root, only_here):
        times.append(path.stat().st_mtime)
    return max(times)


def _read(client: Client, path: Path, name: str) -> Check:
    try:
        transcript = Transcript(path)
        calls = sum(event.kind not in ("user", "assistant") for event in transcript.events())
    except FormatError as error:
        if not call_marks(path):  # a session that has only just begun
            return f"{client.name}'s newest session has no calls yet", ""
        return f"{client.name}'s newest session, {name}, cannot be read: {error}", "Upgrade memkb."
    if any(reason == UNREAD_CALLS for _, reason in transcript.warnings):
        state = f"{client.name}'s newest session, {name}, holds calls, and memkb can read none"
        return state, "The client may have changed its format. Upgrade memkb."
    return f"{client.name}'s newest session gives {count(calls, 'call')}", ""


def _newest_session(
    client: Client, root: Path | None, only_here: bool, since: float
) -> Iterator[Check]:
    """`since` is the time from which its hooks should have recorded every session."""
    if stored := client.stored_sessions():
        session = max(stored, key=lambda each: each[2])[0]
        with tempfile.TemporaryDirectory() as scratch:
            yield _read(client, discover.export(client, session, Path(scratch)), session)
    if path := _newest_file(client, root, only_here):
        record = Path(recorded.calls_file(path.stem))
        if client.keeps_results:
            yield _read(client, path, str(path))
        elif record.exists():
            yield _read(client, record, str(record))
        elif path.stat().st_mtime > since and call_marks(path):
            state = f"{client.name}'s newest session made calls, and no hook recorded them"
            yield state, f"Run `memkb install {client.name}`, and restart it."


def _clock(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))


def _running(
    client: Client, name: str, runs: dict[str, float], installed_at: float, used_at: float
) -> Check:
    """Whether its hooks run when it is used."""
    last_run = max(runs.values(), default=0)
    remedy = f"Start a new session, as it reads its hooks then. {client.trust_advice}".strip()
    if last_run < installed_at < used_at:
        return f"{name} has been used since the install, and no hook ran", remedy
    if runs and used_at > max(installed_at, last_run + _LONGEST_TURN_SECONDS):
        state = (
            f"{name} was used at {_clock(used_at)}, and no hook has run since {_clock(last_run)}"
        )
        return state, f"See that its settings do not turn hooks off. {remedy}"
    if runs:
        times = [f"{moment} {_clock(at)}" for moment, at in runs.items()]
        return f"{name}: last ran: {', '.join(times)}", ""
    if client.asks_to_trust_hooks:
        return f"{name}: has not run yet. {client.trust_advice}", ""
    return f"{name}: has not run yet", ""


def _of_client(client: Client, root: Path | None, stage: Path) -> Iterator[Check]:
    installations = _installations(client, root)
    only_here = installations.keys() == {"project"}
    runs = hook_runs.times(client.name, str(root) if only_here else "")
    if not (installations or runs):
        if client.name in install.detect():
            yield f"{client.name} is here, without memkb; `memkb install {client.name}` adds it", ""
        return
    name = f"{client.name} ({' and '.join(installations) or 'your own entry'})"
    installed_at = min(
        (path.stat().st_mtime for path in installations.values()), default=time.time()
    )
    yield _running(client, name, runs, installed_at, _last_use(client, root, only_here))
    for level in installations:
        yield _tried(client, level, root, stage)
    yield from _newest_session(client, root, only_here, installed_at)


def checks(root: Path | None) -> Iterator[Check]:
    with trial.stage() as stage:
        for client in clients.everyone():
            try:
                yield from _of_client(client, root, stage)
            except (FormatError, OSError) as error:
                yield f"{client.name}'s sessions cannot be read", f"The cause: {error}."
