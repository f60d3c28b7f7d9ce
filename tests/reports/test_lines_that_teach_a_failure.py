"""The report finds the failing command in a project's own instructions."""

from support import transcripts as t


def test_the_report_names_the_line_that_teaches_the_failure(taught):
    taught.write("AGENTS.md", "# Rules\n\nSee what runs with `kubectl get deploy --all`.\n")
    taught.learn(*t.PODS, name="two", day=23)
    found = taught.json("report")
    assert (found["totals"]["failures"], found["top_category"]) == (2, "config")
    assert "Correct AGENTS.md:3, which teaches the failing command" in taught.memkb("report")
