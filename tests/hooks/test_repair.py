"""With `guard = "fix"`, a repeat runs with its lesson's change applied."""

import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import transcripts as t
from support.folder import KEY, Folder, state

from memkb.env import journal
from memkb.history.archive import History
from memkb.lesson import rewrite
from memkb.lesson.action import Root
from memkb.util import markdown

BAD, ERROR, GOOD = t.PODS[0][0], t.PODS[0][1], t.PODS[1][0]
SWAP = {"kind": "replace", "old": "--all", "new": "--all-namespaces"}
PODS = {"program": "kubectl", "args": ["get"], "has": ["--all"]}


@pytest.fixture
def fixing(taught):
    taught.env["MEMKB_GUARD"] = "fix"
    return taught


def repaired(folder, command, **options):
    """What runs in a command's place, or `denied`."""
    said = folder.hook("PreToolUse", command, **options).get("hookSpecificOutput", {})
    assert said.get("permissionDecision") != "allow"
    return said.get("updatedInput", {}).get("command", "denied" if said else None)


def rewritten(line, fix=SWAP, form=PODS, shell="bash"):
    found = rewrite.rewrite(fix, form, line, Root("/r").command(line, "/r", shell))
    return found and found.line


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


@pytest.mark.parametrize(
    ("fix", "line", "wanted"),
    [
        (SWAP, f"echo '{BAD}'; {BAD}", f"echo '{BAD}'; {GOOD}"),
        (SWAP, f"{BAD}=true", f"{GOOD}=true"),
        (SWAP, f"cat <<E\n E\n{BAD}\nE\n{BAD}", f"cat <<E\n E\n{BAD}\nE\n{GOOD}"),
        (SWAP, f"cat <<E\n E\n{BAD}", None),
        (SWAP | {"new": "$(id)"}, BAD, None),
        (SWAP | {"new": "-A; id"}, BAD, None),
        (SWAP | {"new": "*"}, BAD, None),
        ({"kind": "first", "new": "id"}, BAD, None),
        ({"kind": "drop", "old": "--all"}, f"{BAD} -o x", "kubectl get pods -o x"),
        ({"kind": "drop", "old": "--all"}, "kubectl get \\\n--all -w", "kubectl get \\\n -w"),
        ({"kind": "drop", "old": "--all"}, "kubectl get --grep --all -w", None),
        ({"kind": "replace", "old": "up", "new": "upAt"}, f"{BAD} -o a,up --jq .up", None),
        ({"kind": "replace", "old": "up", "new": "upAt"}, f"{BAD} -o a,up", f"{BAD} -o a,upAt"),
        ({"kind": "drop", "old": "--all …"}, f"{BAD} 'a b' -w", "kubectl get pods -w"),
        ({"kind": "drop", "old": "--all …"}, f"{BAD} -w", None),
        ({"kind": "drop", "old": "--all …"}, f"{BAD} $(id)", None),
        ({"kind": "drop", "old": "--dry-run"}, f"{BAD} --dry-run", None),
        ({"kind": "drop", "old": "--namespace …"}, f"{BAD} --namespace a", None),
        ({"kind": "drop", "old": "-w"}, f"{BAD} -Aw", None),
        ({"kind": "drop", "old": "-i"}, f"env -i {BAD} -i", f"env -i {BAD}"),
        ({"kind": "add", "old": "get", "new": "-w"}, BAD, "kubectl get -w pods --all"),
        ({"kind": "add", "old": "top", "new": "-w"}, BAD, None),
        ({"kind": "add", "new": "-w"}, f"{BAD} 2>&1", f"{BAD} -w 2>&1"),
        ({"kind": "add", "new": "-w"}, f"{BAD} -- x", None),
        ({"kind": "quote"}, f"{BAD} --label=a* b*", f"{BAD} --label='a*' b*"),
        ({"kind": "quote"}, f"{BAD} --label=*.{{a,b}}", None),
        (
            {"kind": "replace", "old": "kubectl", "new": "k3s kubectl"},
            f"A=1 {BAD}",
            f"A=1 k3s {BAD}",
        ),
    ],
)
def test_a_change_is_made_exactly_or_not_at_all(fix, line, wanted):
    assert rewritten(line, fix) == wanted


