"""The status that a lesson has by where its files lie."""

from support import transcripts as t

from memkb.store.catalog import Catalog, owner, owners
from memkb.store.git import Commit
from memkb.util import markdown


def lesson(**meta):
    return markdown.compose({"title": "A lesson", **meta}, "Text.").encode()


def statuses(base):
    return [(each.lesson.id, each.status, each.change) for each in Catalog(base).entries()]


def test_a_proposal_waits_only_if_it_would_change_something(app, base):
    for name in ("same", "revised", "retiring"):
        app.write(f"kb/lessons/{name}.md", lesson())
    app.write("kb/rejected/refused.md", lesson())
    proposed = {
        "lessons/new.md": lesson(seen=3),
        "lessons/same.md": lesson(),
        "lessons/revised.md": lesson(version=2),
        "lessons/refused.md": lesson(),
        "rejected/retiring.md": lesson(status="retired"),
    }
    base.proposals.add([Commit("Propose", proposed)])
    assert statuses(base) == [
        ("new", "proposed", "new"),
        ("retiring", "proposed", "retire"),
        ("revised", "proposed", "revise"),
        ("retiring", "approved", ""),
        ("revised", "approved", ""),
        ("same", "approved", ""),
        ("refused", "rejected", ""),
    ]


def test_a_deleted_lesson_counts_as_refused_but_a_broken_one_does_not(app, base):
    for name in ("deleted", "broken"):
        app.write(f"kb/evidence/{name}/1.md", "Evidence.")
    app.write("kb/lessons/broken.md", "---\ntitle: [\n---\n")
    assert Catalog(base).refused_ids == {"deleted"}


def test_a_file_belongs_to_the_lesson_that_its_path_or_its_text_names(base):
    assert owner("evidence/a.b/1.md") == owner("lessons/ops/a.b.md") == "a.b"
    blob = base.git.store(lesson(id="first-name"))
    assert owners(base, {"lessons/renamed.md": blob}) == {"lessons/renamed.md": "first-name"}


def test_a_rejected_lesson_never_returns_and_the_log_says_why(shop):
    pods, diff = (each["id"] for each in shop.learn(*t.PODS, *t.DIFF)["lessons"])
    shop.memkb("reject", pods, "--reason", "obvious: see #12")
    assert shop.learn(*t.PODS, name="two", day=23)["rejected"] == {"rejected_before": 1}
    shop.git("config", "user.name", "Approver")
    shop.git("config", "user.email", "approver@example.com")
    shop.memkb("approve", diff)
    assert (shop.path / f"kb/rejected/{pods}.md").exists() and shop.ids("rejected") == [pods]
    assert shop.json("show", pods)["reason"] == "obvious: see #12"
    path = shop.path / f"kb/lessons/{diff}.md"
    path.write_text(path.read_text() + "\nMore.\n")
    shop.git("commit", "-qam", "Explain more")
    shop.memkb("retire", diff, "--reason", "gh has it now")
    events = [
        (e["action"], e["who"].split()[0], e["why"]) for e in shop.json("log", diff)["events"]
    ]
    assert [event[:2] for event in events] == [
        ("proposed", "memkb"),
        ("approved", "Approver"),
        ("changed", "Test"),
        ("retired", "Approver"),
    ]
    assert [why for *_, why in events[2:]] == ["Explain more", "gh has it now"]
    assert [(e["action"], e["why"]) for e in shop.json("log", pods)["events"]] == [
        ("proposed", ""),
        ("rejected", "obvious: see #12"),
    ]
    assert shop.memkb("context", t.DIFF[0][1]) == "" and shop.json("check")["problems"] == []


def test_risky_lessons_wait_unless_asked_for(shop):
    shop.learn(*t.SUDO)
    assert [each["risk"] for each in shop.json("approve", "--all")["held"]] == ["raises privileges"]
    assert len(shop.json("approve", "--all", "--risky")["lessons"]) == 1
