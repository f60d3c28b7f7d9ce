"""`memkb list`, `show` and `log`: looking at lessons."""

from support import transcripts as t
from support.folder import repository


def test_list_log_and_stats_keep_to_this_project_unless_asked(tmp_path):
    shop = repository(tmp_path / "shop")
    blog = repository(tmp_path / "blog", "git@github.com:acme/blog.git")
    [pods] = shop.learn(*t.PODS, approve=True)["lessons"]
    [diff] = blog.learn(*t.DIFF, approve=True, name="two")["lessons"]
    assert blog.denial(t.DIFF[0][0])
    assert "acme/" not in shop.memkb("list")
    assert "  (github.com/acme/blog)" in shop.memkb("list", "--all-projects")
    for options, ids in (((), {pods["id"]}), (("--all-projects",), {pods["id"], diff["id"]})):
        assert {event["id"] for event in shop.json("log", *options)["events"]} == ids
        stats = shop.json("stats", *options)
        assert {each["id"] for each in stats["failures"]} == ids
        assert (stats["denied"], stats["team"]["lessons"]) == (len(ids) - 1, len(ids))


def test_show_prints_the_evidence_only_if_asked(taught):
    usage = "See 'kubectl get --help' for usage."  # is in the evidence, and not in the lesson
    said = taught.memkb("show", taught.id)
    assert said.endswith("Its evidence is 1 excerpt, which --evidence prints.\n")
    assert usage not in said
    assert usage in taught.memkb("show", taught.id, "--evidence")
