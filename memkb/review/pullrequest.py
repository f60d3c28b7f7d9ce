"""Publish proposals as a pull request, on one rolling branch for each clone."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from urllib.parse import quote

from memkb.env import project
from memkb.errors import MemkbError
from memkb.lesson.model import Lesson
from memkb.review import decide, replay, scrub, sync
from memkb.store import merge
from memkb.store.base import Base
from memkb.store.catalog import Catalog, owner
from memkb.store.git import Commit
from memkb.store.proposals import Files
from memkb.util import markdown
from memkb.util.text import count, one_line
from memkb.util.types import Json


def web_url(base: Base) -> str:
    """The repository's page on its forge, if its remote is on one."""
    key = (
        project.normalise_remote(project.remotes(base.git.repo)[base.remote]) if base.remote else ""
    )
    host = key.partition("/")[0]
    return f"https://{quote(key)}" if "." in host and host[0].isalnum() else ""


def forge_link(base: Base, kind: str, *parts: str) -> str:
    """`blob`, `edit` or `commit`, as GitHub and GitLab spell it."""
    url = web_url(base)
    return (
        "/".join([url + "/-" * ("gitlab" in url.split("/")[2]), kind, *map(quote, parts)])
        if url
        else ""
    )


def _body(base: Base, lessons: list[Lesson], files: dict[str, str | None]) -> str:
    past, catalog = replay.Past(base.settings.project), Catalog(base)

    def link(text: str, path: str) -> str:
        url = forge_link(base, "blob", sync.branch_of(base), base.prefix + path)
        return f"[{text}]({url or quote(base.prefix + path)})"

    rows = [
        "| Lesson | Seen | Replay: stopped / blocked | Risk | Evidence |",
        "|---|--:|--:|---|---|",
    ]
    for lesson in lessons:
        title = markdown.escape(
            ("Retire: " if lesson.retired else "") + one_line(lesson.title, 120)
        )
        replayed = "–" if lesson.trigger else "no trigger"
        if counts := past.counts(lesson):
            replayed = "{stopped} / {blocked}".format(**counts)
        evidence = " ".join(
            link(str(n), path) for n, path in enumerate(catalog.evidence_paths(lesson.id), 1)
        )
        rows.append(
            f"| {link(title, lesson.path)} | {catalog.seen(lesson)} | "
            f"{replayed} | {markdown.escape(lesson.risk)} | {evidence} |"
        )
    ids = {lesson.id for lesson in lessons}
    extra = sum(owner(path) not in ids for path in files)
    return "\n\n".join(
        [
            "Lessons that memkb proposes. Merging approves them. Edit a file to correct a lesson; "
            "delete it to reject it. "
            "If another request lands one of them first, `memkb pr` brings this one up to date.",
            "\n".join(rows[:102]) + (f"\n\nAnd {len(rows) - 102} more." if len(rows) > 102 else ""),
            *(
                [f"Also {count(extra, 'file')} of new evidence, rejections or reference docs."]
                if extra
                else []
            ),
        ]
    )


