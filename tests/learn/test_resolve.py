"""Commands that are captured, and what `resolve` learns from them."""

from support import transcripts as t

from memkb.learn import resolve
from memkb.store.workspace import Workspace


def test_run_passes_through_and_resolve_learns(shop):
    done = shop.run("memkb", "run", "--", "git", "log", "--one-line", status=128)
    assert "unrecognized argument: --one-line" in done.stderr
    assert "Start" in shop.memkb("run", "--", "git", "log", "--format=%s")
    shop.memkb("capture", "--cmd", t.PODS[0][0], "--exit", 1, "--output", "-", stdin=t.PODS[0][1])
    shop.memkb("capture", "--cmd", t.PODS[1][0], "--exit", 0)
    assert len(shop.json("resolve", "--approve")["lessons"]) == 2
    [path] = (shop.path / "kb/lessons").glob("kubectl*")
    path.write_text(edited := path.read_text() + "\nOurs.\n")
    shop.memkb("capture", "--cmd", "true", "--exit", 0)
    assert shop.json("resolve")["lessons"] == [] and path.read_text() == edited
    shop.run("memkb", "run", "--", "no-such-program", status=127)


def test_resolve_reports_what_was_proposed_unasked_but_not_what_was_rejected_since(shop):
    for command, output, status in (*t.PODS, *t.DIFF):
        shop.kb.capture(command, status, output)
    kept, rejected = resolve.unasked(Workspace(str(shop.path)))
    shop.kb.reject(rejected["id"], "Not for us")
    assert [each["id"] for each in shop.kb.resolve()["lessons"]] == [kept["id"]]
    assert shop.kb.resolve()["lessons"] == []
