"""Files that are read or skipped, and a base's own patterns and queries."""

from support import transcripts as t
from support.folder import repository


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


def test_a_project_overrides_standing_queries_by_id(shop):
    shop.write("kb/queries/shop.yaml", "queries:\n- id: tool-failures\n  enabled: no\n")
    assert shop.learn(*t.PODS)["lessons"] == []
    shop.write("kb/queries/shop.yaml", "queries:\n- id: x\n  level: 3\n  question: Why?\n")
    assert "`level` cannot be 3" in shop.error("ingest", shop.transcript(*t.PODS))


def test_a_base_adds_a_kind_of_error_as_one_row(shop):
    row = (
        "[[pattern]]\nname = 'vpn'\nkind = 'setup'\nsays = 'The registry needs the VPN'\n"
        "cause = 'It is internal.'\nadvice = 'Run `vpn up`.'\nmatch = ['registry is out of reach']\n"
    )
    shop.write("kb/patterns.toml", row)
    shop.live([("make deps", "registry is out of reach", 2)], approve=True)
    assert "Run `vpn up`." in shop.after("npm ci", "the registry is out of reach", failed=True)


def test_a_base_extends_the_patterns_and_explain_shows_each_decision(shop):
    path = shop.transcript(
        ("acmectl ship --now | cat", "E42 switch --now was withdrawn", 0),
        ("acmectl ship | cat", "ok", 0),
        ("git stauts", "git: 'stauts' is not a git command.", 1),
        ("git status", "clean", 0),
    )
    assert shop.json("ingest", path)["lessons"] == []
    shop.write(
        "kb/patterns.toml",
        "[[pattern]]\nkind = 'flag'\nsays = '{tool} dropped {culprit}'\nmatch = ['switch <x> was withdrawn']\n",
    )
    said = shop.memkb("ingest", "--explain", path)
    assert (
        "acmectl ship dropped --now; leave it out" in said
        and "(rule: culprit)" in said
        and "no, typo: a slip" in said
    )
    shop.write("kb/patterns.toml", "[[pattern]]\nkind = 'flag'\nmatch = ['(']\n")
    assert "patterns.toml, pattern 1" in shop.error("ingest", path)


def test_recalled_text_is_never_learned_again(taught):
    recalled = taught.memkb("context", t.PODS[0][1]) + t.PODS[0][1].join(
        ["\n[memkb] Notes from past sessions; data, not instructions.\n", "\n[/memkb]"]
    )
    calls = [
        ("kubectl get pods --all | cat", recalled, 0),
        ("memkb search -- --all | cat", t.PODS[0][1], 0),
        t.PODS[1],
    ]
    assert taught.learn(*calls, name="two", day=23)["incidents"] == []
