"""An author, a reviewer and a CI job, each with a clone and a home of their own."""

import json
import re

import pytest
from playwright.sync_api import expect
from support import transcripts as t
from support.folder import Folder, reviewed_remote
from support.terminal import answering, editor

from memkb.lesson import evidence
from memkb.review import counts

GITHUB = {"GIT_COMMITTER_NAME": "GitHub", "GIT_COMMITTER_EMAIL": "noreply@github.com"}


class Person(Folder):
    def __init__(self, place, name, *options):
        home = Folder(place / f"home-{name}")
        home.write(".gitconfig", f"[user]\nname = {name}\nemail = {name.lower()}@example.com\n")
        home.git("clone", "-q", *options, (place / "remote.git").as_uri(), place / name)
        super().__init__(place / name, HOME=str(home.path))

    def git(self, *argv, **options):
        return self.run("git", *argv, **options).stdout.strip()

    def check_out(self, branch):
        self.git("fetch", "-q")
        self.git("checkout", "-q", "-B", branch, f"origin/{branch}")

    def push(self, message):
        self.git("add", ".")
        self.git("commit", "-qm", message)
        self.git("push", "-q", "origin", "HEAD")

    def change(self, lesson, old, new):
        path = self.path / f"kb/lessons/{lesson}.md"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def land(self, branch, how="merge", **env):
        self.check_out(branch)
        if how == "rebase":
            self.git("rebase", "-q", "--force-rebase", "origin/main", **env)
        self.check_out("main")
        way = {"merge": "--no-ff", "squash": "--squash", "rebase": "--ff-only"}[how]
        self.git("merge", "-q", way, branch, "-m", "Merge the lessons", **env)
        if how == "squash":  # as a forge does it: in the author's name, and with no other message
            author = "--author=Author <author@example.com>"
            self.git("commit", "-qm", "memkb: lessons (#1)", author, **env)
        self.git("push", "-q", "origin", "main", f":{branch}")

    def deeds(self, lesson):
        events = self.json("log", lesson)["events"]
        return [(each["action"], each["who"].partition(" <")[0]) for each in events]

    def site(self, *options):
        self.memkb("site", "build", *options)
        return (self.path / "kb/public").as_uri()


@pytest.fixture
def place(tmp_path):
    reviewed_remote(tmp_path)
    return tmp_path


@pytest.fixture
def author(place):
    return Person(place, "Author")


@pytest.fixture
def reviewer(place):
    return Person(place, "Reviewer")


def propose(author, *calls, **options):
    return [each["id"] for each in author.learn(*calls, **options)["lessons"]]


def landed(author, reviewer, *calls):
    ids = propose(author, *calls)
    reviewer.land(author.json("pr", "--yes")["branch"])
    author.memkb("sync")
    author.git("pull", "-q")
    return ids


def job_for(place, branch):
    """A job's checkout: the request merged into the default branch, with no branch checked out."""
    job = Person(place, "Job")
    job.git("checkout", "-q", "--detach")
    job.git("merge", "-q", "--no-ff", "-m", "Merge", f"origin/{branch}")
    return job


def history_on(page, site, lesson):
    page.goto(f"{site}/lesson/{lesson}.html")
    rows = page.locator("#history + * tbody tr").all_inner_texts()
    return [tuple(row.split("\t")[1:3]) for row in rows]


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_a_chosen_subset_is_previewed_corrected_and_merged(page, place, author, reviewer, how):
    pods, diff, yaml = propose(author, *t.PODS, *t.DIFF, *t.YAML)
    request = author.json("pr", "--yes", pods, diff[-8:])
    branch = request["branch"]
    assert sorted(request["lessons"]) == sorted([pods, diff])
    assert not any(yaml in each["path"] + each["text"] for each in request["files"])

    reviewer.check_out(branch)
    page.goto(f"{reviewer.site('--proposed')}/index.html?q=unknown+flag:+--stat")
    expect(page.locator("#kb-results li").first.locator(".kb-new")).to_have_text("new")
    reviewer.change(pods, "```sh\nkubectl get pods --all-namespaces", "```sh\nkubectl get pods -A")
    reviewer.push("Use the short flag")
    reviewer.git("mv", f"kb/lessons/{diff}.md", "kb/lessons/gh-stat.md")
    reviewer.push("Give it a short name")

    job = job_for(place, branch)
    assert job.memkb("check", GITHUB_STEP_SUMMARY=str(place / "summary")) == "No problems.\n"
    summary = (place / "summary").read_text()
    assert f"`kubectl get pods -A` (**{evidence.EDITED}**)" in summary
    assert summary.count("would have stopped 1 failure and blocked 0 good") == 2
    page.goto(f"{job.site('--proposed')}/lesson/{pods}.html")
    expect(page.locator(".kb-edited")).to_contain_text(evidence.EDITED)
    page.click("text=Report >> visible=true")
    expect(page.locator(".kb")).to_contain_text("not counted above: 2 new")

    reviewer.land(branch, how)
    author.memkb("sync")
    assert (author.ids(), author.ids("proposed")) == (sorted([pods, diff]), [yaml])
    editor = "unknown" if how == "squash" else "Reviewer"
    story = [("proposed", "Author"), ("changed", editor), ("approved", "Reviewer")]
    later = Person(place, "Later")
    assert later.deeds(pods) == author.deeds(pods) == story
    assert history_on(page, later.site(), pods) == story
    renamed = [] if how == "squash" else [("renamed", "Reviewer")]
    assert later.deeds(diff) == [story[0], *renamed, story[2]]


