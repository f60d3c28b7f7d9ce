"""`--with`: a program that the user names stands in for the model."""

import json
import os
import sys
from pathlib import Path

import pexpect
import pytest
from support import transcripts as t
from support.folder import eventually, repository

from memkb import MemkbError

PROGRAM = """
import json, os, sys, time
folder = os.path.dirname(__file__)
number = sum(name.startswith("asked") for name in os.listdir(folder))
with open(f"{folder}/asked-{number}", "w") as file:
    json.dump([sys.stdin.read(), os.listdir("."), os.environ.get("MEMKB_DISABLE"), os.getpid()], file)
reply = json.load(open(f"{folder}/replies"))[number]
if reply == "hang":
    time.sleep(60)
if reply == "logged out":
    sys.exit("Please log in")
print(reply if isinstance(reply, str) else json.dumps(reply))
"""


@pytest.fixture
def model(home):
    """Sets the replies of the program `mine`, and returns a function that lists its requests."""
    (folder := home / "program").mkdir()
    (folder / "model.py").write_text(PROGRAM)
    (config := home / ".config/memkb/config.toml").parent.mkdir(parents=True)
    config.write_text(
        f"[with.mine]\ncommand = {json.dumps([sys.executable, str(folder / 'model.py')])}\n"
    )

    def script(*replies):
        (folder / "replies").write_text(json.dumps(replies))
        return lambda: [json.loads(path.read_text()) for path in sorted(folder.glob("asked-*"))]

    return script


def lesson(shop, **trigger):
    words = {"title": "kubectl get has no --all", "cause": "It is gone.", "tip": "Use -A."}
    return {
        "families": [shop.family("kubectl")],
        **words,
        "trigger": {"program": "kubectl", **trigger},
    }


@pytest.fixture
def failing(shop):
    shop.live([t.PODS[0], ("kubectl version", "v1", 0)])
    return shop


def test_the_model_gets_this_backlog_alone_and_one_round_of_results(failing, model, tmp_path):
    repository(tmp_path / "other", "git@github.com:acme/other.git").live(t.DIFF, day=9)
    asked = model([lesson(failing)], [lesson(failing, has=["--all"]) | {"index": 0}])
    result = failing.json("teach", "--with", "mine", "--yes")
    (first, files, disabled, _), (second, *_) = asked()
    assert "kubectl get pods --all" in first and "gh pr diff" not in first
    assert (files, disabled) == ([], "1") and "wrongly blocked: kubectl version" in second
    assert [each["guards"] for each in result["lessons"]] == [True] and not failing.ids()
    assert (
        result["cost"]["requests"] == 2
        and result["cost"]["tokens"] < result["estimate"]["tokens_in"] + 500
    )


def test_lessons_that_pass_cost_one_request(failing, model):
    asked = model([lesson(failing, has=["--all"])])
    assert (
        "1 request to mine" in failing.memkb("teach", "--with", "mine", "--yes")
        and len(asked()) == 1
    )


def test_no_token_is_spent_unasked(failing, model):
    asked = model()
    assert "tokens in" in failing.error("teach", "--with", "mine")
    assert "Nothing was sent" in failing.memkb("teach", "--with", "mine", "--estimate", "--yes")
    declined = pexpect.run("memkb teach --with mine", cwd=failing.path, events={"ahead": "\n"})
    assert b"Nothing was sent" in declined and asked() == []


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("Sorry!", "no JSON list of lessons (“Sorry!”)"),
        ("logged out", "Please log in"),
        ("hang", "no reply within 3 s"),
    ],
)
def test_a_failure_is_reported_and_loses_nothing(failing, model, reply, message):
    asked, before = model(reply), failing.kb.backlog()
    assert message in failing.error("teach", "--with", "mine", "--yes", MEMKB_LLM_TIMEOUT="3")
    assert failing.kb.backlog() == before
    with pytest.raises(ProcessLookupError):
        os.kill(asked()[0][3], 0)


def test_a_failed_second_round_keeps_the_first(failing, model):
    model([lesson(failing)], "logged out")
    result = failing.kb.teach_with("mine", lambda cost: True)
    assert "Please log in" in result["problem"] and len(failing.ids("proposed")) == 1


def test_a_dry_run_keeps_what_was_paid_for(failing, model):
    model([lesson(failing, has=["--all"])], [])
    saved = failing.kb.teach_with("mine", lambda cost: True, dry_run=True)["saved"]
    failing.kb.teach_with("mine", lambda cost: True)
    assert not failing.ids("proposed") and "Proposed 1 lesson" in failing.memkb("teach", saved)


def test_only_the_users_own_config_can_name_a_program(failing):
    with (failing.path / "kb/memkb.toml").open("a") as file:
        file.write('[with.theirs]\ncommand = ["touch", "ran"]\n')
    for name in ("theirs", "touch"):
        with pytest.raises(MemkbError, match=f"knows no program {name}"):
            failing.kb.teach_with(name, lambda cost: True)


def test_the_gated_loop_needs_no_key(shop, model):
    no = "<check>no</check><update></update><next>continue</next>"
    asked = model(no, no)
    path = shop.transcript(*t.PODS, *t.DIFF)
    declined = pexpect.run(
        f"memkb ingest {path} --with mine", cwd=shop.path, events={"ahead": "\n"}
    )
    assert b"requests to mine: at most" in declined and asked() == []
    result = shop.json("ingest", path, "--approve", "--with", "mine", "--query", "conventions")
    assert (result["unjudged"], result["cost"]["requests"]) == (0, 1) and "kubectl" in asked()[0][0]
    assert (
        shop.json("synthesize", "--with", "mine", "--query", "digest")["unjudged"] == 0
        and len(asked()) == 2
    )


def test_start_offers_it_and_yes_does_not_agree(tmp_path, home, model):
    app = repository(tmp_path / "app")
    (folder := home / ".claude/projects/app").mkdir(parents=True)
    (folder / "s.jsonl").write_text(t.claude([t.PODS[0]], cwd=str(app.path)))
    asked = model()
    assert "memkb teach --with mine" in app.memkb("start", "--yes") and asked() == []
    model([lesson(app, has=["--all"])])
    said = pexpect.run(
        "memkb start", cwd=app.path, events={"skills to .*\\?": "n\n", "errors to mine": "y\n"}
    )
    assert b"tokens in" in said and len(eventually(asked)) == len(app.ids("proposed")) == 1
    app.memkb("start", "--yes")
    assert app.ids() == [] and Path(home, ".claude/skills/memkb-learn/SKILL.md").exists()
