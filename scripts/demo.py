"""Show the whole loop in a scratch repository: on a sample session, or on the transcripts at PATH."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

# The sample session. Each command really runs, so its output is what git and Python print here.
SESSION = [
    "git status --branch --short",
    "git branch --current",
    "git branch --show-current",
    "python3 -m unittest -q",
    "python3 -c \"open('shop.py', 'w').write('total = sum')\"",
    "python3 -m unittest -q",
    "cat CHANGES.md",
]
FILES = {
    "shop.py": "total = max\n",
    "test_shop.py": (
        "import unittest, shop\n\nclass Shop(unittest.TestCase):\n"
        "    def test_total(self):\n        self.assertEqual(shop.total([1, 2]), 3)\n"
    ),
}


def run(*argv: str) -> str:
    done = subprocess.run(argv, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def show(*argv: str, lines: int = 14) -> None:
    output = run(*argv).splitlines()
    if len(output) > lines:
        output[lines // 2 : -lines // 2] = ["  ..."]
    print(f"\n$ {shlex.join(argv)}", *(line[:118] for line in output), sep="\n")


def record(path: Path) -> None:
    """Run the session, and write it down as Claude Code would."""
    rows = []
    for number, command in enumerate(SESSION):
        done = subprocess.run(
            command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        output = f"Exit code {done.returncode}\n" * bool(done.returncode) + done.stdout
        call = {
            "type": "tool_use",
            "id": str(number),
            "name": "Bash",
            "input": {"command": command},
        }
        result = {
            "type": "tool_result",
            "tool_use_id": str(number),
            "content": output,
            "is_error": bool(done.returncode),
        }
        common = {
            "cwd": os.getcwd(),
            "sessionId": "demo",
            "timestamp": datetime.now(UTC).isoformat(),
        }
        rows += [
            {"type": kind, "message": {"content": [block]}, **common}
            for kind, block in (("assistant", call), ("user", result))
        ]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def main(source: str) -> None:
    scratch = Path(tempfile.mkdtemp(prefix="memkb-demo-"))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    os.environ.clear()  # the user's own bases and settings stay out of it
    os.environ.update(
        PATH=path,
        HOME=str(scratch / "home"),
        LANG="C.UTF-8",
        MEMKB_PROJECT="example.com/demo/shop",
        PYTHONDONTWRITEBYTECODE="1",
    )
    (scratch / "shop").mkdir()
    os.chdir(scratch / "shop")
    for name, text in FILES.items():
        Path(name).write_text(text)
    run("git", "init", "-q", "-b", "main")
    run("git", "add", ".")
    run(
        "git",
        "-c",
        "user.name=Demo",
        "-c",
        "user.email=demo@example.com",
        "commit",
        "-qm",
        "Start the shop",
    )
    run("memkb", "init")
    if not source:
        record(scratch / "session.jsonl")
    show("memkb", "ingest", source or "../session.jsonl")
    lessons = json.loads(run("memkb", "list", "--json"))["lessons"]
    first = next((each for each in lessons if not each["risk"]), None)
    if first is None:
        sys.exit("\nThese transcripts hold no failure with a proven fix. Try some more.")
    show("memkb", "list", "--status", "proposed", lines=6)
    show("memkb", "approve", first["id"])
    show("git", "log", "--oneline", "--name-only", "-1")
    error = json.loads(run("memkb", "show", "--json", first["id"]))["error"]
    show("memkb", "context", error if source else "print the current git branch")
    show("memkb", "site", "build")
    print(f"\nOpen {Path('kb/public/index.html').resolve().as_uri()}")


if __name__ == "__main__":
    main(os.path.abspath(os.path.expanduser(sys.argv[1])) if sys.argv[1:] else "")
