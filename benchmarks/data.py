"""Seeded, made-up inputs in the shapes and proportions of real ones."""

import itertools
import json
import random
from collections.abc import Iterator
from pathlib import Path

_rng = random.Random(0)
WORDS = [
    "".join(_rng.choices("bcdfglmnprstvz", k=3)) + "".join(_rng.choices("aeiou" + "lnrt", k=3))
    for _ in range(20_000)
]
_ZIPF = list(itertools.accumulate(1 / (rank + 10) for rank in range(len(WORDS))))
TOOLS = ["git", "npm", "docker", "kubectl", "cargo", "make", *WORDS[100:294]]
PROJECT = "bench"


def prose(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(WORDS, cum_weights=_ZIPF, k=words))


def lesson(number: int) -> str:
    """About 1 KB, with a trigger."""
    rng = random.Random(number)
    tool, verb, flag = TOOLS[number % len(TOOLS)], WORDS[number % 37], f"--{WORDS[number + 300]}"
    return (
        f"---\ntitle: {tool} {verb} has no {flag} for {prose(rng, 4)}\ncategory: config\n"
        f"tags: [{tool}, {WORDS[number % 90]}]\ntrigger: {{program: {tool}, args: [{verb}], has: [{flag}]}}\n"
        f"seen: {1 + number % 7}\ncreated: 2026-{1 + number % 12:02}-01\n---\n\n"
        f"## Failed\n```sh\n{tool} {verb} {flag}\n```\n## Error\n```text\nerror: unknown flag: {flag}\n```\n"
        f"## Worked\n```sh\n{tool} {verb} {flag}-too\n```\n## Root cause\n{prose(rng, 100)}\n"
    )


def task(number: int) -> str:
    """Twelve words, half of them from a lesson."""
    return " ".join([*lesson(number).split()[-6:], prose(random.Random(-number), 6)])


def write_lessons(base: Path, count: int) -> None:
    (base / "lessons").mkdir(exist_ok=True)
    for number in range(count):
        (base / f"lessons/l{number}.md").write_text(lesson(number))


def notes(count: int) -> str:
    rng = random.Random(1)
    entry = (
        "## [2026-01-02 10:00] {}\n- **Error:** {}\n- **Root Cause:** {}\n- **Resolution:** {}\n\n"
    )
    return "# Failures\n\n" + "".join(
        entry.format(*(prose(rng, n) for n in (6, 10, 40, 40))) for _ in range(count)
    )


def _calls(rng: random.Random, failing: float) -> Iterator[tuple[str, str, str, bool]]:
    """Tool, input, output, failure. Half are shell calls, and one failure in five has a fix."""
    texts = [
        "\n".join(prose(rng, 9) for _ in range(rng.choice([3, 10, 25, 60]))) for _ in range(200)
    ]
    while True:
        tool, word, text = rng.choice(TOOLS[:6]), rng.choice(WORDS[:30]), rng.choice(texts)
        if rng.random() >= failing:
            line = rng.choice(
                [
                    f"{tool} {word} src/{word}.py",
                    f"cd app && {tool} {word} 2>&1 | tail -20",
                    f"grep -rn {word} src | head",
                ]
            )
            yield "Bash", line, text, False
            yield rng.choice(["Read", "Read", "Edit"]), word, rng.choice(texts), False
        elif rng.random() < 0.2:
            yield "Bash", f"{tool} get --{word}", f"error: unknown flag: --{word}", True
            yield "Bash", f"{tool} get --{word}-too", text, failing == 1
        else:
            yield (
                "Bash",
                f"pytest tests/test_{word}.py",
                f"{text}\nFAILED test_{word}\n1 failed",
                True,
            )


def write_transcript(
    path: Path, calls: int, failing: float = 0.1, seed: int = 0, huge: int = 0, varied: bool = False
) -> Path:
    """A Claude Code session. With `huge`, one output is a single line of that many bytes.

    With `varied`, hardly two good calls are the same.
    """
    common = {
        "cwd": "/work/bench",
        "sessionId": str(seed),
        "version": "2.1.0",
        "gitBranch": "main",
        "uuid": "0" * 36,
        "parentUuid": "1" * 36,
    }
    usage = {
        "input_tokens": 9,
        "output_tokens": 99,
        "cache_read_input_tokens": 9999,
        "cache_creation": {"ephemeral_5m_input_tokens": 0},
    }
    with path.open("w") as file:
        for n, (tool, line, output, failed) in enumerate(
            itertools.islice(_calls(random.Random(seed), failing), calls)
        ):
            if huge and n == 0:
                tool, line, output, failed = (
                    "Bash",
                    "make get --big",
                    "error: unknown flag: --big " + "token= /a/b:'" * (huge // 13),
                    True,
                )
            elif huge and n == 1:
                tool, line, failed = "Bash", "make get --large", False
            at = {
                "timestamp": f"2026-01-{1 + seed % 28:02}T{n // 3600 % 24:02}:{n // 60 % 60:02}:{n % 60:02}.000Z"
            }
            use = {"type": "tool_use", "id": f"toolu_{n}", "name": tool, "input": {"command": line}}
            if varied and not failed:
                name = f"src/{WORDS[n % 40]}/{WORDS[(seed * 131 + n * 7) % len(WORDS)]}.py"
                command = {"command": f"{line} {name}"}
                use["input"] = command if tool == "Bash" else {"file_path": f"/work/bench/{name}"}
            result = {
                "type": "tool_result",
                "tool_use_id": f"toolu_{n}",
                "content": "Exit code 1\n" * failed + output,
                "is_error": failed,
            }
            rows = [
                {
                    "type": "assistant",
                    "message": {
                        "role": "assistant",
                        "content": [{"type": "text", "text": "Next step."}],
                        "usage": usage,
                    },
                },
                {
                    "type": "assistant",
                    "message": {"role": "assistant", "content": [use], "usage": usage},
                },
                {
                    "type": "user",
                    "message": {"role": "user", "content": [result]},
                    "toolUseResult": {"stdout": output[:9999], "stderr": ""},
                },
            ]
            file.writelines(json.dumps(common | at | row) + "\n" for row in rows)
    return path
