"""Before a call: which lessons say that it will fail?"""

from support import transcripts as t
from support.folder import repository
from support.recalling import BAD, ERROR, GOOD, write


def test_a_proposal_reaches_no_other_session_until_it_is_approved(shop):
    shop.learn(*t.PODS)
    assert shop.denial(BAD) == "" and shop.after(BAD, ERROR, failed=True) == ""
    shop.memkb("approve", "--all")
    assert GOOD in shop.denial(BAD, session="s2")


def test_the_guard_can_be_turned_down(taught):
    path = taught.path / "kb/memkb.toml"
    denying = path.read_text()
    replies = {}
    for guard in ("warn", "off"):
        path.write_text(denying.replace('guard = "deny"', f'guard = "{guard}"'))
        taught.memkb("list")
        replies[guard] = taught.hook("PreToolUse", BAD, session=guard)
    assert set(replies["warn"]["hookSpecificOutput"]) == {"hookEventName", "additionalContext"}
    assert replies["off"] == {}


def test_a_sessions_own_fix_is_offered_again_unless_it_is_risky(tmp_path):
    app = repository(tmp_path / "app")
    for command, output, status in (
        *t.PODS,
        ("git push --fast", "error: unknown option `fast'", 1),
        ("git push --force", "", 0),
    ):
        app.after(command, output, failed=bool(status))
    assert "kubectl get svc --all-namespaces" in app.denial("kubectl get svc --all")
    assert app.denial("git push --fast") == "" and app.denial(BAD, session="other") == ""
    again = app.hook("SessionStart", source="compact")["hookSpecificOutput"]["additionalContext"]
    assert GOOD in again and "--force" not in again
    assert app.git("status", "--porcelain", "--ignored") == ""


def test_a_missing_script_is_guarded_only_in_its_own_folder(shop):
    shop.learn(
        ("npm test", 'npm error Missing script: "test"', 1),
        ("npm run test:unit", "ok", 0),
        approve=True,
    )
    assert not any(map(shop.denial, ["cd web && npm test", "npm test --prefix web"]))
    assert shop.denial("npm test")


def test_a_false_positive_disarms_the_guard_until_the_failure_recurs(taught):
    taught.memkb("feedback", "false-positive", taught.id)
    assert taught.denial(BAD) == "" and GOOD in taught.after(BAD, ERROR, failed=True)
    assert taught.denial(BAD, session="s2")


def test_the_command_to_try_is_left_out_if_it_shows_a_secret(taught):
    secret = "ghp_" + "a1B2" * 9
    assert f"try: {GOOD} -o wide" in taught.denial(f"{BAD} -o wide")
    reason = taught.denial(f"{BAD} --token {secret}", session="s2")
    assert taught.id in reason and secret not in reason


def test_memkbs_own_tools_are_never_stopped(shop):
    write(shop, "x", "Leave prod alone", trigger={"tool": "*", "matches": "prod"})
    assert shop.tool("mcp__memkb__recall", {"query": "prod"}) == ""
    assert "Leave prod alone" in shop.tool("mcp__db__query", {"query": "prod"})
