"""Show a failure, its lesson, the review and the repeat being stopped, in a scratch repository.

With a PATH, the lesson is learned from the transcripts there, and not from a sample session.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

# Both commands really run, so the error is the one that git prints here.
SESSION = ["git branch --current", "git branch --show-current"]
LINE_CHARS = 100


def run(*argv: str, stdin: str = "") -> str:
    done = subprocess.run(argv, input=stdin, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def memkb(*words: str) -> dict:
    return json.loads(run("memkb", *words, "--json"))


def say(text: str) -> None:
    for line in text.strip("\n").split("\n"):
        if line:
            print(f"   {line}"[:LINE_CHARS])


def enter_scratch_repository() -> None:
    scratch = Path(tempfile.mkdtemp(prefix="memkb-demo-"))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    # The user's own bases and settings must stay out of it.
    os.environ.clear()
    os.environ.update(
        PATH=path, HOME=str(scratch / "home"), LANG="C.UTF-8", MEMKB_PROJECT="example.com/demo/shop"
    )
    (scratch / "shop").mkdir()
    os.chdir(scratch / "shop")
    run("git", "init", "-q", "-b", "main")
    run("git", "config", "user.name", "Demo")
    run("git", "config", "user.email", "demo@example.com")
    run("git", "commit", "-q", "--allow-empty", "-m", "Start the shop")
    run("memkb", "init")


def transcript_rows(number: int, command: str) -> list[dict]:
    """Run a command, and write it down as Claude Code would."""
    done = subprocess.run(shlex.split(command), capture_output=True, text=True)
    output = done.stdout + done.stderr
    if done.returncode:
        output = f"Exit code {done.returncode}\n{output}"
    call = {"type": "tool_use", "id": str(number), "name": "Bash", "input": {"command": command}}
    result = {
        "type": "tool_result",
        "tool_use_id": str(number),
        "content": output,
        "is_error": bool(done.returncode),
    }
    facts = {"cwd": os.getcwd(), "sessionId": "demo", "timestamp": datetime.now(UTC).isoformat()}
    return [
        {"type": "assistant", "message": {"content": [call]}, **facts},
        {"type": "user", "message": {"content": [result]}, **facts},
    ]


def sample_transcript() -> str:
    path = Path("../session.jsonl")
    with path.open("w") as file:
        for number, command in enumerate(SESSION):
            for row in transcript_rows(number, command):
                print(json.dumps(row), file=file)
    return str(path)


def first_guarding_lesson(source: str) -> dict:
    for proposal in memkb("ingest", source)["lessons"]:
        lesson = memkb("show", proposal["id"])
        # A trigger that looks at this machine's shell or disk may not fire in the scratch repository.
        trigger = lesson["trigger"] or {}
        is_portable = "program" in trigger and trigger.keys().isdisjoint({"missing", "cwd"})
        if is_portable and not (lesson["risk"] or lesson["shell"] or lesson["platform"]):
            return lesson
    sys.exit("These transcripts hold no failed command that can be stopped here. Try some more.")


def hooks_answer(command: str) -> str:
    """What the agent reads when Claude Code asks memkb about a command."""
    payload = {
        "hook_event_name": "PreToolUse",
        "session_id": "next",
        "cwd": os.getcwd(),
        "tool_name": "Bash",
        "tool_input": {"command": command},
    }
    reply = json.loads(run("memkb-hook", "claude-code", stdin=json.dumps(payload)))
    return reply["hookSpecificOutput"]["permissionDecisionReason"]


def main(source: str) -> None:
    enter_scratch_repository()
    source = source or sample_transcript()
    lesson = first_guarding_lesson(source)

    print("1. In a past session, an agent's command failed.")
    say(f"$ {lesson['failed']}\n{lesson['error']}")

    print(f"\n2. `memkb ingest {os.path.basename(source)}` proposes a lesson.")
    say(f"{lesson['title']}\nCause: {lesson['cause'] or 'not known'}\nFix:   {lesson['tip']}")

    print(f"\n3. You review it. `memkb approve {lesson['id']}` commits it with its evidence.")
    memkb("approve", lesson["id"])
    say(run("git", "log", "--oneline", "--name-only", "-1"))

    print("\n4. The next agent tries the same command. memkb's hook stops it, and the agent reads:")
    say(hooks_answer(lesson["failed"]))
    print(f"\nThe repository is at {os.getcwd()}")


if __name__ == "__main__":
    main(os.path.abspath(os.path.expanduser(sys.argv[1])) if sys.argv[1:] else "")
