"""Two clones, a reviewer and a remote do things in a random order, and some promises hold throughout.

`TEST_RUNS` says how many seeds each way of review gets.
"""

import os
import random
import shutil
import signal
import subprocess
import time

import pytest
from support.folder import BIN, KEY, Folder, repository

from memkb.lesson import formats

SEEDS = range(int(os.environ.get("TEST_RUNS", "2")))
STEPS = 30
SECRET = "Zq8x7" * 4
PURGED = "purged-for-good"
OUTSIDE = ("run.sh", "link")


class World:
    """With `pr`, the base is in a code repository. With `local`, it has a repository of its own."""

    def __init__(self, tmp_path, review, seed):
        self.rng, self.review, self.top = random.Random(seed), review, Folder(tmp_path)
        self.prefix = "kb/" if review == "pr" else ""
        self.top.git("init", "-q", "--bare", "-b", "main", "remote.git")
        self.remote = Folder(tmp_path / "remote.git")
        if review == "pr":
            first = repository(tmp_path / "first", str(self.remote.path))
            first.memkb("init", "--review", "pr", "--project", KEY)
        else:
            self.top.memkb("init", "first")
            first = Folder(tmp_path / "first")
        first.write("run.sh", "#!/bin/sh\n").chmod(0o755)
        (first.path / "link").symlink_to("run.sh")
        self.commit(first, "Tools")
        first.git("push", "-q", self.remote.path, "main")
        self.outside = first.git("ls-tree", "HEAD", *OUTSIDE)
        *self.clones, self.reviewer = map(self.clone, ("one", "two", "reviewer"))
        self.known = {each: set() for each in self.clones}  # acknowledged, so never to be lost
        self.rejected = {each: set() for each in self.clones}
        self.merged, self.reviews, self.count = set(), {}, 0

    def clone(self, name):
        self.top.git("clone", "-q", "remote.git", name)
        state = str(self.top.path / f"state-{name}")
        return Folder(
            self.top.path / name,
            XDG_STATE_HOME=state,
            MEMKB_PROJECT=KEY,
            PATH=f"{BIN}:{self.tools}",
        )

    @property
    def tools(self):
        """A PATH with git and no forge's program."""
        folder = self.top.path / "tools"
        if not folder.exists():
            folder.mkdir()
            (folder / "git").symlink_to(shutil.which("git"))
        return folder

    def commit(self, folder, message):
        folder.git("add", "-A")
        folder.git("commit", "-q", "--allow-empty", "-m", message)

    def transcript(self, who):
        self.count += 1
        tool = f"tool{'abcdef'[self.rng.randrange(6)]}"
        calls = (
            (f"export API_TOKEN={SECRET}", "", 0),
            (f"{tool} up --fast", f"error: unknown flag: --fast\nsigned in with {SECRET}", 1),
            (f"{tool} up --quick", "ok", 0),
        )
        return who.transcript(*calls, name=f"s{self.count}", day=1 + self.count % 28)

    def branches(self):
        return self.remote.git(
            "branch", "--list", "memkb/proposals-*", "--format=%(refname:short)"
        ).split()

    def look_at(self, branch):
        self.reviewer.git("fetch", "-q", "--prune")
        self.reviewer.git("checkout", "-q", "--force", "--detach", f"origin/{branch}")

    def ingest(self, who, place=None):
        self.known[who] |= {
            e["id"] for e in (place or who).json("ingest", self.transcript(who))["lessons"]
        }

    def ingest_in_a_worktree(self, who):
        who.git("worktree", "add", "-q", "--detach", "../tree")
        self.ingest(who, Folder(self.top.path / "tree", **who.env))
        who.git("worktree", "remove", "--force", "../tree")

    def approve(self, who):
        who.memkb("approve", *(who.ids("proposed")[:1] or ["--all"]))

    def reject(self, who):
        for name in who.ids("proposed")[-1:]:
            who.memkb("reject", name, "--reason", "obvious")
            self.rejected[who].add(name)

    def publish(self, who):
        who.memkb(*(("pr", "--yes") if self.review == "pr" else ("sync",)))

    def sync(self, who):
        who.memkb("sync")

    def kill(self, who):
        publish = ["pr", "--yes"] if self.review == "pr" else ["sync"]
        argv = self.rng.choice(
            [["ingest", self.transcript(who)], ["approve", "--all"], ["sync"], publish]
        )
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(
            ["memkb", *argv], cwd=who.path, env=os.environ | who.env, **quiet
        )
        time.sleep(self.rng.uniform(0.2, 0.7))
        process.send_signal(signal.SIGKILL)
        process.wait()
        time.sleep(0.5)  # for the git that it had started
        if argv[0] == "approve":  # the next writer finishes it
            who.memkb("approve", "--all")

    def amend(self, who):
        """A mistake that is taken back before it is pushed, with the proposals pushed after it."""
        who.write(".env", PURGED)
        self.commit(who, "Oops")
        self.ingest(who)
        who.git("reset", "-q", "--hard", "HEAD^")
        who.git("push", "-q", "--force", "origin", "memkb/proposals:refs/heads/backup", status=None)

    def edit(self, who):
        """The reviewer rewords or renames a lesson, in a request or on the default branch."""
        for branch in self.branches()[:1] if self.review == "pr" else ["main"]:
            self.look_at(branch)
            changed = self.reviewer.git(
                "diff", "--name-only", "--diff-filter=A", "origin/main...HEAD"
            ).split()
            paths = sorted(self.reviewer.path.glob(f"{self.prefix}lessons/*.md"))
            for path in [p for p in paths if branch == "main" or f"kb/lessons/{p.name}" in changed][
                :1
            ]:
                self.count += 1
                if self.rng.random() < 0.5:
                    path.rename(path.with_name(f"renamed-{self.count}.md"))
                else:
                    path.write_text(path.read_text().replace("title: ", "title: Reviewed ", 1))
                self.commit(self.reviewer, "Review")
                self.reviewer.git("push", "-q", "origin", f"HEAD:{branch}")
                self.reviews[branch] = self.reviewer.git("rev-parse", "HEAD")

    def merge(self, who):
        for branch in self.rng.sample(self.branches(), len(self.branches()))[:1]:
            self.look_at("main")
            how = self.rng.choice(["--squash", "--no-ff"])
            said = self.reviewer.run(
                "git",
                "-c",
                "user.name=R",
                "-c",
                "user.email=r@example.com",
                "merge",
                how,
                "--no-commit",
                f"origin/{branch}",
                status=None,
            )
            titles = [
                p.read_text().split("\n")[1] for p in self.reviewer.path.glob("kb/lessons/*.md")
            ]
            if said.returncode or len(set(titles)) < len(titles):  # a conflict, or CI is red
                self.reviewer.git("reset", "-q", "--hard")
                return
            self.commit(self.reviewer, "Lessons")
            self.reviewer.git(
                "push", "-q", "origin", "HEAD:main", *[f":{branch}"] * self.rng.randrange(2)
            )
            self.reviews.pop(branch, None)

    def purge(self, who):
        """A leak is pushed, spreads, and is forced away together with the branches that hold it."""
        self.look_at("main")
        self.reviewer.write("leak.txt", PURGED)
        self.commit(self.reviewer, "Leak")
        self.reviewer.git("push", "-q", "origin", "HEAD:main")
        (self.publish if self.review == "pr" else self.pull)(who)
        self.reviewer.git(
            "push", "-q", "--force", "origin", "HEAD^:main", *(f":{b}" for b in self.branches())
        )
        self.reviews.clear()

    def pull(self, who):
        who.git("pull", "-q", "--no-rebase", "--no-edit", status=None)
        who.git("merge", "--abort", status=None)

    def check(self):
        objects = self.remote.git("log", "--all", "-p", "-m")
        assert SECRET not in objects and PURGED not in objects
        for branch in ("main", *self.branches()):
            assert self.remote.git("ls-tree", branch, *OUTSIDE) == self.outside
        for branch, review in self.reviews.items():
            assert review in self.remote.git("rev-list", branch)
        self.look_at("main")
        assert self.reviewer.kb.check()["problems"] == []
        on_main = {
            formats.parse_lesson(p.read_text(), p.name).id
            for p in self.reviewer.path.glob(f"{self.prefix}lessons/*.md")
        }
        assert self.merged <= on_main
        self.merged = on_main
        for who in self.clones:
            statuses = {
                each["id"]: each["status"]
                for each in who.json("list", "--status", "all")["lessons"]
            }
            assert self.known[who] <= statuses.keys()
            assert "proposed" not in map(statuses.get, self.rejected[who])
            assert (
                who.git("status", "--porcelain", "--", *OUTSIDE) == ""
                and who.kb.check()["problems"] == []
            )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("review", ["pr", "local"])
def test_nothing_is_lost_damaged_or_leaked(tmp_path, review, seed):
    world = World(tmp_path, review, seed)
    steps = {
        world.ingest: 4,
        world.approve: 3,
        world.reject: 1,
        world.publish: 4,
        world.sync: 2,
        world.edit: 2,
        world.merge: 3 * (review == "pr"),
        world.purge: 1,
        world.amend: 1,
        world.kill: 2,
        world.ingest_in_a_worktree: 1,
    }
    for step in world.rng.choices(list(steps), list(steps.values()), k=STEPS):
        who = world.rng.choice(world.clones)
        print(step.__name__, who.path.name)
        step(who)
        world.check()
    assert any(world.known.values())
