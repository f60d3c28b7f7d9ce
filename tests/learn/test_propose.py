"""The one write path: the same files every time, and each incident counted once."""

from support import transcripts as t
from support.folder import KEY, Folder

from memkb.learn import propose


def test_two_fresh_bases_get_identical_files_in_any_order(shop, tmp_path):
    files = [shop.transcript(*t.PODS, *t.YAML), shop.transcript(*t.PODS, name="two", day=23)]
    trees = []
    for name, order in (("a", files), ("b", files[::-1])):
        place = Folder(
            tmp_path / name,
            MEMKB_KB=str(tmp_path / name / "kb"),
            HOME=str(tmp_path / f"home-{name}"),
            TZ=f"UTC+{len(trees) * 11}",
        )
        place.memkb("init")
        place.memkb("ingest", "--approve", "--project", KEY, *order)
        trees.append(
            {
                path.relative_to(place.path): path.read_bytes()
                for path in place.path.glob("kb/[le]*/**/*.md")
            }
        )
    assert len(trees[0]) == 5 and trees[0] == trees[1]


def test_a_second_ingest_and_a_forked_session_change_nothing(shop):
    path = shop.transcript(*t.PODS)
    shop.memkb("ingest", path)
    tip = shop.git("rev-parse", "memkb/proposals")
    assert shop.json("ingest", path)["files"] == {"read": 0, "unchanged": 1}
    shop.memkb("ingest", "--fresh", path)
    shop.learn(*t.PODS, name="fork")
    assert shop.git("rev-parse", "memkb/proposals") == tip


def test_a_recurrence_adds_evidence_up_to_five_and_never_edits_an_approved_lesson(shop):
    files = [shop.transcript(*t.PODS, name=f"s{day}", day=day) for day in range(1, 4)]
    [lesson] = shop.json("ingest", "--approve", *files)["lessons"]
    before = shop.json("show", lesson["id"])
    assert "seen: 3\n" in before["text"]
    head = shop.git("rev-parse", "HEAD")
    later = [shop.transcript(*t.PODS, name=f"s{day}", day=day) for day in range(4, 8)]
    assert shop.json("ingest", *later)["lessons"] == []
    after = shop.json("show", lesson["id"])
    assert (after["text"], after["seen"], len(after["evidence"])) == (before["text"], 7, 5)
    assert shop.ids("proposed") == [] and shop.git("rev-parse", "HEAD") == head


def test_a_failure_is_counted_once_though_its_fix_is_seen_later(shop):
    shop.live(t.PODS, t.PODS[:1])
    assert shop.live(t.PODS, day=2)["evidence"] == 0
    [lesson_id] = shop.ids("proposed")
    assert len(shop.kb.show(lesson_id)["evidence"]) == 2


def test_many_lessons_share_one_commit_that_names_each(shop, monkeypatch):
    monkeypatch.setattr(propose, "_MAX_COMMITS", 1)
    lessons = shop.learn(*t.PODS, *t.DIFF)["lessons"]
    message = shop.git("log", "-1", "--format=%B", "memkb/proposals")
    assert message.startswith("Propose or add to 2 lessons\n")
    assert [f"Lesson: {each['id']}\n" in message for each in lessons] == [True, True]


def test_risks_are_joined_and_a_way_round_counts_only_after_a_refusal():
    assert propose.join_risks("a, b", "", "b, c") == "a, b, c"
    assert propose.risk_of_taught("Bypass it.") == ""
    assert propose.risk_of_taught("Bypass it.", was_refused=True) == "gets round a refusal"
