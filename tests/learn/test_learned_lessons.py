"""What an agent is told once the rules have learned a lesson."""

import json
import shutil

from support import transcripts as t

from memkb.env import paths

GLOB = [("ls *.md", "zsh:1: no matches found: *.md", 1)]


def test_the_briefing_leaves_out_the_lessons_of_another_shell(shop):
    shop.live(GLOB, GLOB, approve=True)

    def briefing(shell):
        return json.dumps(shop.hook("SessionStart", session=shell, env={"SHELL": shell}))

    assert "zsh stops" in briefing("zsh") and "zsh stops" not in briefing("bash")


def test_a_denial_says_the_cause_once_and_the_fix_once(taught):
    lines = taught.denial("cd k8s && kubectl get svc --all -o wide | head").split("\n")
    assert lines[3:5] == [
        "Known pitfall: kubectl get has no --all — Use `--all-namespaces` instead of `--all`.",
        "  try: cd k8s && kubectl get svc --all-namespaces -o wide | head",
    ]
    assert lines[5].startswith("  (memkb show")


def test_a_changed_call_that_holds_a_secret_is_not_repeated(taught):
    said = taught.denial("kubectl get svc --all --token=ghp_" + "a1B2" * 9)
    assert "--all-namespaces" in said and "ghp_" not in said


def test_a_lesson_in_both_bases_is_given_once(taught):
    taught.live(GLOB, day=3)  # makes the personal base
    shutil.copytree(
        taught.path / "kb/lessons", f"{paths.personal_base()}/lessons", dirs_exist_ok=True
    )
    taught.memkb("rebuild")
    assert taught.denial(t.PODS[0][0]).count("Known pitfall") == 1


def test_a_wrong_path_is_stopped_only_while_it_is_not_there(shop):
    guess = [("cat ci.yml", "cat: ci.yml: No such file or directory", 1), ("cat ci.yaml", "a", 0)]
    shop.live(guess, guess, approve=True)
    assert "Use `ci.yaml`" in shop.tool("Read", {"file_path": str(shop.path / "ci.yml")})
    assert not shop.after("cat x.yml", "cat: x.yml: No such file or directory", True, session="2")
    shop.write("ci.yml", "a")
    assert not shop.denial("cat ci.yml", session="3")


def test_a_path_that_repeats_the_folder_s_name_runs_if_it_is_there(shop):
    shop.live([("cd web", "bash: cd: web: No such file or directory", 1, "web")], approve=True)
    where = {"cwd": str(shop.write("web/a.js", "").parent)}
    assert "already in a subfolder" in shop.denial("cat web/b.js", **where)
    shop.write("web/web/b.js", "")
    assert not shop.denial("cat web/b.js", session="2", **where)


def test_a_call_that_asks_to_leave_the_sandbox_is_not_stopped_for_it(shop):
    error = "fatal: Unable to create '/x/.git/index.lock': Operation not permitted"
    shop.live([("git add a", error, 128)], approve=True, risky=True)
    asking = {"command": "git commit -m a", "dangerouslyDisableSandbox": True}
    assert not shop.tool("Bash", asking) and "require_escalated" in shop.denial("git commit -m a")


def test_the_report_gives_the_root_cause_by_category(shop):
    shop.live(t.PODS, t.PODS, t.YAML, t.YAML)
    report = shop.memkb("report")
    assert report.index("### Config") < report.index(
        "- Cause: The installed version of kubectl get"
    )
    assert report.index("### Dependency") < report.index("- Cause: yaml is not installed,")


def test_a_well_known_error_is_found_in_the_reply_of_a_tool_that_runs_commands(shop):
    error = "Error: listen EPERM: operation not permitted 127.0.0.1"
    shop.live([("npm test", error, 1)], approve=True, risky=True)
    reply = json.dumps({"exit_code": 1, "output": "start\n" * 100 + error})

    def said(tool):
        fields = {"tool_name": tool, "tool_input": {"input": "x"}, "tool_response": reply}
        return json.dumps(shop.hook("PostToolUse", session=tool, **fields))

    assert "lets no program listen" in said("exec") and "listen" not in said("mcp__docs__fetch")


def test_a_superseded_lesson_is_given_nowhere_even_if_the_newer_one_reads_otherwise(taught):
    taught.write(
        "kb/lessons/new.md", f"---\ntitle: Ask the cluster team\nsupersedes: {taught.id}\n---\nAsk."
    )
    assert taught.kb.context(t.PODS[0][1] + " from kubectl")["items"] == []
    assert not taught.denial(t.PODS[0][0])