def _forge(base: Base, *arguments: str) -> str:
    done = subprocess.run(
        arguments, cwd=base.git.repo.root, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        raise MemkbError(f"{' '.join(arguments[:3])} failed: {one_line(done.stderr, 300)}")
    return done.stdout.strip()


def _open(base: Base, title: str, body: str) -> str:
    """Open or update the request through `gh` or `glab`. Returns its URL; nothing without either."""
    branch, target = sync.branch_of(base), sync.default_branch(base)
    gitlab = "gitlab" in web_url(base)
    if shutil.which("gh") and not gitlab:
        with tempfile.TemporaryDirectory() as scratch:
            with open(path := os.path.join(scratch, "body.md"), "w", encoding="utf-8") as file:
                file.write(body)
            text = ("--title", title, "--body-file", path)
            if existing := json.loads(
                _forge(
                    base, "gh", "pr", "list", "--head", branch, "--state", "open", "--json", "url"
                )
                or "[]"
            ):
                _forge(base, "gh", "pr", "edit", existing[0]["url"], *text)
                return str(existing[0]["url"])
            return _forge(
                base, "gh", "pr", "create", "--head", branch, "--base", target, *text
            ).rpartition("\n")[2]
    if shutil.which("glab") and "github" not in web_url(base):
        text = ("--title", title, "--description", body)
        if existing := json.loads(
            _forge(base, "glab", "mr", "list", "--source-branch", branch, "--output", "json")
            or "[]"
        ):
            _forge(base, "glab", "mr", "update", str(existing[0]["iid"]), *text)
            return str(existing[0]["web_url"])
        said = _forge(
            base,
            "glab",
            "mr",
            "create",
            "--source-branch",
            branch,
            "--target-branch",
            target,
            "--yes",
            *text,
        )
        return next((word for word in reversed(said.split()) if word.startswith("http")), said)
    return ""


def _new_request_url(base: Base) -> str:
    url, branch = web_url(base), quote(sync.branch_of(base), safe="")
    if "gitlab" in url:
        return f"{url}/-/merge_requests/new?merge_request%5Bsource_branch%5D={branch}"
    return (
        f"{url}/compare/{quote(sync.default_branch(base))}...{sync.branch_of(base)}?expand=1"
        if url
        else ""
    )


def _footing(base: Base, tip: str) -> tuple[str, str]:
    """The commit to build on, and the one since which its changes count. Nothing for a fresh start."""
    git, default = base.git, base.proposals.default_commit()
    batch, closed = sync.pushed(base), sync.pushed(base, "closed")
    ref = f"refs/remotes/{base.remote}/{sync.default_branch(base)}"
    if not tip or (not batch and closed and closed.commit == tip):
        return "", ""
    late = closed.commit if closed and not batch and git.is_ancestor(closed.commit, tip) else ""
    if purged := merge.abandoned(git, ref, tip, batch.base if batch else ""):
        return merge.replay(git, [*purged, late] if late else purged, tip, default)[0], default
    return tip, late or git.ask("merge-base", default, tip)


def _push(base: Base, tip: str, lessons: list[Lesson], files: Files) -> None:
    """The default branch plus the proposals. Reviewers' commits stay below it, so it never conflicts."""
    git, default = base.git, base.proposals.default_commit()
    text, (parent, since) = (
        decide.message(base, "Propose", lessons, carried=files),
        _footing(base, tip),
    )
    there, sent = base.on_default_branch(), (sync.pushed(base) or sync.Batch("", {})).files
    wanted = {
        base.prefix + p: blob for p, blob in ({p: there.get(p) for p in sent} | files).items()
    }
    if parent:
        merges = [] if git.is_ancestor(default, parent) else [default]
        tree = merge.merge(git, since, parent, default)[0]
        commit = git.build(parent, [Commit(text, wanted, merges=merges, tree=tree)])
        commit = commit if merges or git.diff(parent, commit) else parent
    else:
        commit = git.build(default, [Commit(text, wanted)])
    if commit != tip:
        commit, ref = git.signed(commit), f"refs/heads/{sync.branch_of(base)}"
        sync.record(base, sync.Batch(commit, files, default), "pushing")
        git.run(
            "push", "--quiet", f"--force-with-lease={ref}:{tip}", base.remote, f"{commit}:{ref}"
        )
    sync.record(base, sync.Batch(commit, files, default))
    sync.record(base, None, "pushing")


def publish(base: Base, confirm: Callable[[Json], bool]) -> Json:
    """`confirm` sees everything that would be published, and says whether to go on."""
    if not base.remote:
        raise MemkbError(
            f"{base.root} has no remote. Add one with `git remote add`, or use `memkb approve`."
        )
    with base.writing():
        tip = sync.fetch(base)
        if not sync.default_branch(base):
            raise MemkbError(
                f"{base.remote} has no default branch to propose to. Push yours first."
            )
        sync.reconcile(base, tip)
        scrub.cleanse(base)
        files, catalog = base.proposals.pending(), Catalog(base)
        assert catalog.pending
        lessons = catalog.pending.lessons() + [
            each for each in catalog.pending.lessons("rejected") if each.retired
        ]
        lessons.sort(key=lambda lesson: (-lesson.seen, lesson.id))
        contents = base.git.read(filter(None, files.values()))
    wanted = bool(
        lessons
        or any(path.startswith("reference/") for path in files)
        or (sync.pushed(base) and files)
    )
    files = files if wanted else {}
    title = f"memkb: {one_line(lessons[0].title, 100) if len(lessons) == 1 else count(len(lessons), 'lesson')}"
    result: Json = {
        "branch": sync.branch_of(base),
        "remote": base.remote,
        "title": title,
        "body": _body(base, lessons, files) if wanted else "",
        "lessons": [lesson.id for lesson in lessons],
        "files": [
            {
                "path": base.prefix + path,
                "text": contents[blob].decode("utf-8", "replace") if blob else None,
            }
            for path, blob in sorted(files.items())
        ],
        "pushed": False,
        "opened": False,
        "url": "",
        "problem": "",
    }
    if not wanted or not confirm(result):
        return result
    with base.writing():
        _push(base, tip, lessons, files)
    try:
        result["url"] = _open(base, title, result["body"])
    except (MemkbError, ValueError, LookupError, OSError) as error:
        result["problem"] = str(error)
    return result | {
        "pushed": True,
        "opened": bool(result["url"]),
        "url": result["url"] or _new_request_url(base),
    }
