"""What a failure has cost, and what the briefing and the export make of that."""

import json

import pexpect
from support import transcripts as t
from support.folder import repository

from memkb.util import markdown

BAD = t.PODS[0][0]


USAGE = {"input_tokens": 100, "cache_read_input_tokens": 90_000, "output_tokens": 20}


def session(folder, name, day, *calls, seconds=30, usage=USAGE):
    """Each call is a turn of its own, and the next starts some seconds later."""
    path = folder.transcript(*calls, name=name, day=day)
    rows = [json.loads(line) for line in path.read_text().splitlines()[1:]]
    for number, row in enumerate(rows):
        minute, second = divmod(number // 2 * seconds, 60)
        row["timestamp"] = f"2026-08-{day:02}T10:{minute:02}:{second:02}Z"
        row["message"] |= {"id": f"m{number}", "usage": usage}
    path.write_text(t.jsonl(rows))
    return path


def test_the_report_counts_failed_calls_until_the_fix_and_what_was_prevented(shop):
    wrong = ("kubectl get pods --every", "error: unknown flag: --every", 1)
    unrelated = ("kubectl get pods -A", "the server timed out", 1)
    paths = [
        session(shop, "a", 1, *t.PODS, unrelated),
        session(shop, "b", 2, t.PODS[0], ("ls", "a", 0), wrong, t.PODS[1]),
    ]
    shop.kb.ingest(paths, approve=True)
    shop.denial(BAD)
    for name in "ab":
        shop.hook("PreToolUse", BAD, session=name, env={"MEMKB_GUARD": "fix"})
    [pattern] = shop.json("report")["patterns"]
    assert pattern["cost"] == {
        "sessions": 2,
        "calls": 3,
        "tokens": 360,
        "seconds": 90,
        "foreseen": 1,
    }
    lines = "- Cost: 3 failed calls, 360 tokens, 90 s\n- Since its lesson: 1 stopped, 2 repaired"
    assert lines in shop.memkb("report")


def test_nothing_is_claimed_that_the_transcripts_do_not_show(shop):
    paths = [session(shop, f"s{day}", day, *t.PODS, seconds=3000, usage=None) for day in (1, 2)]
    shop.kb.ingest(paths)
    assert "- Cost: 2 failed calls\n" in shop.memkb("report")
    shop.memkb("history", "--erase")
    assert "Cost" not in shop.memkb("report")


def test_a_lesson_of_no_project_has_its_cost_in_all_and_a_missing_path_is_reported(shop):
    for day, project in ((1, "one"), (2, "two")):
        shop.memkb("ingest", session(shop, project, day, t.PODS[0]), "--project", project)
    forms = {
        "pods": {"program": "kubectl", "has": ["--all"]},
        "path": {"paths": ["a.md"], "missing": True},
    }
    for name, form in forms.items():
        shop.write(
            f"kb/lessons/{name}.md",
            markdown.compose({"title": name, "trigger": form, "seen": 2}, ""),
        )
    costs = {each["id"]: each["cost"] for each in shop.json("report")["patterns"]}
    assert (costs["pods"]["calls"], costs["path"]) == (2, None)


def test_start_shows_the_cost_and_later_what_was_prevented_and_offers_repair(tmp_path, home):
    app = repository(tmp_path / "app")
    (folder := home / ".claude/projects/app").mkdir(parents=True)
    for day in (1, 2):
        session(app, f"s{day}", day, *t.PODS).rename(folder / f"{day}.jsonl")
    said = app.memkb("start", "--yes")
    assert "cost 2 failed calls, 240 tokens, 60 s" in said
    assert 'write guard = "fix"' in said
    assert app.denial(BAD)
    [lesson] = app.json("start")["at_work"]
    assert (lesson["cost"]["calls"], lesson["stopped"], lesson["repaired"]) == (2, 1, 0)
    config = home / ".config/memkb/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text("# Mine\n[history]\nmegabytes = 5\n")
    pexpect.run(
        "memkb start", cwd=app.path, events={"skills to .*\\?": "n\n", "still apply": "y\n"}
    )
    assert "# Mine" in config.read_text()
    assert "megabytes = 5" in config.read_text()
    assert "updatedInput" in app.hook("PreToolUse", BAD)["hookSpecificOutput"]


def test_the_briefing_and_the_export_put_cost_first_and_favour_what_no_trigger_stops(shop):
    paths = [session(shop, f"p{day}", day, *t.PODS, seconds=1) for day in range(1, 5)]
    paths += [session(shop, f"d{day}", day, *t.DIFF, seconds=300) for day in (5, 6)]
    shop.kb.ingest(paths, approve=True)
    shop.write(
        "kb/lessons/a.md", markdown.compose({"title": "Seed after migrating", "seen": 2}, "")
    )
    briefing = shop.hook("SessionStart")["hookSpecificOutput"]["additionalContext"]
    for text in (briefing, shop.memkb("export", "--format", "agents-md")):
        assert text.index("gh pr diff") < text.index("Seed after") < text.index("kubectl get")
