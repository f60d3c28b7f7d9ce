"""A taught lesson revises or replaces the lessons that are there."""

from support import transcripts as t
from support.folder import repository
from support.teaching import ALL, ANY_ALL, PODS, UNEXPLAINED, lesson, teach


def test_a_lesson_without_a_cause_is_revised_and_guards_as_before_until_then(shop):
    [old] = shop.live(UNEXPLAINED, approve=True)["lessons"]
    [family] = shop.kb.backlog()["families"]
    assert (family["lesson"], family["needs"]) == (old["id"], "cause")
    taught = teach(shop)
    assert (taught["id"], taught["change"], taught["keeps_its_trigger"]) == (
        old["id"],
        "revise",
        True,
    )
    assert "Only delete" not in shop.denial(t.PODS[0][0]) and shop.kb.backlog()["families"] == []
    assert shop.kb.teach([lesson(family["id"])])["lessons"][0]["change"] == "none"
    shop.kb.approve()
    assert "Only delete" in shop.denial(t.PODS[0][0], session="2")
    assert shop.ids() == [old["id"]] and shop.kb.check()["problems"] == []
    shop.kb.teach([lesson(family["id"], trigger=None)])
    shop.kb.approve()
    assert not shop.denial(t.PODS[0][0], session="3")


def test_one_lesson_replaces_the_several_that_rules_wrote_for_one_cause(shop):
    other = [("kubectl top pods --all", t.PODS[0][1], 1), ("kubectl top pods -A", "ok", 0)]
    assert len(shop.live(t.PODS, other, approve=True)["lessons"]) == 2
    shop.live(PODS, PODS, day=3)  # it keeps coming back, so it is in the backlog
    assert len(teach(shop, trigger=ANY_ALL)["supersedes"]) == 1
    shop.kb.approve()
    for session, (command, *_) in enumerate([t.PODS[0], other[0]]):
        assert shop.denial(command, session=str(session)).count("Known pitfall") == 1


def test_with_review_by_pull_request_a_taught_revision_is_not_used_unapproved(tmp_path):
    shop = repository(tmp_path / "app")
    shop.memkb("init", "--review", "pr")
    shop.live(UNEXPLAINED, approve=True)
    taught = teach(shop, trigger=ALL)
    before = shop.denial(t.PODS[0][0])
    assert "--all-namespaces" in before and "Only delete" not in before
    assert shop.ids("proposed") == [taught["id"]] and shop.ids() == taught["supersedes"]
    shop.kb.approve()
    assert "Only delete" in shop.denial(t.PODS[0][0], session="2")


def test_a_rejected_lesson_is_not_taught_again(shop):
    shop.live(PODS)
    family = shop.family("kubectl")
    shop.kb.reject(teach(shop)["id"], "obvious")
    assert shop.kb.backlog()["families"] == []
    assert (
        "turned down"
        in shop.kb.teach([lesson(family, title="kubectl again")])["refused"][0]["reason"]
    )


def test_beyond_the_closest_a_lesson_with_a_cause_of_its_own_is_not_replaced(shop):
    other = [("kubectl top pods --all", t.PODS[0][1], 1), ("kubectl top pods -A", "ok", 0)]
    shop.live(t.PODS, other, approve=True)
    shop.live(PODS, PODS, day=3)
    second = shop.ids()[-1]
    text = shop.kb.show(second)["text"]
    shop.write(f"kb/lessons/{second}.md", text.replace("\nrule:", "\ntier: llm\nrule:"))
    taught = teach(shop, trigger=ANY_ALL)
    assert taught["id"] != second and taught["supersedes"] == []


def test_a_lesson_whose_own_fix_the_new_trigger_would_block_is_superseded(shop):
    sections = {"Failed": PODS[0][0], "Error": PODS[0][1], "Worked": "kubectl delete pods --all"}
    body = "".join(f"## {name}\n\n```\n{text}\n```\n\n" for name, text in sections.items())
    shop.write("kb/lessons/old.md", f"# Old\n\n{body}")
    shop.live(PODS)
    taught = teach(shop, trigger=ANY_ALL)
    assert (taught["change"], taught["supersedes"]) == ("new", ["old"])
