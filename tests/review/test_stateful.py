"""Two clones, a reviewer and a remote do many things, and some promises hold throughout.

One fixed tour takes every kind of step. `TEST_RUNS` adds so many random ones for each way of review.
"""

import os
import random
import shlex
import shutil

import pytest
from support.folder import BIN, Folder
from support.team import Team

from memkb.lesson import formats

SEEDS = range(int(os.environ.get("TEST_RUNS", "0")))
RANDOM_STEPS = 30
WEIGHTS = {
    "ingest": 4,
    "approve": 3,
    "reject": 1,
    "publish": 4,
    "sync": 2,
    "edit": 2,
    "merge": 3,
    "purge": 1,
    "amend": 1,
    "kill": 2,
    "ingest_in_a_worktree": 1,
}
TOUR = """
    ingest approve publish edit amend kill publish check
    merge ingest_in_a_worktree reject purge sync publish check
""".split()

SECRET = "Zq8x7" * 4
PURGED = "purged-for-good"
OUTSIDE = ("run.sh", "link")
MOST_GIT_CALLS = 60  # before a kill

# Kills the memkb that has started it, just before or after one of its calls of git. So the moment
# does not depend on the machine's speed, and no git is still running afterwards.
FATAL_GIT = """#!/bin/sh
left=$(($(cat "$0.left") - 1))
echo $left > "$0.left"
[ $left -gt 0 ] && exec {git} "$@"
{last_call}
kill -9 $PPID
"""


