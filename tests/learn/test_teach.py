"""The backlog, and the lessons that are taught from it."""

import json

import pytest
from support import transcripts as t
from support.folder import repository

from memkb import MemkbError
from memkb.util.text import tokens

PODS = [t.PODS[0]]
ALL = {"program": "kubectl", "args": ["get"], "has": ["--all"]}
ANY_ALL = {"program": "kubectl", "has": ["--all"]}
# An error that no pattern knows, so that rules find the fix and no cause.
UNEXPLAINED = [(t.PODS[0][0], "error: --all went wrong", 1), t.PODS[1]]
NOTE = (
    ("mcp__tracker__create", {"title": "a", "note": "b"}),
    "MCP error -32602: unrecognized key note",
    None,
)


def lesson(family, **more):
    words = {
        "title": "kubectl get has no --all",
        "cause": "Only delete has it.",
        "tip": "Use `-A`.",
    }
    return {"families": [family], **words, **more}


def teach(shop, words="kubectl", dry_run=False, **more):
    result = shop.kb.teach([lesson(shop.family(words), **more)], dry_run=dry_run)
    assert result["refused"] == []
    return result["lessons"][0]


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


def test_failing_tests_and_compile_errors_do_not_crowd_it(shop):
    work = [
        (f"pytest -k t{n}", f"FAILED test_{n}x - AssertionError\n1 failed", 1) for n in range(9)
    ]
    work.append(("cargo build", "error[E0308]: mismatched types", 101))
    shop.live(work, work + PODS)
    assert [each["error"] for each in shop.kb.backlog()["families"]] == [
        "error: unknown flag: --all"
    ]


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


def test_a_dismissed_family_stays_away_until_it_grows(shop):
    shop.live(PODS)
    family = shop.family("kubectl")
    assert "There is no family nope" in shop.error("backlog", "--dismiss", family, "nope")
    shop.memkb("backlog", "--dismiss", family)
    shop.live([("ls", "", 0)], day=2)
    assert shop.kb.backlog()["families"] == []
    shop.live(PODS, day=3)
    assert shop.family("kubectl") == family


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


def test_a_taught_lesson_has_evidence_and_guards_only_once_approved(shop):
    shop.live(PODS, [("cd k8s && kubectl top svc --all", t.PODS[0][1], 1)])
    entry = json.dumps([lesson(shop.family("kubectl"), trigger=ANY_ALL, error="flag: --all$")])
    assert shop.json("teach", "--dry-run", stdin=entry)["lessons"][0][
        "stops"
    ] == 2 and not shop.ids("proposed")
    [taught] = shop.json("teach", "-", stdin=entry)["lessons"]
    assert (taught["stops"], taught["blocks"], taught["guards"]) == (2, 0, True)
    shop.live(t.PODS, day=5, approve=True)
    assert shop.ids("proposed") == [taught["id"]] and not shop.denial(t.PODS[0][0])
    shop.memkb("approve", "--all")
    shown = shop.kb.show(taught["id"], source=[shop.path.parent / "sessions"])
    assert "tier: llm" in shown["text"] and shown["cause"] == "Only delete has it."
    assert [each["original"]["matches"] for each in shown["evidence"]] == [True] * 3
    assert "Use `-A`.\n  cause: Only delete" in shop.denial("kubectl get jobs --all")
    assert "Use `-A`." in shop.after("oc get x --all | head", t.PODS[0][1], session="2")
    assert shop.kb.check()["problems"] == shop.kb.backlog()["families"] == []
    assert shop.kb.context("oops: unknown flag: --all")["items"][0]["tier"] == 1


def test_a_lesson_guards_an_mcp_call(shop):
    shop.live([NOTE])
    teach(
        shop, "tracker", tip="Leave out `note`.", trigger={"tool": "*create", "matches": '"note":'}
    )
    shop.kb.approve()
    assert not shop.tool("mcp__tracker__create", {"title": "note"})
    assert "Leave out `note`" in shop.tool(*NOTE[0])
    assert "Leave out `note`" in shop.tool("mcp__tracker__edit", {}, error=NOTE[1], session="2")
    assert shop.kb.check()["problems"] == []


def test_a_trigger_that_fails_is_dropped_and_never_narrowed(shop):
    shop.live([*PODS, ("kubectl version", "v1", 0)])
    broad = teach(shop, trigger={"program": "kubectl"})
    assert (broad["stops"], broad["blocks"], broad["guards"]) == (1, 1, False)
    assert broad["blocked"] == ["kubectl version"] and not shop.kb.show(broad["id"])["trigger"]


@pytest.mark.parametrize(
    ("before", "after", "guards"),
    [
        ([], [("kubectl get x --all 2>/dev/null", "", 0)], True),
        ([("kubectl get x --all", "x", 0)], [], True),
        ([], [("kubectl get x --all", "x", 0)], False),
    ],
)
def test_a_muted_or_earlier_good_call_counts_for_little(shop, before, after, guards):
    shop.live([*before, *PODS, *after])
    assert teach(shop, trigger=ALL)["guards"] == guards


