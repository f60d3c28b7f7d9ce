"""The main job, from a transcript to a lesson that the next task gets."""

import hashlib

from support import transcripts as t
from support.folder import KEY, Folder, repository

from memkb.util import markdown


def test_a_failure_and_its_fix_give_one_lesson_with_both_commands(shop):
    report = shop.learn(*t.PODS)
    [lesson] = report["lessons"]
    assert (lesson["title"], lesson["status"]) == (
        "kubectl get has no --all; use --all-namespaces",
        "proposed",
    )
    assert report["queries"] == [
        {"id": "tool-failures", "tier": "rules", "chunks": 1, "updates": 1, "update_rate": 1.0}
    ]
    assert shop.memkb("context", t.PODS[0][1]) == ""
    shop.memkb("approve", lesson["id"])
    text = (shop.path / f"kb/lessons/{lesson['id']}.md").read_text()
    assert f"```sh\n{t.PODS[0][0]}\n```" in text and f"```sh\n{t.PODS[1][0]}\n```" in text
    assert "trigger: {program: kubectl, args: [get], has: [--all]}\n" in text
    assert f"key: {KEY}\n" in text and "created: 2026-08-22\n" in text
    assert shop.git("status", "--porcelain") == ""
    assert f"Lesson: {lesson['id']}" in shop.git("log", "-1", "--format=%B")
    assert shop.json("check")["problems"] == []


def test_a_task_in_other_words_gets_the_lesson_above_the_cheat_sheet(taught):
    taught.write(
        "sheets/kubectl.md",
        "# kubectl\n\n## Listing pods\n\n`kubectl get pods` lists the "
        "pods of one namespace.\n\n## Logs\n\n`kubectl logs NAME`\n",
    )
    taught.write("sheets/tar.md", "# tar\n\nUnpack an archive with `tar xf`.\n")
    taught.memkb("reference", "add", "sheets")
    items = taught.json("context", "list the pods in every namespace")["items"]
    assert [(item["kind"], item["tier"]) for item in items] == [("lesson", 2), ("reference", 3)]
    assert items[0]["text"].startswith("Known pitfall: kubectl get has no --all — Use ")
    assert t.PODS[0][0] in items[0]["text"] and t.PODS[1][0] in items[0]["text"]
    assert items[1]["title"] == "kubectl: Listing pods"


def test_evidence_has_the_error_and_its_lines_and_hash_match_the_source(taught, tmp_path):
    [path] = (taught.path / "kb/evidence").rglob("*.md")
    meta, body = markdown.parse(path.read_text())
    assert "error: unknown flag: --all" in body
    assert (meta["source"], meta["lines"]) == ("one.jsonl", ["2", "5"])
    source = tmp_path / "sessions/one.jsonl"
    assert (
        meta["sha256"]
        == hashlib.sha256("".join(source.read_text().splitlines(True)[1:5]).encode()).hexdigest()
    )
    assert "still matches" in taught.memkb("show", taught.id, "--source", "--in", source.parent)
    source.write_text(source.read_text().replace("web-1", "web-2"))
    assert "NO LONGER MATCHES" in taught.memkb("show", taught.id, "--source", "--in", source)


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


def test_a_grown_transcript_is_resumed_without_losing_an_open_failure(shop):
    filler = [(f"echo {n}", "ok", 0) for n in range(50)]
    assert len(shop.learn(*t.DIFF, *filler, t.PODS[0])["lessons"]) == 1
    report = shop.learn(*t.DIFF, *filler, *t.PODS)
    assert [incident["lines"] for incident in report["incidents"]] == [[106, 109]]
    assert len(shop.ids("proposed")) == 2


def test_bad_lines_and_files_are_named_and_the_rest_is_read(shop):
    path = shop.transcript(*t.PODS)
    path.write_text('{"type": "user", "mess\n{"type": "novel"}\n' + path.read_text())
    other = shop.write("package.json", '{"name": "shop"}')
    report = shop.json("ingest", path, other, "gone.jsonl")
    assert len(report["lessons"]) == 1
    assert [(w["line"], w["reason"][:20]) for w in report["warnings"]] == [
        (1, "it is not valid JSON")
    ]
    assert [
        "no transcript" in report["skipped"][0]["reason"],
        "No such file" in report["skipped"][1]["reason"],
    ] == [True, True]
    assert "no transcript" in shop.error("ingest", other)


def test_a_dry_run_writes_nothing(tmp_path, home):
    plain = repository(tmp_path / "plain")
    assert len(plain.json("ingest", "--dry-run", plain.transcript(*t.PODS))["lessons"]) == 1
    assert list(home.iterdir()) == [] and not (plain.path / ".git/memkb").exists()


def test_another_projects_transcript_goes_to_the_personal_base(shop, tmp_path):
    other = repository(tmp_path / "other", "https://user:pw@GitHub.com/acme/other.git")
    path = other.transcript(*t.PODS)
    assert "belongs to github.com/acme/other" in shop.error("ingest", "--kb", "kb", path)
    shop.memkb("ingest", "--approve", path)
    assert list((shop.path / "kb/lessons").iterdir()) == []
    assert shop.memkb("context", t.PODS[0][1]) == ""
    assert "--all-namespaces" in other.memkb("context", t.PODS[0][1])
    assert other.git("status", "--porcelain") == ""


def test_with_no_path_this_projects_transcripts_are_found(shop, home):
    for folder, text in {
        ".claude/projects/x/a.jsonl": t.claude(t.PODS, cwd=str(shop.path)),
        ".claude/projects/x/a/subagents/agent-1.jsonl": t.claude(t.DIFF, cwd=str(shop.path)),
        ".codex/sessions/2026/08/22/rollout-1.jsonl": t.codex_argv(t.YAML),
    }.items():
        Folder(home).write(folder, text)
    assert shop.json("ingest", "--since", "2099-01-01")["lessons"] == []
    assert len(shop.json("ingest")["lessons"]) == 2
    assert [each["project"] for each in shop.json("ingest", "--all-projects")["lessons"]] == [
        "/work/shop"
    ]


def test_a_project_overrides_standing_queries_by_id(shop):
    shop.write("kb/queries/shop.yaml", "queries:\n- id: tool-failures\n  enabled: no\n")
    assert shop.learn(*t.PODS)["lessons"] == []
    shop.write("kb/queries/shop.yaml", "queries:\n- id: x\n  level: 3\n  question: Why?\n")
    assert "`level` cannot be 3" in shop.error("ingest", shop.transcript(*t.PODS))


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