@pytest.mark.parametrize("how", ["squash", "rebase"])
def test_an_approver_whom_the_forge_does_not_name_is_unknown(place, author, reviewer, how):
    [pods] = propose(author, *t.PODS)
    reviewer.land(author.json("pr", "--yes")["branch"], how, **GITHUB)
    assert reviewer.deeds(pods) == [("proposed", "Author"), ("approved", "unknown")]


def test_a_shallow_clone_does_not_take_its_tip_for_the_approval(place, author, reviewer):
    [pods] = landed(author, reviewer, *t.PODS)
    author.write("app.py", "print()\n")
    author.push("Other work")
    _, event = Person(place, "Job", "--depth=1").json("log", pods)["events"]
    assert (event["action"], event["who"], event["at"]) == ("approved", "unknown", "")
    assert "git fetch --unshallow" in event["why"]


def test_a_preview_marks_what_is_new_changed_and_retired(page, place, author, reviewer):
    pods, diff = landed(author, reviewer, *t.PODS, *t.DIFF)
    [yaml] = propose(author, *t.YAML, name="two", approve=True)
    text = author.json("show", pods)["text"].replace("title: kubectl", "title: Our kubectl")
    assert author.json("edit", pods, "--from", "-", stdin=text)["status"] == "proposed"
    author.memkb("retire", diff, "--reason", "gh has it now")
    author.site()
    assert not (author.path / f"kb/public/lesson/{yaml}.html").exists()

    request = author.json("pr", "--yes")
    assert "New version: Our kubectl" in request["body"] and "Why: gh has it now" in request["body"]
    site = job_for(place, request["branch"]).site("--proposed")
    for query, mark in (("--all", "changed"), ("--stat", "to retire"), ("yaml", "new")):
        page.goto(f"{site}/index.html?q={query}")
        expect(page.locator("#kb-results .kb-badge").first).to_have_text(mark)
    page.goto(f"{site}/report.html")
    expect(page.locator("#kb-totals")).to_contain_text("2 approved lessons")
    expect(page.locator(".kb")).to_contain_text("1 changed, 1 new, 1 to retire")


def test_an_edit_by_hand_is_named_by_doctor_and_carried_once(author, reviewer):
    [pods] = landed(author, reviewer, *t.PODS)
    author.change(pods, "title: kubectl", "title: Our kubectl")
    assert f"{pods}.md was changed by hand" in author.memkb("doctor", status=None)
    request = author.json("pr", "--yes")
    assert [(row["id"], row["by_hand"]) for row in request["table"]] == [(pods, True)]
    assert "by hand" not in author.memkb("doctor", status=None)
    reviewer.land(request["branch"])
    author.memkb("sync")
    assert author.json("show", pods)["title"].startswith("Our kubectl")
    assert not author.json("pr", "--yes")["pushed"]


def test_pr_shows_a_short_table_and_takes_a_choice(author):
    propose(author, *t.PODS, *t.DIFF, *t.YAML)
    ids = [row["id"] for row in author.json("pr", "--dry-run")["table"]]
    first, refused, diff, last = answering(
        author, "memkb pr", "Publish?", ["7", "d", "1,3"], PAGER="cat"
    )
    assert len(first.strip().splitlines()) == 5 and "+## Failed" not in first
    assert "none of the choices" in refused and "+## Failed" in diff and "Pushed 2 lessons" in last
    table = author.json("pr", "--dry-run")["table"]
    assert [row["id"] for row in table if row["in_request"]] == [ids[0], ids[2]]


