"""Approving, rejecting and retiring in one clone."""

from support import transcripts as t
from support.folder import Folder, repository
from support.leaks import SECRET, UNKNOWN

from memkb.review import decide
from memkb.store.base import Base
from memkb.store.catalog import Catalog


def test_the_personal_base_can_approve_what_recurs(tmp_path):
    app = repository(tmp_path / "app")
    settings = Folder(app.learn(*t.PODS, *t.SUDO, day=1)["lessons"][0]["base"]).path / "memkb.toml"
    settings.write_text(settings.read_text() + 'approve = "recurring"\n')
    for day, approved in ((2, 0), (3, 1)):
        app.learn(*t.PODS, *t.SUDO, name=str(day), day=day)
        assert len(app.ids()) == approved


def test_a_rejection_keeps_no_text_and_still_holds(shop):
    secret, pods = (each["id"] for each in shop.learn(*UNKNOWN, *t.PODS)["lessons"])
    shop.memkb("reject", secret, "--reason", "It has a password")
    assert SECRET not in shop.git("log", "--all", "--reflog", "-p")
    shop.memkb("approve", pods)
    record = (shop.path / f"kb/rejected/{secret}.md").read_text()
    assert "It has a password" in record
    assert "--fast" not in record
    assert shop.learn(*UNKNOWN, name="two", day=23)["lessons"] == []
    assert shop.json("backlog")["families"] == shop.json("check")["problems"] == []
    fields = dict(zip(("failed", "error"), UNKNOWN[0], strict=False)) | {"worked": UNKNOWN[1][0]}
    assert (
        shop.kb.add(fields | {"title": "t", "cause": "c", "impact": "i"})["decision"] == "rejected"
    )


def test_nothing_is_committed_in_a_bisect_and_a_detached_retirement_is_kept(taught):
    taught.learn(*t.DIFF, name="two")
    taught.git("bisect", "start")
    assert "git bisect reset" in taught.error("approve", "--all")
    taught.git("bisect", "reset")
    taught.git("checkout", "-q", "--detach")
    taught.memkb("retire", taught.id, "--reason", "old")
    taught.git("checkout", "-q", "main")
    taught.memkb("approve", taught.id)
    assert taught.ids("retired") == [taught.id]


def test_a_retirement_that_waits_does_not_travel_with_another_approval(taught):
    [entry] = Catalog(Base(str(taught.path / "kb"))).entries()
    decide.propose_retirement(entry, "in doubt")
    [diff] = taught.learn(*t.DIFF, name="two")["lessons"]
    taught.memkb("approve", diff["id"])
    assert taught.ids("proposed") == [taught.id]
    assert not (taught.path / "kb/rejected").exists()
