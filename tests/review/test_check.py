"""`check` finds what is wrong with a base, and `--fix` mends what it can."""

import pytest

from memkb.lesson import evidence

TOKEN = "ghp_" + "a1B2" * 9


DAMAGE = {
    "`scope` cannot be": ("lessons", "scope: repo", "scope: team"),
    "is missing": ("lessons", "../evidence/", "../evidence/x"),
    "has been altered": ("evidence", "for usage", "for help"),
    "not in its evidence": ("lessons", "pods --all\n", "jobs --all\n"),
    "does not fit its own failed": ("lessons", "args: [get]", "args: [top]"),
    "block its own working": ("lessons", ", has: [--all]", ""),
    "looks like a secret": ("lessons", "## Source", f"{TOKEN}\n## Source"),
    "hidden character U+202E": ("lessons", "## Source", "\u202e\n## Source"),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_check_finds(taught, message):
    folder, old, new = DAMAGE[message]
    [path] = (taught.path / "kb" / folder).rglob("*.md")
    path.write_text(path.read_text().replace(old, new))
    [problem] = taught.json("check", status=1)["problems"]
    assert message in problem["message"]
    assert problem["path"] == str(path)


def test_check_annotates_a_duplicate_id_on_github(taught):
    taught.write("kb/lessons/z.md", f"---\ntitle: Copy\nid: {taught.id}\n---\n")
    assert taught.memkb("check", status=1, GITHUB_ACTIONS="true").startswith(
        "::error file=kb/lessons/z.md,line=3::"
    )


def test_fix_redacts_and_names_the_commits_that_still_hold_the_secret(taught):
    for path in taught.path.glob("kb/[le]*/**/*.md"):
        path.write_text(path.read_text().replace("pods --all\n", f"pods --all {TOKEN}\n"))
    assert "has been altered" in taught.memkb("check", status=1)
    [old] = taught.path.glob("kb/evidence/*/*")
    new = old.rename(
        old.with_stem(evidence.evidence_name(evidence.read_evidence(old.read_bytes())))
    )
    [lesson] = taught.path.glob("kb/lessons/*")
    lesson.write_text(lesson.read_text().replace(old.name, new.name))
    taught.git("add", ".")
    taught.git("commit", "-qm", "Leak")
    result = taught.json("check", "--fix")
    assert result["problems"] == []
    assert [each["still_in_commits"] for each in result["fixed"]] == [
        [taught.git("rev-parse", "HEAD")[:10]]
    ] * 2


def test_a_lesson_cannot_be_both_approved_and_retired(shop):
    shop.write("kb/lessons/a.md", "# A\n\nText.\n")
    retired = shop.write("kb/rejected/a.md", "---\ntitle: A\nstatus: retired\n---\nText.\n")
    [problem] = shop.json("check", status=1)["problems"]
    assert problem["path"] == str(retired)
    assert "lessons/a.md approves the same lesson" in problem["message"]
