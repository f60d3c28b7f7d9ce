"""A team around one bare remote, in which each person has a clone and a home of their own."""

import json
import shutil

from support.folder import KEY, Folder, reviewed_remote

# Without flushing and upkeep, git is much quicker.
_GIT_CONFIG = """\
[user]
name = {name}
email = {address}@example.com
[core]
fsync = none
[maintenance]
auto = false
[receive]
autogc = false
"""
_MERGE_OPTIONS = {"merge": "--no-ff", "squash": "--squash", "rebase": "--ff-only"}


class Person(Folder):
    """Somebody's clone. It is made when they are first named."""

    def __init__(self, place, name, *clone_options):
        home = Folder(place / f"home-{name}")
        home.env["HOME"] = str(home.path)
        if not (place / name).exists():
            home.write(".gitconfig", _GIT_CONFIG.format(name=name, address=name.lower()))
            remote = (place / "remote.git").as_uri()
            home.git("clone", "-q", "--template=", *clone_options, remote, place / name)
        super().__init__(place / name, **home.env)

    def git(self, *argv, **options):
        return self.run("git", *argv, **options).stdout.strip()

    def check_out(self, branch):
        self.git("fetch", "-q")
        self.git("checkout", "-q", "-B", branch, f"origin/{branch}")

    def commit(self, message):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def commit_file(self, name, text="x"):
        self.write(name, text)
        self.commit(f"Write {name}")

    def push(self, message):
        self.commit(message)
        self.git("push", "-q", "origin", "HEAD")

    def file_of(self, lesson):
        return self.path / f"kb/lessons/{lesson}.md"

    def change(self, lesson, old, new):
        """Edit a lesson's file by hand."""
        text = self.file_of(lesson).read_text()
        assert old in text
        self.file_of(lesson).write_text(text.replace(old, new))

    def edit(self, lesson, old, new, status=0):
        """Edit a lesson with `memkb edit`, and return what that says."""
        text = self.json("show", lesson)["text"]
        assert old in text
        new_text = text.replace(old, new)
        return self.memkb("edit", lesson, "--from", "-", stdin=new_text, status=status)

    def propose(self, *calls, **options):
        """The ids of the new lessons from one session."""
        return [each["id"] for each in self.learn(*calls, **options)["lessons"]]

    def publish(self, *words, **env):
        return self.json("pr", "--yes", *words, **env)

    def sync(self):
        """What `sync` did to this clone's base."""
        return self.json("sync")["bases"][0]

    def land(self, branch, how="merge", delete=True, **env):
        """Merge a request into the default branch, in one of the three ways of a forge."""
        self.git("fetch", "-q")
        source = f"origin/{branch}"
        if how == "rebase":
            self.git("checkout", "-q", "--detach", source)
            self.git("rebase", "-q", "--force-rebase", "origin/main", **env)
            source = self.git("rev-parse", "HEAD")
        self.git("checkout", "-q", "-B", "main", "origin/main")
        self.git("merge", "-q", _MERGE_OPTIONS[how], source, "-m", "Merge the lessons", **env)
        if how == "squash":
            # A forge does it in the author's name, and keeps no other message.
            author = "--author=Author <author@example.com>"
            self.git("commit", "-qm", "memkb: lessons (#1)", author, **env)
        refspecs = ["main"]
        if delete:
            refspecs.append(f":{branch}")
        self.git("push", "-q", "origin", *refspecs)

    def deeds(self, lesson):
        """A lesson's audit trail, as pairs of an action and a name."""
        events = self.json("log", lesson)["events"]
        return [(each["action"], each["who"].partition(" <")[0]) for each in events]

    def site(self, *options):
        """Build the site, and return its folder."""
        self.memkb("site", "build", *options)
        return self.path / "kb/public"


class Team:
    """The people around remote.git in one folder."""

    def __init__(self, place, **env):
        self.place = place
        self.env = env
        self.remote = Folder(place / "remote.git")
        self.pods = ""  # the id of the lesson from `transcripts.PODS`, once it is proposed
        self.branch = ""  # that of the author's request, once it is pushed

    @classmethod
    def in_code_repository(cls, place):
        """A project whose base is reviewed by pull request."""
        reviewed_remote(place)
        shutil.rmtree(place / "first")
        return cls(place)

    @classmethod
    def in_own_repository(cls, place):
        """A base in a repository of its own, with local review."""
        top = Folder(place)
        top.git("init", "-q", "--bare", "-b", "main", "remote.git")
        top.memkb("init", "first")
        Folder(place / "first").git("push", "-q", place / "remote.git", "main")
        shutil.rmtree(place / "first")
        return cls(place, MEMKB_PROJECT=KEY)

    def person(self, name, *clone_options):
        person = Person(self.place, name, *clone_options)
        person.env |= self.env
        return person

    @property
    def author(self):
        return self.person("Author")

    @property
    def reviewer(self):
        return self.person("Reviewer")

    @property
    def other(self):
        return self.person("Other")

    def job(self, branch):
        """A CI job's checkout: a request merged into the default branch, with no branch checked out."""
        job = self.person("Job")
        job.git("checkout", "-q", "--detach")
        job.git("merge", "-q", "--no-ff", "-m", "Merge", f"origin/{branch}")
        return job

    def land_request_of(self, person, how="merge"):
        """Have a person publish, the reviewer merge, and the person sync."""
        self.reviewer.land(person.publish()["branch"], how)
        person.sync()

    def copy(self, place):
        """The same team in another folder, with a remote of its own."""
        shutil.copytree(self.place, place, symlinks=True)
        for config in place.glob("*/.git/config"):
            config.write_text(config.read_text().replace(self.place.as_uri(), place.as_uri()))
        team = Team(place, **self.env)
        team.pods = self.pods
        team.branch = self.branch
        return team


def everything(folder):
    """The subject and the files of every commit that a repository reaches."""
    return folder.git("log", "--all", "--name-only", "--format=%s")


def shared_counts(request, lesson):
    """A lesson's row in the file of counts that a request has."""
    [text] = [each["text"] for each in request["files"] if "/counts-" in each["path"]]
    return json.loads(text)["lessons"][lesson]
