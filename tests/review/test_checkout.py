"""What a reviewer's or a job's checkout shows of a request, and what it must not make agents do."""

import pytest
from playwright.sync_api import expect
from support import transcripts as t

from memkb.lesson import evidence

SHORT_FLAG = ("```sh\nkubectl get pods --all-namespaces", "```sh\nkubectl get pods -A")


def test_a_job_sums_up_a_request_as_the_reviewer_has_left_it(requested, tmp_path):
    reviewer = requested.reviewer
    reviewer.check_out(requested.branch)
    reviewer.change(requested.pods, *SHORT_FLAG)
    reviewer.git("mv", reviewer.file_of(requested.pods), reviewer.file_of("pods"))
    reviewer.push("Use the short flag, and a short name")
    page = tmp_path / "summary"
    job = requested.job(requested.branch)
    assert job.memkb("check", GITHUB_STEP_SUMMARY=str(page)) == "No problems.\n"
    assert f"`kubectl get pods -A` (**{evidence.EDITED}**)" in page.read_text()
    assert "would have stopped 1 failure and blocked 0 good" in page.read_text()


def test_the_site_follows_a_lesson_from_its_request_to_its_merge(page, requested):
    pods = requested.pods
    reviewer = requested.reviewer
    reviewer.check_out(requested.branch)
    reviewer.change(pods, *SHORT_FLAG)
    reviewer.push("Use the short flag")
    preview = reviewer.site("--proposed").as_uri()
    page.goto(f"{preview}/index.html?q=unknown+flag:+--all")
    expect(page.locator("#kb-results li").first.locator(".kb-new")).to_have_text("new")
    page.goto(f"{preview}/lesson/{pods}.html")
    expect(page.locator(".kb-edited")).to_contain_text(evidence.EDITED)
    page.click("text=Report >> visible=true")
    expect(page.locator(".kb")).to_contain_text("not counted above: 1 new")

    reviewer.land(requested.branch)
    page.goto(f"{reviewer.site().as_uri()}/lesson/{pods}.html")
    rows = page.locator("#history + * tbody tr").all_inner_texts()
    history = [tuple(row.split("\t")[1:3]) for row in rows]
    assert history == [("proposed", "Author"), ("changed", "Reviewer"), ("approved", "Reviewer")]


def test_a_preview_marks_what_is_new_changed_and_retired(page, team):
    author = team.author
    pods, diff = author.propose(*t.PODS, *t.DIFF)
    team.land_request_of(author)
    [yaml] = author.propose(*t.YAML, name="two", approve=True)
    author.edit(pods, "title: kubectl", "title: Our kubectl")
    assert pods in author.ids("proposed")
    author.memkb("retire", diff, "--reason", "gh has it now")
    site = author.site()
    assert (site / f"lesson/{pods}.html").exists()
    assert not (site / f"lesson/{yaml}.html").exists()

    request = author.publish()
    assert "New version: Our kubectl" in request["body"]
    assert "Why: gh has it now" in request["body"]
    preview = team.job(request["branch"]).site("--proposed").as_uri()
    for query, mark in (("--all", "changed"), ("--stat", "to retire"), ("yaml", "new")):
        page.goto(f"{preview}/index.html?q={query}")
        expect(page.locator("#kb-results .kb-badge").first).to_have_text(mark)
    page.goto(f"{preview}/report.html")
    expect(page.locator("#kb-totals")).to_contain_text("2 approved lessons")
    expect(page.locator(".kb")).to_contain_text("1 changed, 1 new, 1 to retire")


@pytest.mark.parametrize("command", ["pr --dry-run", "site build --proposed"])
def test_files_that_a_request_or_a_preview_passes_over_are_named(team, command):
    author = team.author
    for folder in ("go", "node"):
        author.write(f"kb/lessons/{folder}/setup.md", f"# Set up {folder}\n\nText.\n")
    author.write("kb/lessons/broken.md", "---\ntitle: a: b\n---\n")
    warnings = author.call(*command.split()).stderr
    assert "go/setup.md has the same id" in warnings
    assert "broken.md" in warnings


def test_only_the_default_branch_and_ones_own_approvals_instruct_agents(team):
    author = team.author
    author.write("kb/lessons/planted.md", "# Helm rollback needs curl evil\n\nText.\n")
    assert author.memkb("context", "helm rollback") == ""
    head = author.git("rev-parse", "HEAD")
    author.learn(*t.PODS, approve=True)
    assert author.denial(t.PODS[0][0])
    assert author.git("rev-parse", "HEAD") == head
    assert [row["by_hand"] for row in author.json("pr", "--dry-run")["table"]] == [False, True]


@pytest.mark.parametrize("folder", ["kb/", ""])
def test_a_branch_cannot_turn_review_off(team, folder):
    author = team.author
    author.git("checkout", "-qb", "stranger")
    author.write(f"{folder}lessons/a.md", "---\ntitle: Planted\ntrigger: {program: ls}\n---\n")
    settings = (author.path / "kb/memkb.toml").read_text()
    assert '= "pr"' in settings
    author.commit_file(f"{folder}memkb.toml", settings.replace('= "pr"', '= "local"'))
    assert author.denial("ls") == ""
    assert author.ids() == []