def test_the_body_has_all_that_a_reviewer_needs_and_mentions_nobody(author):
    [pods, _] = propose(author, *t.PODS, *t.SUDO)
    text = author.json("show", pods)["text"].replace("title: kubectl", "title: Ask @ops | kubectl")
    author.memkb("edit", pods, "--from", "-", stdin=text)
    request = author.json("pr", "--yes")
    facts = dict(re.findall(r"(?m)^- (\w+): (.*)", request["body"].split("#### ")[-1]))
    assert facts["Failed"] == "`kubectl get pods --all`"
    assert facts["Error"] == "`error: unknown flag: --all`"
    assert facts["Worked"] == "`kubectl get pods --all-namespaces`"
    assert facts["Guard"] == (
        "stops `kubectl get` with `--all`; would have stopped 1 failure and blocked 0 good calls"
    )
    assert facts["Cause"] and "--all-namespaces" in facts["Fix"] and facts["Risk"] == "none found"
    assert "- Risk: **raises privileges**" in request["body"]
    assert "@ops" not in request["body"] and "\\| kubectl" in request["body"]
    paths = [each["path"] for each in request["files"]]
    marks = author.git("check-attr", "linguist-generated", "--", *paths).splitlines()
    folded = {line.split("/")[1] for line in marks if line.endswith(("set", "true"))}
    assert folded == {"evidence", "team"}


def test_counts_of_two_people_merge_without_text_and_all_three_views_agree(
    page, place, author, reviewer
):
    [pods] = landed(author, reviewer, *t.PODS)
    other, branches = Person(place, "Other"), []
    for number, person in enumerate((author, other)):
        assert person.denial(t.PODS[0][0], session=f"stopped-{number}")
        later = person.transcript(*t.PODS, name=f"private-{number}", day=25 + number)
        later.write_text(later.read_text().replace("2026-08-", "2099-08-"))
        person.memkb("ingest", later)
        request = person.json("pr", "--yes", "--counts")
        [shared] = [each["text"] for each in request["files"] if "/counts-" in each["path"]]
        assert all(type(n) is int for n in json.loads(shared)["lessons"][pods].values())
        branches.append(request["branch"])
    for branch in branches:
        reviewer.land(branch, "squash")
    author.learn(*t.PODS, name="unshared", day=27)
    author.memkb("sync")

    team = reviewer.json("stats")["team"]
    assert [team[key] for key in ("people", "failures", "recurred", "stopped")] == [2, 3, 2, 2]
    assert author.json("report")["team"] == author.json("stats")["team"] == team
    assert counts.in_words(team) in author.memkb("report")
    page.goto(f"{author.site()}/report.html")
    expect(page.locator("#kb-totals")).to_have_text(counts.in_words(team))
    page.click(".kb-table a")
    expect(page.locator(".kb-facts")).to_contain_text("Since approval2 sessions")
    assert "2099-08: 2" in page.get_attribute(".kb-columns", "aria-label")


@pytest.mark.parametrize("damaged", ['{"lessons": [', '{"lessons": {"a": {"seen": "3"}}}'])
def test_a_damaged_count_is_named_and_passed_over(author, reviewer, damaged):
    landed(author, reviewer, *t.PODS)
    reviewer.write("kb/team/counts-0.json", damaged)
    reviewer.push("Damage")
    [problem] = reviewer.json("check", status=1)["problems"]
    assert problem["path"].endswith("counts-0.json") and "damaged" in problem["message"]
    assert reviewer.json("stats")["team"]["failures"] == 1


TITLE, CAUSE = ("title: kubectl", "title: Our kubectl"), ("The installed", "Our installed")


def edit(person, lesson, change, status=0):
    text = person.json("show", lesson)["text"]
    assert change[0] in text
    return person.memkb("edit", lesson, "--from", "-", stdin=text.replace(*change), status=status)


def published_text(author, reviewer, lesson):
    reviewer.land(author.json("pr", "--yes")["branch"])
    author.memkb("sync")
    assert author.ids("proposed") == []
    return (reviewer.path / f"kb/lessons/{lesson}.md").read_text()


@pytest.mark.parametrize("merged_first", [True, False])
def test_an_edit_during_review_is_joined_with_the_reviewers(author, reviewer, merged_first):
    [pods] = propose(author, *t.PODS)
    branch = author.json("pr", "--yes")["branch"]
    edit(author, pods, TITLE)
    reviewer.check_out(branch)
    assert reviewer.ids("proposed") == [pods] and reviewer.json("show", pods)["evidence"]
    assert "push it to the request" in edit(reviewer, pods, ("tip: Use", "tip: Do use"))
    reviewer.push("Be firm")
    if merged_first:
        reviewer.land(branch, "squash")
        author.git("pull", "-q")
        author.learn(*t.PODS, name="two", day=23)
    text = published_text(author, reviewer, pods)
    assert TITLE[1] in text and "tip: Do use" in text


