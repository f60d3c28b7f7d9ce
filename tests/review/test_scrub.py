"""What waits is scanned for secrets again before it lands."""

from support import transcripts as t
from support.leaks import SECRET

from memkb.store.base import Base
from memkb.store.git import Commit
from memkb.util import markdown


def test_what_an_earlier_release_left_waiting_is_scanned_before_it_lands(shop):
    [pods] = shop.learn(*t.PODS)["lessons"]
    body = f"## Failed\n```\ncurl -su a:{SECRET} x\n```\n## Error\n```\nno\n```\n"
    files = {
        "lessons/old.md": markdown.compose({"title": "Old"}, body).encode(),
        "rejected/no.md": markdown.compose(
            {"title": "No", "status": "rejected", "reason": "r"}, "hunter2"
        ).encode(),
    }
    Base(str(shop.path / "kb")).proposals.add([Commit("Propose", files)])
    shop.memkb("approve", "old")
    everything = shop.git("log", "--all", "-p")
    assert SECRET not in everything
    assert "hunter2" not in everything
    assert (shop.ids(), shop.ids("rejected"), shop.ids("proposed")) == (
        ["old"],
        ["no"],
        [pods["id"]],
    )
