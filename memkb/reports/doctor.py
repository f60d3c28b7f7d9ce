"""Is everything in order? Each check that finds a problem comes with its remedy."""

import glob
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from memkb import index
from memkb.env import config, journal, paths, variables
from memkb.env.bases import is_base
from memkb.errors import MemkbError
from memkb.index import vectors
from memkb.reports import client_checks
from memkb.reports.checks import Check, DoctorResult, checked
from memkb.review import check, hand_edits
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.store.proposals import BRANCH
from memkb.store.workspace import Workspace
from memkb.util.text import count

_LOG_DAYS = 7
_LOG_LINES = 5
_GROUP_AND_OTHERS = 0o077


def _repairs(base: Base) -> Iterator[Check]:
    if not base.repo:
        return
    # Taking the lock also finishes whatever a crash has left.
    with base.writing():
        if base.proposals.repair():
            yield checked("store", f"{BRANCH} had been deleted, and is restored")


def _base(root: str) -> Iterator[Check]:
    base = Base(root)
    yield from _repairs(base)
    catalog = Catalog(base)
    yield checked(
        "store",
        f"{root}: {count(len(catalog.live_ids), 'lesson')}, "
        f"{len(catalog.waiting())} proposed, review = {base.settings.review}",
    )
    if problems := check.check(base):
        state = f"{root}: {count(len(problems), 'problem')} in its files"
        yield checked("store", state, "Run `memkb check`.")
    # The parsed settings already say "deny", so the file itself is read.
    written = config.read_toml(os.path.join(root, paths.SETTINGS))
    if str(written.get("guard")).lower() == "fix":
        yield checked(
            "store",
            f'{root} says guard = "fix", which counts as "deny": only you can turn repair on',
            f'Write "deny" there, and guard = "fix" in {paths.user_config()}.',
        )
    base.proposals.ensure_movable()
    if base.settings.review == "pr" and not base.remote:
        state = f"{root} is reviewed by PR but has no remote"
        yield checked("store", state, 'Add a remote, or set review = "local".')
    for edit in hand_edits.waiting(base):
        state = f"{edit.lesson.path} was changed by hand, which does not count until it is merged"
        yield checked("store", state, "`memkb pr` takes it to review.")
    indexed = index.refresh(base)["lessons"]
    yield checked("index", f"{base.cache}: {count(indexed, 'lesson')}, up to date")


def _unusable_base(error: Exception) -> Check:
    """An error as a check. By memkb's convention, a message's last sentence is the next step."""
    cause, _, last_sentence = str(error).rpartition(". ")
    if not cause:
        return checked("store", last_sentence, "Put that right.")
    return checked("store", cause, last_sentence)


def _store(space: Workspace) -> Iterator[Check]:
    roots = [root for root in space.roots if is_base(root)]
    for root in roots:
        try:
            yield from _base(root)
        except (MemkbError, OSError) as error:
            yield _unusable_base(error)
    if not roots:
        # The personal base is made on first use, so only one that the user named is missed.
        remedy = "Run `memkb init`." if space.named else ""
        yield checked("store", f"{space.roots[0]} does not exist yet", remedy)
    if not shutil.which("git"):
        yield checked("store", "git was not found", "Install git.")


def _journal() -> Iterator[Check]:
    folder = os.path.dirname(journal.path("any"))
    files = glob.glob(os.path.join(glob.escape(folder), "*.jsonl"))
    # Reading compacts what is due, so the lines are counted after the rows.
    rows = sum(len(journal.read(Path(path).stem)) for path in files)
    lines = sum(len(paths.read_text(path).splitlines()) for path in files)
    state = f"{folder}: {count(rows, 'row')}"
    if lines != rows:
        state += f"; {lines - rows} damaged, which are passed over"
    yield checked("journal", state)
    if not journal.note("doctor"):
        state = "it cannot be written, so the guard cannot deny and nothing is counted"
        yield checked("journal", state, f"Make {folder} writable.")
    for path in files:
        if os.name == "posix" and os.stat(path).st_mode & _GROUP_AND_OTHERS:
            yield checked("journal", f"others can read {path}", f"Run `chmod 600 {path}`.")
    yield from _log()


def _log() -> Iterator[Check]:
    """The latest problems that hooks and background jobs have noted, each once."""
    since = journal.now(_LOG_DAYS)
    last_seen = {}
    for row in journal.read("problems"):
        if row["at"] > since:
            last_seen[row.get("where"), row.get("problem")] = row
    remedy = (
        "If it recurs, run `memkb rebuild` and `memkb install`. "
        f"Delete {journal.path('problems')} to clear this."
    )
    for (where, problem), row in list(last_seen.items())[-_LOG_LINES:]:
        state = f"{row['at']} {where}: {problem}"
        if row.get("mended"):
            yield checked("log", state)
        else:
            yield checked("log", state, remedy)


def _retrieval() -> Iterator[Check]:
    has_embeddings = vectors.is_ready()
    state = "PostgreSQL" if config.user_setting("database", "url") else "Whoosh"
    if has_embeddings:
        state += " and embeddings"
    if config.user_setting("rerank", "url"):
        state += ", then the rerank endpoint"
    if not has_embeddings and vectors.is_installed():
        state += "; `memkb semantic` adds embeddings"
    yield checked("retrieval", state)
    if config.user_setting("semantic", "model") and not has_embeddings:
        remedy = "Install the `semantic` extra and run `memkb semantic`."
        yield checked("retrieval", "a semantic model is set but cannot be used", remedy)


def _hooks(cwd: str) -> Iterator[Check]:
    if variables.is_disabled():
        yield checked("hooks", "MEMKB_DISABLE is set, so hooks do nothing", "Unset it.")
    if guard := config.user_guard():
        yield checked("hooks", f"guard = {guard}, by your own setting")
    repo = paths.find_repo(cwd)
    for finding in client_checks.checks(Path(repo.root) if repo else None):
        yield checked("hooks", finding.state, finding.remedy)


def doctor(space: Workspace) -> DoctorResult:
    checks = list(_store(space))
    for part in (_journal(), _retrieval(), _hooks(space.cwd)):
        # Faulty settings end one part, and the others are still worth seeing.
        try:
            checks.extend(part)
        except MemkbError as error:
            if not any(each["state"] in str(error) for each in checks if not each["ok"]):
                checks.append(checked("settings", str(error), "See the message."))
    return {"checks": checks, "problems": [each for each in checks if not each["ok"]]}