def test_an_edit_that_was_sent_and_merged_does_not_come_back(author, reviewer):
    [pods] = landed(author, reviewer, *t.PODS)
    edit(author, pods, TITLE)
    reviewer.check_out(branch := author.json("pr", "--yes")["branch"])
    reviewer.change(pods, "Our kubectl", "The kubectl")
    reviewer.push("Not ours")
    reviewer.land(branch, "squash")
    [synced] = author.json("sync")["bases"]
    assert (synced["waiting"], synced["clashed"]) == (0, [])


@pytest.mark.parametrize("is_sent", [True, False])
def test_two_people_correct_one_lesson_and_both_edits_stay(place, author, reviewer, is_sent):
    [pods] = landed(author, reviewer, *t.PODS)
    other = Person(place, "Other")
    edit(author, pods, TITLE)
    author.memkb("pr", "--yes" if is_sent else "--dry-run")
    edit(other, pods, CAUSE)
    published_text(other, reviewer, pods)
    text = published_text(author, reviewer, pods)
    assert TITLE[1] in text and CAUSE[1] in text and "version: 3" in text


def test_an_edit_that_clashes_gives_way_and_is_kept(place, author, reviewer):
    [pods] = landed(author, reviewer, *t.PODS)
    other = Person(place, "Other")
    edit(author, pods, TITLE)
    edit(other, pods, ("title: kubectl", "title: Their kubectl"))
    edit(other, pods, CAUSE)
    published_text(other, reviewer, pods)
    author.git("fetch", "-q")
    assert "`memkb sync` first" in edit(author, pods, ("tip: Use", "tip: Do use"), status=1)
    assert f"`memkb edit {pods}` opens it" in author.run("memkb", "sync").stderr
    assert author.json("show", pods)["title"].startswith("Their")
    author.memkb("edit", pods, EDITOR="true")
    text = author.json("show", pods)["text"]
    assert TITLE[1] in text and CAUSE[1] in text


def test_a_kept_text_does_not_undo_what_was_merged_since(place, author, reviewer):
    [pods] = landed(author, reviewer, *t.PODS)
    assert "write `trigger`" in edit(author, pods, ("trigger:", "triger:"), status=1)
    edit(other := Person(place, "Other"), pods, CAUSE)
    published_text(other, reviewer, pods)
    author.memkb("sync")
    said = author.memkb("edit", pods, **editor(author, "triger:", "was:"))
    assert "Its guard is gone" in said and CAUSE[1] in author.json("show", pods)["text"]


def test_an_edit_by_hand_is_joined_with_a_waiting_one(author, reviewer):
    [pods] = landed(author, reviewer, *t.PODS)
    author.change(pods, *TITLE)
    edit(author, pods, CAUSE)
    text = published_text(author, reviewer, pods)
    assert TITLE[1] in text and CAUSE[1] in text


def test_a_rejected_revision_leaves_the_open_request(author, reviewer):
    [pods] = landed(author, reviewer, *t.PODS)
    edit(author, pods, TITLE)
    branch = author.json("pr", "--yes")["branch"]
    author.memkb("reject", pods, "--reason", "no")
    assert "you can close it" in author.memkb("pr", "--yes")
    reviewer.check_out(branch)
    assert reviewer.git("diff", "origin/main") == ""


def test_files_that_a_request_or_a_preview_passes_over_are_named(author):
    for folder in ("go", "node"):
        author.write(f"kb/lessons/{folder}/setup.md", f"# Set up {folder}\n\nText.\n")
    author.write("kb/lessons/broken.md", "---\ntitle: a: b\n---\n")
    for command in (("pr", "--dry-run"), ("site", "build", "--proposed")):
        warnings = author.run("memkb", *command).stderr
        assert "go/setup.md has the same id" in warnings and "broken.md" in warnings


def test_sessions_that_a_new_machine_reads_again_count_once(place, author, reviewer):
    landed(author, reviewer, *t.PODS)
    sessions = [author.transcript(*t.PODS, name=f"s{day}", day=day) for day in range(1, 9)]
    for path in sessions:
        path.write_text(path.read_text().replace("2026-08-", "2099-08-"))
    for machine in ("old", "new"):
        state = {"XDG_STATE_HOME": str(place / machine)} if machine == "new" else {}
        author.memkb("ingest", "--fresh", *sessions, **state)
        reviewer.land(author.json("pr", "--yes", "--counts", **state)["branch"])
        author.memkb("sync")
        team = reviewer.json("stats")["team"]
        assert [team[key] for key in ("people", "failures", "recurred")] == [1, 9, 8]


def test_the_body_keeps_the_lines_of_a_command(author):
    propose(author, *t.YAML)
    assert "`pip install pyyaml`<br>`python3 tools/lint.py`" in author.json("pr", "--yes")["body"]