def test_a_powershell_line_is_rewritten_in_place():
    line = f"$env:A = 'é'; {BAD} | Select-Object -First 3"
    assert rewritten(line, shell="powershell") == line.replace(BAD, GOOD)


# Lines are made twice from the same parts: with a command at fault, and with it as it should be.
SHOW = {"program": "show", "args": ["get"]}
CHANGES = [
    (SWAP, {"has": ["--all"]}, "--all", "--all-namespaces"),
    ({"kind": "drop", "old": "--all"}, {"has": ["--all"]}, "-x --all", "-x"),
    ({"kind": "drop", "old": "--in …"}, {"has": ["--in"]}, "-x --in 'a b'", "-x"),
    ({"kind": "add", "old": "-x", "new": "-y"}, {"has": ["-x"]}, "-x", "-x -y"),
    ({"kind": "quote"}, {"marks": ["literal-glob"]}, "--in=*.py", "--in='*.py'"),
]
WORDS = ["pods", "'é  ü'", '"a $A"', "'show get BAD'", '"show get BAD;"', "a\\ b", "$'x\\n'", "''"]
PLACES = [
    "CALL",
    "A=1 CALL 2>&1",
    "timeout 5 CALL </dev/null",
    "CALL | cat",
    "true && CALL || true",
    "(cd . ; CALL)",
    "{ CALL; }",
    'echo "$(CALL)"',
    "echo $(echo é; CALL | cat)",
    "cat <(CALL)",
    "for i in 1 2; do CALL; done",
    "if CALL; then :; fi",
    "CALL <<'E'\nshow get BAD\nE",
    "CALL; cat <<E\n\tE\nshow get BAD\nE",
    "cat <<-E | cat\n\tshow get BAD 'é\n\tE\nCALL",
    "echo 'show get BAD' \"\nshow get BAD\n\" # show get BAD\nCALL",
]
_words = st.lists(st.sampled_from(WORDS), max_size=3)
_parts = st.tuples(
    st.sampled_from(PLACES), _words, _words, st.sampled_from([" ", "  ", " \\\n ", " \\\n"])
)
LINES = st.tuples(st.sampled_from(CHANGES), st.lists(_parts, min_size=1, max_size=3))


def both_lines(change, parts):
    *_, bad, good = change
    return [
        "\n".join(
            place.replace("CALL", gap.join(["show", "get", *before, words, *after]))
            for place, before, after, gap in parts
        ).replace("BAD", bad.replace("'", ""))
        for words in (bad, good)
    ]


@given(LINES)
def test_a_repair_changes_only_the_words_that_its_change_names(case):
    (fix, form, *_), _ = case
    bad, good = both_lines(*case)
    assert rewritten(bad, fix, SHOW | form) == good


@pytest.mark.parametrize("shell", ["bash", pytest.param("zsh", marks=pytest.mark.tools)])
def test_in_a_real_shell_the_program_gets_the_change_and_nothing_else(shell, tmp_path):
    show = Folder(tmp_path).write("bin/show", '#!/bin/sh\nprintf "<%s>" "$@"; echo\n')
    show.chmod(0o755)
    env = {"PATH": f"{show.parent}:{os.environ.get('TEST_TOOLS', '')}:/usr/bin:/bin"}
    ran = {
        "--all-namespaces": "--all-namespaces",
        "-x": "-x",
        "-x -y": "-x><-y",
        "--in='*.py'": "--in=*.py",
    }

    def run(line, program=shell):
        return subprocess.run(
            [program, "-c", line], env=env, capture_output=True, text=True, check=True
        ).stdout

    @given(LINES)
    def check(case):
        (fix, form, bad, good), parts = case
        line = both_lines(*case)[0]
        marked = both_lines((bad, "HERE"), parts)[1]
        assert run(rewritten(line, fix, SHOW | form, shell)) == run(marked).replace(
            "HERE", ran[good]
        )

    check()
