"""Where the rules' lessons go, and which of their sightings make one lesson."""

import shutil

from support import transcripts as t
from support.folder import ROOT, repository

from memkb.env import paths

NO_PYTHON = [
    ("python x.py", "bash: line 1: python: command not found", 127),
    ("python3 -m unittest discover", "OK", 0),
]
GLOB = [("ls *.md", "zsh:1: no matches found: *.md", 1)]


def without_python(tmp_path):
    """An environment whose PATH has the hook and git, and no `python`."""
    (folder := tmp_path / "bin").mkdir()
    for name in ("memkb-hook", "git"):
        (folder / name).symlink_to(shutil.which(name))
    return {"PATH": str(folder)}


def test_a_fact_about_the_machine_is_proposed_once_and_helps_in_a_new_repository(shop, tmp_path):
    [lesson] = shop.live(NO_PYTHON, approve=True)["lessons"]
    assert lesson["base"] == paths.personal_base()
    other = repository(tmp_path / "other", "git@github.com:acme/other.git")
    other.memkb("init")
    said = other.denial('python -c "print(1)" | head', env=without_python(tmp_path))
    assert 'try: python3 -c "print(1)" | head\n' in said and "unittest" not in said
    again = [("timeout 5 python -V2", "timeout: failed to run command ‘python’: No such file", 127)]
    assert other.live(again, day=5)["lessons"] == []
    shown = other.kb.show(lesson["id"])
    assert (shown["scope"], len(shown["evidence"])) == ("global", 2)


def test_with_one_base_named_a_fact_about_the_machine_stays_there(shop):
    report = shop.json("ingest", "--kb", "kb", "--approve", shop.transcript(*GLOB))
    assert [each["base"] for each in report["lessons"]] == [str(shop.path / "kb")]
    command = "grep -r TODO --include=*.py ."
    assert "--include='*.py' ." in shop.denial(command, env={"SHELL": "/bin/zsh"})
    assert not shop.denial(command, session="2", env={"SHELL": "/bin/bash"})


def test_a_weak_sighting_waits_in_the_history_for_a_later_run(shop):
    slip = [("git stauts", "git: 'stauts' is not a git command.", 1), ("git status", "clean", 0)]
    first = shop.live(slip)
    assert (first["lessons"], first["rejected"]) == ([], {"typo": 1})
    [lesson] = shop.live(slip[:1], day=2)["lessons"]
    shown = shop.kb.show(lesson["id"])
    assert (shown["worked"], shown["seen"], shown["created"]) == ("git status", 2, "2026-08-01")


def test_one_cause_is_one_lesson_and_two_causes_are_two(shop):
    spelled = [
        ("cd k8s; sudo kubectl -n web get svc --all | head", t.PODS[0][1], 0),
        ("cd k8s; sudo kubectl -n web get svc -A | head", "web", 0),
    ]
    other = [(c.replace("pyyaml", "toml"), o.replace("yaml", "toml"), s) for c, o, s in t.YAML]
    shop.live(t.PODS, spelled, t.YAML, other)
    assert [each["seen"] for each in shop.json("list")["lessons"]] == [2, 1, 1]


def test_lessons_and_rejections_of_format_1_are_not_proposed_again(shop, tmp_path):
    def write(path, failed, error, more):
        body = f"## Failed\n\n```sh\n{failed}\n```\n\n## Error\n\n```text\n{error}\n```\n"
        shop.write(f"kb/{path}.md", f"---\ntitle: Old\nscope: repo\n{more}\n---\n\n{body}")

    guard = "tip: Use `python3 -m unittest`.\ntrigger: {program: python, missing: true}"
    write("lessons/python-0a1b2c3d", *NO_PYTHON[0][:2], guard)
    write("rejected/glob-0a1b2c3e", *GLOB[0][:2], "status: rejected\nreason: No")
    shutil.copytree(ROOT / "tests/format-1/lessons", shop.path / "kb/lessons", dirs_exist_ok=True)
    other_glob = [("rm *.log", "zsh:1: no matches found: *.log", 1)]
    report = shop.live(NO_PYTHON, t.PODS, GLOB, other_glob)
    assert (report["lessons"], report["revised"], shop.ids("proposed")) == ([], [], [])
    assert report["rejected"] == {"rejected_before": 2}
    said = shop.denial("python -V2", env=without_python(tmp_path))
    assert "try: python3 -V2" in said and "python-0a1b2c3d" in said