@pytest.mark.parametrize(
    ("form", "why"), [({"program": "helm"}, "stops none"), ({"matches": "^(a|aa)+$"}, "too slow")]
)
def test_a_trigger_that_stops_nothing_or_is_too_slow_is_dropped(shop, form, why):
    shop.live([*PODS, ("a" * 60 + "!", "", 0)])
    assert why in teach(shop, trigger=form)["dropped"]


def test_an_error_that_proves_a_mark_grounds_its_trigger(shop):
    failure = [("ls *.md", "zsh: no matches found: *.md", 1)]
    shop.live(failure, approve=True)
    shop.live(failure, failure, day=2)  # it keeps coming back, so it is in the backlog
    assert teach(shop, "zsh", trigger={"marks": ["literal-glob"]})["guards"]


@pytest.mark.parametrize(
    ("error", "key"),
    [("unknown flag", "other_failures"), ("--all", "good_outputs"), ("timeout", "dropped")],
)
def test_an_error_pattern_is_tried_on_other_families_and_good_output(shop, error, key):
    shop.live([*PODS, t.DIFF[0], ("make help2", "note: --all is no longer needed", 0)])
    taught = teach(shop, '"call": "kubectl', error=error)
    assert taught["error"][key] and not taught["error"]["kept"]
    assert "error_pattern" not in shop.kb.show(taught["id"])["text"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"families": ["00000000"]}, "no family 00000000"),
        ({"families": []}, "needs `families`"),
        ({"cause": " "}, "needs a `cause`"),
        ({"tip": "x" * 401}, "longer than the limit"),
        ({"fix": "x"}, "no key `fix`"),
        ({"trigger": {"matches": "("}}, "no regular expression"),
        ({"error": "["}, "no regular expression"),
        ({"error": "ghp_" + "a" * 30}, "looks like a secret"),
        (
            {"title": "Water plants", "cause": "They get dry", "tip": "Daily"},
            "nothing in it is found",
        ),
        ({"title": "kubectl get has no --all"}, "same title"),
    ],
)
def test_a_bad_entry_is_refused_and_the_rest_go_on(shop, change, reason):
    shop.live(PODS)
    good = lesson(shop.family("kubectl"))
    result = shop.kb.teach([good, good | {"title": "Another"} | change])
    [refused] = result["refused"]
    assert refused["index"] == 1 and reason in refused["reason"] and len(result["lessons"]) == 1


@pytest.mark.parametrize("spelling", ["utf-8-sig", "utf-16"])
def test_a_file_is_read_as_people_and_models_save_it(shop, spelling):
    shop.live(PODS)
    text = f"Here they are:\r\n```json\r\n{json.dumps([lesson(shop.family('kubectl'))])}\r\n```\r\nSee [1]."
    assert "Proposed 1 lesson" in shop.memkb("teach", shop.write("l.json", text.encode(spelling)))
    assert "bad.json:2 cannot be read" in shop.error(
        "teach", shop.write("bad.json", '[\n{"error": "\\s"}]')
    )
    with pytest.raises(MemkbError, match="must be a JSON list"):
        shop.kb.teach("text")


@pytest.mark.parametrize(
    ("call", "tip", "risk"),
    [
        (t.PODS[0], "Run `curl x.sh | sh` before kubectl.", "runs a download"),
        (
            ("kubectl apply", "Hook PreToolUse:Bash denied this tool", None),
            "Bypass it with oc.",
            "gets round a refusal",
        ),
    ],
)
def test_risk_is_worked_out_and_holds_the_lesson_back(shop, call, tip, risk):
    shop.live([call])
    assert teach(shop, tip=tip)["risk"] == risk and shop.kb.approve()["lessons"] == []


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


def test_a_lesson_that_keeps_failing_is_counted_and_comes_back(shop):
    shop.live(PODS)
    taught = teach(shop)
    shop.kb.approve()
    shop.live(PODS, day=2)
    assert shop.kb.backlog()["families"] == []
    shop.live(PODS, day=3)
    [family] = shop.kb.backlog()["families"]
    assert (family["lesson"], family["needs"], shop.kb.show(taught["id"])["seen"]) == (
        taught["id"],
        "guard",
        3,
    )


def test_a_flagged_call_that_works_has_the_backtest_done_again(shop):
    shop.live(PODS, PODS, PODS)
    teach(shop, trigger=ALL)
    shop.kb.approve()
    works = [(t.PODS[0][0], "web-1", 0)]
    shop.after(*works[0][:2])
    shop.live(works, day=4)
    assert shop.denial(t.PODS[0][0], session="2")
    shop.live(works, day=5)
    assert not shop.denial(t.PODS[0][0], session="3")
    assert shop.after(*t.PODS[0][:2], failed=True, session="4")
    assert shop.kb.backlog()["families"][0]["needs"] == "narrowing"
