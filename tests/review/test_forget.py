"""`forget` takes out a lesson, or a secret that no pattern knows."""

from support import transcripts as t
from support.leaks import SECRET, UNKNOWN, holders


def test_forget_takes_a_secret_out_of_all_that_is_memkbs_and_it_does_not_come_back(shop):
    [lesson] = shop.learn(*UNKNOWN)["lessons"]
    shop.memkb("capture", "--cmd", UNKNOWN[0][0], "--exit", 1, "--output", "no")
    shop.after(*UNKNOWN[0][:2], failed=True)
    shop.memkb("list")
    lost = shop.git("commit-tree", "-m", "A stash that was dropped", "HEAD^{tree}")
    assert len(holders(shop)) > 4
    said = shop.memkb("forget", "--secret", "-", stdin=f"{SECRET}\n")
    assert holders(shop) == []
    assert "No commit" in said
    assert "revoke" in said
    assert shop.git("cat-file", "-t", lost) == "commit"
    shop.memkb("ingest", "--fresh", "--approve", shop.transcript(*UNKNOWN))
    assert holders(shop) == []
    assert shop.ids() == [lesson["id"]]
    assert shop.json("check")["problems"] == []


def test_forget_names_what_remains_and_check_then_mends_it(shop):
    shop.learn(*UNKNOWN, approve=True)
    result = shop.json("forget", "--secret", SECRET)
    assert len(result["files"]) == 2
    assert [(c["commit"], c["pushed"]) for c in result["commits"]] == [
        (shop.git("rev-parse", "HEAD")[:10], False)
    ]
    assert "to be forgotten" in shop.memkb("check", status=1)
    shop.memkb("check", "--fix")
    assert shop.json("forget", "--secret", SECRET)["files"] == []
    assert "shorter than 6" in shop.error("forget", "--secret", "a")
    assert "Say what" in shop.error("forget")


def test_forget_takes_a_lesson_out_and_leaves_the_others(shop):
    pods, diff = (each["id"] for each in shop.learn(*t.PODS, *t.DIFF)["lessons"])
    shop.memkb("forget", pods)
    assert shop.ids("all") == [diff]
    assert holders(shop, pods) == holders(shop, "unknown flag: --all") == []
    assert shop.learn(*t.YAML, name="two")["lessons"]
    assert pods not in shop.ids("all")


def test_forget_finds_a_secret_that_is_attached_to_a_flag_or_lies_outside_the_base(shop):
    shop.learn(*((line.replace("--as ", "-k"), *rest) for line, *rest in UNKNOWN))
    assert shop.json("forget", "--secret", SECRET)["commits"] == holders(shop) == []
    shop.write(".env", f"K={SECRET}")
    shop.git("add", ".env")
    shop.git("commit", "-qm", "Settings")
    assert [each["subject"] for each in shop.json("forget", "--secret", SECRET)["commits"]] == [
        "Settings"
    ]


def test_forget_names_the_commit_of_a_lesson_whatever_its_message(taught):
    taught.git("commit", "-q", "--amend", "-m", "Lessons")
    assert [each["subject"] for each in taught.json("forget", taught.id)["commits"]] == ["Lessons"]
