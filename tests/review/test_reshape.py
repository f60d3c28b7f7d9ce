"""A reviewer's choices in a real terminal: edit, widen, merge, generalise and make personal."""

from support import transcripts as t
from support.terminal import editor, terminal


def press(screen, prompt, key):
    screen.expect_exact(prompt)
    screen.waitnoecho()
    screen.send(key)
    return screen.before


def test_a_walk_through_review(taught):
    pods = [(c.replace("get", "top"), o.replace("get", "top"), s) for c, o, s in t.PODS]
    rg = [("rg TODO src", "bash: rg: command not found", 127), ("grep -r TODO src", "x", 0)]
    for n, calls in enumerate([(*t.DIFF, *t.SUDO, *pods, *t.YAML, *rg), t.DIFF], 1):
        taught.learn(*calls, name=f"s{n}", day=n)
    screen = terminal(taught, "memkb review", **editor(taught, "title: gh", "title: Edited gh"))
    first = press(screen, "[q]uit", "e")
    assert all(
        part in first
        for part in (*(call[0] for call in t.DIFF), "2 sessions", "would have stopped")
    )
    assert "Edited gh" in press(screen, "[q]uit", "w")
    screen.expect("Scope")
    screen.sendline("global")
    press(screen, "[q]uit", "a")
    assert "raises privileges" in press(screen, "[q]uit", "r")
    press(screen, "or Esc", "2")
    assert "Like [1]" in press(screen, "[q]uit", "m")
    press(screen, "distinct?", "1")
    press(screen, "editor?", "r")
    press(screen, "[q]uit", "s")
    press(screen, "[q]uit", "p")
    assert "1 approved, 1 rejected, 1 merged, 1 skipped, 1 made personal." in screen.read()

    approved = {
        each["title"].split(";")[0]: each
        for each in taught.json("list", "--status", "approved")["lessons"]
    }
    assert approved["Edited gh pr diff has no --stat"]["scope"] == "global"
    assert not approved["rg is not available"]["path"].startswith(str(taught.path))
    assert len(list(taught.path.glob(f"kb/evidence/{taught.id}/*"))) == 2
    again = taught.learn(*t.DIFF, *t.SUDO, *pods, *rg, name="later", day=9)
    assert again["lessons"] == []
    assert taught.id in [each["lesson"] for each in again["incidents"]]
    assert "Edited gh" in taught.memkb("list")
    assert "needs a terminal" in taught.error("review")


def test_generalising_makes_a_new_version(taught):
    taught.learn(
        *[(c.replace("get", "top"), o.replace("get", "top"), s) for c, o, s in t.PODS], name="two"
    )
    screen = terminal(
        taught, "memkb review", **editor(taught, "title: kubectl get", "title: kubectl")
    )
    for prompt, key in (("[q]uit", "m"), ("distinct?", "1"), ("editor?", "g")):
        press(screen, prompt, key)
    assert "1 merged" in screen.read()
    lesson = taught.json("show", taught.id)
    assert (lesson["version"], lesson["status"], len(lesson["evidence"])) == (2, "approved", 2)
    assert lesson["title"].startswith("kubectl has no")
    assert "To cover" not in lesson["text"]
    assert [event["action"] for event in taught.json("log", taught.id)["events"]][-1] == "changed"
