"""A base's remotes, lock and upkeep, and which of its files count."""

import os

import pytest
from support import transcripts as t
from support.folder import KEY

from memkb.errors import MemkbError
from memkb.store import workspace
from memkb.store.base import Base
from memkb.store.git import Commit


@pytest.mark.parametrize(
    ("origin", "upstream"), [("git@github.com:me/shop", "upstream"), (f"https://{KEY}", "origin")]
)
def test_requests_go_upstream_unless_the_project_is_named_after_the_fork(
    app, base, origin, upstream
):
    app.git("remote", "add", "upstream", "https://github.com/first/shop")
    app.git("remote", "add", "origin", origin)
    assert (base.remote, base.upstream) == ("origin", upstream)


def test_checking_the_proposals_out_approves_nothing(app, base):
    base.proposals.add([Commit("Propose", {"lessons/a.md": b"# A\n"})])
    app.git("checkout", "-q", "memkb/proposals")
    assert base.work_tree.stamps("lessons")
    assert base.approved().stamps("lessons") == {}


def test_a_writer_may_nest_and_keeps_others_out(base, monkeypatch):
    monkeypatch.setattr("memkb.store.base.LOCK_SECONDS", 0)
    other = Base(base.root)
    with base.writing(), base.writing(), pytest.raises(MemkbError, match="Another memkb"):
        other.writing().__enter__()
    with other.writing():
        pass


def test_the_personal_base_is_packed():
    base = workspace.personal()
    base.git.run("config", "gc.autoDetach", "false")
    for n in range(22):
        with base.writing():
            base.proposals.add(
                [
                    Commit(
                        "Propose", {f"lessons/{n}-{m}.md": b"# %d %d" % (n, m) for m in range(110)}
                    )
                ]
            )
    assert len(os.listdir(os.path.join(base.root, ".git/objects/pack"))) < 20


def test_a_newer_format_is_refused_and_left_as_it_is(taught):
    taught.write("kb/memkb.toml", "format = 2\n")
    refs, path = taught.git("for-each-ref"), taught.transcript(*t.DIFF, name="two")
    for command in (
        ["list"],
        ["ingest", path],
        ["context", "x"],
        ["init"],
        ["rebuild"],
        ["check", "--fix"],
    ):
        assert "Upgrade memkb" in taught.error(*command)
    assert (
        taught.git("for-each-ref") == refs
        and taught.git("status", "--porcelain") == "M kb/memkb.toml"
    )


def test_of_the_proposals_only_the_adopted_count_and_not_for_the_team(app):
    base = Base(str(app.write("kb/memkb.toml", 'review = "pr"').parent))
    base.proposals.add([Commit("Propose", {"lessons/a.md": b"# A", "lessons/b.md": b"# B"})])
    app.write(base.adopted_path, "lessons/a.md")
    assert base.approved().stamps("lessons").keys() == {"lessons/a.md"}
    assert base.approved(landed=True).stamps("lessons") == {}
