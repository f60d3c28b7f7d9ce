"""The proposals branch keeps nothing of other branches alive, and survives its deletion."""

from support import transcripts as t
from support.team import everything


def commit(folder, name, text="x"):
    folder.write(name, text)
    folder.git("add", "-A")
    folder.git("commit", "-qm", f"Write {name}")


def test_a_commit_that_is_amended_away_is_on_no_branch(shop):
    commit(shop, ".env")
    shop.learn(*t.PODS)
    shop.git("reset", "-q", "--hard", "HEAD^")
    assert ".env" not in everything(shop)
    assert len(shop.ids("proposed")) == 1


def test_the_branch_of_an_earlier_release_opens_whole_and_is_set_apart(shop):
    commit(shop, ".env")
    commit(shop, "kb/lessons/purged.md", "# Purged\n")
    shop.git("checkout", "-qb", "memkb/proposals")
    shop.write("kb/lessons/old.md", "# Old\n")
    shop.write("kb/rejected/no.md", "---\ntitle: No\nstatus: rejected\nreason: r\n---\nText.\n")
    shop.git("add", "-A")
    shop.git("commit", "-qm", "Propose: Old\n\nLesson: old")
    shop.git("checkout", "-q", "main")
    shop.git("reset", "-q", "--hard", "HEAD~2")
    for _ in range(2):
        assert (shop.ids("proposed"), shop.ids("rejected")) == (["old"], ["no"])
        assert [event["who"] for event in shop.json("log", "old")["events"]] == [
            "Test <test@example.com>"
        ]
        shop.memkb("doctor", status=None)
    assert ".env" not in everything(shop)
    assert "purged" not in everything(shop)


def test_a_deleted_proposals_branch_is_noticed_and_restored(shop):
    pods, diff = (each["id"] for each in shop.learn(*t.PODS, *t.DIFF)["lessons"])
    shop.memkb("reject", diff, "--reason", "obvious")
    shop.git("branch", "-qD", "memkb/proposals")
    assert (shop.ids("proposed"), shop.ids("rejected")) == ([pods], [diff])
    assert "is restored" in shop.memkb("doctor")
    assert shop.git("branch", "--list", "memkb/*")
