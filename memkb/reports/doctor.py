"""Is everything in order? Each finding that is a problem comes with its remedy."""

import contextlib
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
from memkb.review import check, handwork
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.store.proposals import BRANCH
from memkb.store.workspace import Workspace
from memkb.util.text import count
from memkb.util.types import Json

Finding = tuple[str, str, str]  # area, state, and the remedy if it is a problem


def _store(root: str) -> Iterator[Finding]:
    try:
        base = Base(root)
        with base.writing() if base.repo else contextlib.nullcontext():
            if base.repo and base.proposals.repair():
                yield "store", f"{BRANCH} had been deleted, and is restored", ""
        catalog = Catalog(base)
        yield (
            "store",
            f"{root}: {count(len(catalog.live_ids), 'lesson')}, "
            f"{len(catalog.waiting())} proposed, review = {base.settings.review}",
            "",
        )
        if problems := check.check(base):
            yield (
                "store",
                f"{root}: {count(len(problems), 'problem')} in its files",
                "Run `memkb check`.",
            )
        if str(config.read_toml(os.path.join(root, paths.SETTINGS)).get("guard")).lower() == "fix":
            yield (
                "store",
                f'{root} says guard = "fix", which counts as "deny": only you can turn repair on',
                f'Write "deny" there, and guard = "fix" in {paths.user_config()}.',
            )
        base.proposals.ensure_movable()
        if base.settings.review == "pr" and not base.remote:
            yield (
                "store",
                f"{root} is reviewed by PR but has no remote",
                'Add a remote, or set review = "local".',
            )
        for edit in handwork.waiting(base):
            yield (
                "store",
                f"{edit.lesson.path} was changed by hand, which does not count until it is merged",
                "`memkb pr` takes it to review.",
            )
        yield (
            "index",
            f"{base.cache}: {count(index.refresh(base)['lessons'], 'lesson')}, up to date",
            "",
        )
    except (MemkbError, OSError) as error:
        state, _, remedy = str(error).rpartition(". ")
        yield "store", state or remedy, remedy if state else "Put that right."


def _journal() -> Iterator[Finding]:
    folder = os.path.dirname(journal.path("any"))
    files = glob.glob(os.path.join(glob.escape(folder), "*.jsonl"))
    rows = sum(len(journal.read(Path(path).stem)) for path in files)  # this compacts what is due
    lines = sum(len(paths.read_text(path).splitlines()) for path in files)
    yield (
        "journal",
        f"{folder}: {count(rows, 'row')}"
        + (f"; {lines - rows} damaged, which are passed over" if lines != rows else ""),
        "",
    )
    if not journal.note("doctor"):
        yield (
            "journal",
            "it cannot be written, so the guard cannot deny and nothing is counted",
            f"Make {folder} writable.",
        )
    for path in (path for path in files if os.name == "posix" and os.stat(path).st_mode & 0o077):
        yield "journal", f"others can read {path}", f"Run `chmod 600 {path}`."
    recent = {
        (row.get("where"), row.get("problem")): row["at"]
        for row in journal.read("problems")
        if row["at"] > journal.now(7)
    }
    for (where, problem), at in list(recent.items())[-5:]:
        healed = "rebuilt" in str(problem)
        yield (
            "log",
            f"{at} {where}: {problem}",
            ""
            if healed
            else (
                "If it recurs, run `memkb rebuild` and `memkb install`. "
                f"Delete {journal.path('problems')} to clear this."
            ),
        )


def _retrieval() -> Iterator[Finding]:
    rerank = ", then the rerank endpoint" if config.user_setting("rerank", "url") else ""
    words = "PostgreSQL" if config.user_setting("database", "url") else "Whoosh"
    hint = "; `memkb semantic` adds embeddings" if vectors.is_installed() else ""
    yield (
        "retrieval",
        f"{words} and embeddings{rerank}" if vectors.is_ready() else f"{words}{rerank}{hint}",
        "",
    )
    if config.user_setting("semantic", "model") and not vectors.is_ready():
        yield (
            "retrieval",
            "a semantic model is set but cannot be used",
            "Install the `semantic` extra and run `memkb semantic`.",
        )


def _hooks(root: Path | None) -> Iterator[Finding]:
    if variables.is_disabled():
        yield "hooks", "MEMKB_DISABLE is set, so hooks do nothing", "Unset it."
    if chosen := config.user_guard():
        yield "hooks", f"guard = {chosen}, by your own setting", ""
    yield from (("hooks", state, remedy) for state, remedy in client_checks.checks(root))


def doctor(space: Workspace) -> Json:
    repo = paths.find_repo(space.cwd)
    roots = [root for root in space.roots if is_base(root)]
    findings = [finding for root in roots for finding in _store(root)]
    if not roots:
        findings.append(
            (
                "store",
                f"{space.roots[0]} does not exist yet",
                "Run `memkb init`." if space.named else "",
            )
        )
    if not shutil.which("git"):
        findings.append(("store", "git was not found", "Install git."))
    for part in (_journal(), _retrieval(), _hooks(Path(repo.root) if repo else None)):
        try:
            findings.extend(part)
        except MemkbError as error:
            findings.append(("settings", str(error), "See the message."))
    checks = [
        {"area": area, "ok": not remedy, "state": state, "remedy": remedy}
        for area, state, remedy in findings
    ]
    return {"checks": checks, "problems": [each for each in checks if not each["ok"]]}
