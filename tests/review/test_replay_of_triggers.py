"""`memkb replay` counts the calls that a trigger would have stopped."""

from support import transcripts as t
from support.recalling import BAD


def test_replay_counts_and_ingest_narrows_a_trigger_that_blocks_good_commands(shop):
    good = [("npm run lint --fix --quiet", "ok", 0)] * 2
    shop.learn(*good, name="earlier", day=1)
    calls = [("npm run lint --fix", "error: unknown option '--fix'", 1), ("npm run lint", "ok", 0)]
    path = shop.transcript(*calls, *t.PODS, t.PODS[0])
    lint, pods = (each["id"] for each in shop.json("ingest", path)["lessons"])
    assert shop.json("show", lint)["trigger"]["lacks"] == ["--quiet"]
    later = shop.transcript((BAD, "NAME", 0), name="later")
    assert shop.json("replay", path)["lessons"] == []
    counts = {
        each["id"]: (each["stopped"], each["blocked"])
        for each in shop.json("replay", "--proposed", path.parent, later)["lessons"]
    }
    assert counts == {pods: (2, 1), lint: (1, 0)}