class World:
    """With `pr`, the base is in a code repository. With `local`, it has a repository of its own."""

    def __init__(self, team, review, seed):
        self.team = team
        self.review = review
        self.rng = random.Random(seed)
        self.lessons = "kb/lessons" if review == "pr" else "lessons"
        self.remote = team.remote
        self.reviewer = team.reviewer
        self.reviewer.write("run.sh", "#!/bin/sh\n").chmod(0o755)
        (self.reviewer.path / "link").symlink_to("run.sh")
        self.reviewer.push("Tools")
        self.outside = self.remote.git("ls-tree", "main", *OUTSIDE)

        self.clones = [team.person("One"), team.person("Two")]
        self.known = {who: set() for who in self.clones}  # acknowledged, so never to be lost
        self.rejected = {who: set() for who in self.clones}
        self.merged = set()
        self.reviews = {}  # the reviewer's last commit on each branch
        self.count = 0

    def transcript(self, who):
        self.count += 1
        tool = f"tool{self.rng.choice('abcdef')}"
        calls = (
            (f"export API_TOKEN={SECRET}", "", 0),
            (f"{tool} up --fast", f"error: unknown flag: --fast\nsigned in with {SECRET}", 1),
            (f"{tool} up --quick", "ok", 0),
        )
        return who.transcript(*calls, name=f"s{self.count}", day=1 + self.count % 28)

    def branches(self):
        listing = self.remote.git("branch", "--list", "memkb/proposals-*")
        return listing.split()

    def look_at(self, branch):
        self.reviewer.git("fetch", "-q", "--prune")
        self.reviewer.git("checkout", "-q", "--force", "--detach", f"origin/{branch}")

    def lesson_files(self):
        """Those of the reviewer's checkout."""
        return sorted(self.reviewer.path.glob(f"{self.lessons}/*.md"))

    @property
    def publishing(self):
        return ["pr", "--yes"] if self.review == "pr" else ["sync"]

    def ingest(self, who, place=None):
        report = (place or who).json("ingest", self.transcript(who))
        self.known[who].update(lesson["id"] for lesson in report["lessons"])

    def ingest_in_a_worktree(self, who):
        who.git("worktree", "add", "-q", "--detach", "../tree")
        self.ingest(who, Folder(self.team.place / "tree", **who.env))
        who.git("worktree", "remove", "--force", "../tree")

    def approve(self, who):
        first = who.ids("proposed")[:1]
        who.memkb("approve", *(first or ["--all"]))

    def reject(self, who):
        if waiting := who.ids("proposed"):
            who.memkb("reject", waiting[-1], "--reason", "obvious")
            self.rejected[who].add(waiting[-1])

    def publish(self, who):
        who.memkb(*self.publishing)

    def sync(self, who):
        who.memkb("sync")

    def kill(self, who):
        git = shlex.quote(shutil.which("git"))
        tools = Folder(self.team.place / "fatal")
        last_call = self.rng.choice(["", f'{git} "$@"'])
        tools.write("git", FATAL_GIT.format(git=git, last_call=last_call)).chmod(0o755)
        tools.write("git.left", str(self.rng.randint(2, MOST_GIT_CALLS)))
        commands = [
            ["ingest", self.transcript(who)],
            ["approve", "--all"],
            ["sync"],
            self.publishing,
        ]
        words = self.rng.choice(commands)
        path = os.pathsep.join([str(tools.path), os.environ["PATH"]])
        done = who.run(BIN / "memkb", *words, status=None, PATH=path)
        assert done.returncode in (0, -9), done.stderr
        # An approval that was cut off leaves files half written, until the next writer finishes it.
        if words[0] == "approve":
            who.memkb("approve", "--all")

    def amend(self, who):
        """A mistake that is taken back before it is pushed, with the proposals pushed after it."""
        who.commit_file(".env", PURGED)
        self.ingest(who)
        who.git("reset", "-q", "--hard", "HEAD^")
        if who.git("branch", "--list", "memkb/proposals"):
            who.git("push", "-q", "--force", "origin", "memkb/proposals:refs/heads/backup")

    def _open_to_edits(self):
        """A branch that the reviewer has checked out, and the lessons that it brings."""
        if self.review == "local":
            self.look_at("main")
            return "main", self.lesson_files()
        for branch in self.branches():
            self.look_at(branch)
            added = self.reviewer.git(
                "diff", "--name-only", "--diff-filter=A", "origin/main...HEAD"
            )
            return branch, [path for path in self.lesson_files() if f"lessons/{path.name}" in added]
        return "", []

    def edit(self, who):
        """The reviewer rewords or renames a lesson, in a request or on the default branch."""
        branch, paths = self._open_to_edits()
        if not paths:
            return
        path = paths[0]
        self.count += 1
        if self.rng.random() < 0.5:
            path.rename(path.with_name(f"renamed-{self.count}.md"))
        else:
            path.write_text(path.read_text().replace("title: ", "title: Reviewed ", 1))
        self.reviewer.commit("Review")
        self.reviewer.git("push", "-q", "origin", f"HEAD:{branch}")
        self.reviews[branch] = self.reviewer.git("rev-parse", "HEAD")

    def _ids_in_checkout(self):
        return [formats.parse_lesson(p.read_text(), p.name).id for p in self.lesson_files()]

    def _merges_cleanly(self, branch):
        how = self.rng.choice(["--squash", "--no-ff"])
        done = self.reviewer.run(
            "git", "merge", how, "--no-commit", f"origin/{branch}", status=None
        )
        if done.returncode:
            return False
        # With one lesson in two files, CI would be red.
        ids = self._ids_in_checkout()
        return len(set(ids)) == len(ids)

    def merge(self, who):
        branches = self.branches()
        if not branches:
            return
        branch = self.rng.choice(branches)
        self.look_at("main")
        if not self._merges_cleanly(branch):
            self.reviewer.git("reset", "-q", "--hard")
            return
        self.reviewer.commit("Lessons")
        deletion = self.rng.choice([[], [f":{branch}"]])
        self.reviewer.git("push", "-q", "origin", "HEAD:main", *deletion)
        self.reviews.pop(branch, None)

    def purge(self, who):
        """A leak is pushed, spreads, and is forced away together with the branches that hold it."""
        self.look_at("main")
        self.reviewer.commit_file("leak.txt", PURGED)
        self.reviewer.git("push", "-q", "origin", "HEAD:main")
        if self.review == "pr":
            self.publish(who)
        else:
            # The pull may conflict, and is then given up.
            who.git("pull", "-q", "--no-rebase", "--no-edit", status=None)
            who.git("merge", "--abort", status=None)
        deletions = [f":{branch}" for branch in self.branches()]
        self.reviewer.git("push", "-q", "--force", "origin", "HEAD^:main", *deletions)
        self.reviews.clear()

    def _check_remote(self):
        published = self.remote.git("log", "--all", "-p", "-m")
        assert SECRET not in published
        assert PURGED not in published
        for branch in ("main", *self.branches()):
            assert self.remote.git("ls-tree", branch, *OUTSIDE) == self.outside
        for branch, review in self.reviews.items():
            assert review in self.remote.git("rev-list", branch)
        self.look_at("main")
        assert self.reviewer.json("check")["problems"] == []
        on_main = set(self._ids_in_checkout())
        assert self.merged <= on_main
        self.merged = on_main

    def _check_clone(self, who):
        lessons = who.json("list", "--status", "all")["lessons"]
        assert self.known[who] <= {lesson["id"] for lesson in lessons}
        for lesson in lessons:
            assert lesson["status"] != "proposed" or lesson["id"] not in self.rejected[who]
        assert who.git("status", "--porcelain", "--", *OUTSIDE) == ""
        assert who.json("check")["problems"] == []

    def check(self, who):
        self._check_remote()
        for clone in self.clones:
            self._check_clone(clone)

    def take(self, step, who):
        print(step, who.path.name)
        getattr(self, step)(who)


def random_steps(world):
    for step in world.rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=RANDOM_STEPS):
        who = world.rng.choice(world.clones)
        yield step, who
        yield "check", who


@pytest.mark.parametrize("seed", ["tour", *SEEDS])
@pytest.mark.parametrize("review", ["pr", "local"])
def test_nothing_is_lost_damaged_or_leaked(tmp_path, review, seed):
    start = Team.in_code_repository if review == "pr" else Team.in_own_repository
    world = World(start(tmp_path / "team"), review, seed)
    if seed == "tour":
        for step in TOUR:
            world.take(step, world.clones[0])
        assert world.merged
    else:
        for step, who in random_steps(world):
            world.take(step, who)
    assert any(world.known.values())
