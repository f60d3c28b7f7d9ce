"""The pages of the backlog."""

import json

from support import transcripts as t
from support.folder import repository
from support.teaching import NOTE, PODS

from memkb.util.text import tokens


def test_the_costliest_family_comes_first_with_what_followed(shop):
    fixed = [
        t.SUDO[0],
        "I need the docker group.",
        ("ls", "", 0),
        ("pwd", "", 0),
        ("sg docker -c 'docker ps'", "ok", 0),
    ]
    shop.live([NOTE], fixed, [t.SUDO[0]])
    docker, note = shop.json("backlog")["families"]
    assert (docker["sessions"], docker["lesson"], note["sessions"]) == (2, None, 1)
    assert docker["sightings"][0] == {
        "tool": "shell",
        "call": "docker ps",
        "output": t.SUDO[0][1],
        "then": ["ok: ls", "ok: pwd", "ok: sg docker -c 'docker ps'"],
        "said": "I need the docker group.",
    }


def test_pages_keep_their_budget_and_hold_each_family_once(shop):
    shop.live([(f"tool{n} --x", f"bash: tool{n}: command not found", 127) for n in range(30)])
    ids, page = [], 1
    while page:
        result = shop.kb.backlog(budget=900, page=page)
        assert tokens(json.dumps(result, indent=2)) <= 900
        ids, page = ids + [each["id"] for each in result["families"]], result["next_page"]
    assert len(ids) == len(set(ids)) == 30 and result["page"] > 2
    assert "There is no page 99" in shop.memkb("backlog", "--page", 99)


def test_family_ids_depend_on_the_history_alone(shop, tmp_path):
    other = repository(tmp_path / "other", "git@github.com:acme/other.git")
    shop.live(PODS, [NOTE])
    other.live([NOTE], PODS, day=11)
    assert shop.kb.backlog()["families"] == other.kb.backlog()["families"] != []


def test_backlog_text_is_never_learned_again(shop):
    shop.live(PODS, [NOTE])
    before, text = shop.kb.backlog()["families"], shop.memkb("backlog")
    echoes = [
        ("memkb backlog --json | jq -r .. | head", t.PODS[0][1], 0),
        (("mcp__memkb__backlog", {}), text, 0),
        ("./show.sh; exit 1", text, 1),
    ]
    assert shop.live(echoes, day=9)["incidents"] == []
    after = shop.kb.backlog()["families"]
    assert after[:2] == before and "kubectl" not in json.dumps(after[2:])
