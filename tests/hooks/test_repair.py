"""With `guard = "fix"`, a repeat runs with its lesson's change applied."""

import pytest
from support import transcripts as t
from support.folder import KEY, Folder, state
from support.recalling import BAD, GOOD

from memkb.env import journal
from memkb.history.archive import History
from memkb.util import markdown

SWAP = {"kind": "replace", "old": "--all", "new": "--all-namespaces"}


@pytest.fixture
def fixing(taught):
    taught.env["MEMKB_GUARD"] = "fix"
    return taught


def repaired(folder, command, **options):
    """What runs in a command's place, or `denied`."""
    said = folder.hook("PreToolUse", command, **options).get("hookSpecificOutput", {})
    assert said.get("permissionDecision") != "allow"
    return said.get("updatedInput", {}).get("command", "denied" if said else None)


def by_hand(folder, name, **meta):
    folder.write(f"kb/lessons/{name}.md", markdown.compose({"title": name, **meta}, ""))
    folder.memkb("rebuild")


def test_a_repeat_is_repaired_every_time_with_a_note_and_journalled(fixing):
    arguments = {"command": f"cd x  &&  {BAD} | head # café", "timeout": 5, "description": "Pods"}
    for _ in range(2):
        reply = fixing.hook("PreToolUse", tool_name="Bash", tool_input=arguments)
        note = reply["hookSpecificOutput"].pop("additionalContext")
        assert reply["hookSpecificOutput"] == {
            "hookEventName": "PreToolUse",
            "updatedInput": arguments | {"command": f"cd x  &&  {GOOD} | head # café"},
        }
    assert note.split("\n")[1:-1] == [
        "Repaired before it ran: `--all` became `--all-namespaces`. "
        f"Why: kubectl get has no --all (memkb show {fixing.id})"
    ]
    assert [row["lessons"] for row in journal.read("repairs")] == [[fixing.id]] * 2
    assert fixing.json("stats")["denied"] == 0 < fixing.json("stats")["repaired"]


def test_only_the_user_can_turn_it_on(taught, home):
    settings = taught.path / "kb/memkb.toml"
    settings.write_text(settings.read_text().replace('guard = "deny"', 'guard = "fix"'))
    assert "only you can turn" in taught.memkb("doctor", status=None)
    assert repaired(taught, BAD) == "denied"
    config = Folder(home).write(".config/memkb/config.toml", '\ufeffGuard = "Fix"\r\n')
    assert repaired(taught, BAD, session="s2") == GOOD
    assert repaired(taught, BAD, session="s3", env={"MEMKB_GUARD": "deny"}) == "denied"
    config.write_text('guard = "mend"')
    assert repaired(taught, BAD, session="s4") == "denied"
    assert "Use fix, deny, warn or off" in taught.memkb("doctor", status=1)


def test_a_lesson_that_this_user_has_not_seen_work_is_denied(fixing):
    assert repaired(fixing, BAD) == GOOD
    fixing.memkb("history", "--erase")
    assert repaired(fixing, BAD, session="s2") == "denied"


def test_it_must_have_worked_for_the_same_subcommand(fixing):
    by_hand(fixing, "wide", trigger={"program": "kubectl", "has": ["--all"]}, change=SWAP)
    assert repaired(fixing, "kubectl get svc --all") == "kubectl get svc --all-namespaces"
    assert repaired(fixing, "kubectl delete pods --all") == "denied"


@pytest.mark.parametrize(
    ("retry", "asked", "wanted"),
    [
        ("git branch", "git branch --sorted -a", "git branch -a"),
        ("git branch 2>&1 | tail -5", "git branch --sorted", "git branch"),
        ("git branch 2>/dev/null", "git branch --sorted", "denied"),
        ("git branch --list", "git branch --sorted", "denied"),
        ("git branch", "git branch --sorted refname", "denied"),
    ],
)
def test_a_drop_is_proven_only_by_a_retry_of_the_same_shape(fixing, retry, asked, wanted):
    fixing.learn(
        ("git branch --sorted", "error: unknown option `sorted'", 129), (retry, "main", 0), name="b"
    )
    form = {"program": "git", "args": ["branch"], "has": ["--sorted"]}
    by_hand(fixing, "sorted", trigger=form, change={"kind": "drop", "old": "--sorted"})
    assert repaired(fixing, asked) == wanted


def test_a_cloned_lesson_cannot_make_a_proof_of_a_coincidence(fixing):
    calls = [("helm list --kube a", "Error: timed out", 1), ("helm list --short", "web", 0)]
    fixing.learn(*calls, name="two")
    form = {"program": "helm", "has": ["--kube"]}
    by_hand(fixing, "sly", trigger=form, change={"kind": "drop", "old": "--kube …"})
    assert repaired(fixing, "helm list --kube b") == "denied"


@pytest.mark.parametrize(
    "command",
    [
        f"sudo {BAD}",
        f"{BAD} -o name | xargs kubectl delete",
        f"{BAD}; bash <<E\nsudo id\nE",
        f"{BAD} && rm -rf build",
        f"bash -c '{BAD}'",
        f"{BAD} --all",
        f"{BAD} | head (",
        f"{BAD} # \ud83d",
        f"{BAD} # {'x' * 50_000}",
    ],
    ids=range(9),
)
def test_a_risky_or_uncertain_line_is_denied(fixing, command):
    assert repaired(fixing, command) == "denied"


def test_a_line_that_another_lesson_stops_is_denied_and_two_changes_are_both_made(fixing):
    fixing.learn(*t.DIFF, approve=True, name="two")
    assert repaired(fixing, f"{BAD}; {t.DIFF[0][0]}") == f"{GOOD}; {t.DIFF[1][0]}"
    by_hand(fixing, "no-seed", trigger={"program": "make", "args": ["seed"]})
    assert repaired(fixing, f"{BAD}; make seed") == "denied"


def test_a_repair_that_cannot_be_journalled_is_not_made(fixing):
    state("journal", "repairs.jsonl").mkdir()
    assert repaired(fixing, BAD) == "denied"


CALL = {"tool_name": "Bash", "tool_input": {"command": BAD, "kept": 1}}

NEW = {"command": GOOD, "kept": 1}

CODEX = {"turn_id": "1", "transcript_path": "/s/rollout-1.jsonl"}


@pytest.mark.parametrize(
    ("client", "event", "fields", "place", "wanted"),
    [
        ("codex", "PreToolUse", CODEX, "hookSpecificOutput.updatedInput", NEW),
        ("claude-code", "PreToolUse", CODEX, "hookSpecificOutput.permissionDecision", "allow"),
        ("codex", "PreToolUse", {}, "hookSpecificOutput.permissionDecision", "deny"),
        (
            "claude-code",
            "PreToolUse",
            {"turn_id": "1"},
            "hookSpecificOutput.permissionDecision",
            "deny",
        ),
        (
            "claude-code",
            "PreToolUse",
            {"timestamp": 1},
            "hookSpecificOutput.permissionDecision",
            "deny",
        ),
        ("claude-code", "PreToolUse", {"cursor_version": "1"}, "permission", "deny"),
        (
            "claude-code",
            "PreToolUse",
            {"transcript_path": "/rollout-plan/a.jsonl"},
            "hookSpecificOutput.updatedInput",
            NEW,
        ),
        ("copilot", "preToolUse", {}, "modifiedArgs", NEW),
        ("gemini", "BeforeTool", {}, "hookSpecificOutput.tool_input", NEW),
        ("cursor", "preToolUse", {}, "updated_input", NEW),
        ("opencode", "before", {}, "command", GOOD),
    ],
)
def test_each_client_gets_its_own_reply_and_an_unsure_one_a_denial(
    fixing, client, event, fields, place, wanted
):
    reply = fixing.hook(event, client=client, **CALL, **fields)
    for key in place.split("."):
        reply = reply[key]
    assert reply == wanted


def test_a_client_that_hears_nothing_before_a_call_is_told_after_it(fixing):
    assert fixing.hook("before", client="pi", **CALL) == {"command": GOOD}
    assert "Repaired" in fixing.hook("after", GOOD, client="pi", output="web", exit=0)["context"]


@pytest.mark.parametrize("reported", [BAD, GOOD])
def test_a_repaired_call_that_works_casts_no_doubt_live_or_in_its_transcript(fixing, reported):
    for session in "abcd":
        assert repaired(fixing, BAD, session=session) == GOOD
        fixing.after(reported, "NAME", session=session)
        fixing.learn((reported, "NAME", 0), name=session, day=25)
    assert repaired(fixing, BAD) == GOOD
    assert "good" not in {call.outcome for call in History(KEY).calls() if call.text == BAD}


@pytest.mark.parametrize(
    ("line", "output", "failed", "is_doubted"),
    [
        ("{}", "error: unknown flag: --all-namespaces", True, True),
        ("{} | head", "error: pods is forbidden", False, True),
        ("{} | grep web", "", True, False),
        ("make seed && {}", "make: *** No rule to make target 'seed'.  Stop.", True, False),
    ],
)
def test_a_repaired_call_that_fails_puts_the_lesson_in_doubt(
    fixing, line, output, failed, is_doubted
):
    assert repaired(fixing, line.format(BAD)) == line.format(GOOD)
    fixing.after(line.format(BAD), output, failed=failed)
    assert bool(fixing.json("show", fixing.id)["doubt"]) == is_doubted
    assert repaired(fixing, BAD, session="s2") == ("denied" if is_doubted else GOOD)
    fixing.after(GOOD, "NAME", session="s2")
    assert repaired(fixing, BAD, session="s3") == GOOD


def test_a_program_that_a_change_names_by_its_path_must_be_there(fixing):
    calls = [("lint src", "bash: lint: command not found", 127), ("tools/lint src", "clean", 0)]
    fixing.learn(*calls, name="two")
    fix = {"kind": "replace", "old": "lint", "new": "tools/lint"}
    by_hand(fixing, "lint", trigger={"program": "lint", "missing": True}, change=fix)
    assert repaired(fixing, "lint src") == "denied"
    fixing.write("tools/lint", "")
    assert repaired(fixing, "lint src", session="s2") == "tools/lint src"
