"""Every parser that memkb wrote, on damaged copies of good input: a result or a named cause, no crash."""

import contextlib
import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import rules
from support import transcripts as t
from support.rule_cases import LESSONS, REFUSALS
from support.samples import ARTIFACT, FIX, HAND, HOSTILE, LOG, SHAPES, yes

from memkb import MemkbError, clients
from memkb.importers import artifacts, notes
from memkb.lesson import formats
from memkb.llm import loop
from memkb.llm.client import NoAnswer
from memkb.publish import inert
from memkb.store import queries
from memkb.store.setup import template
from memkb.transcripts.reader import Transcript
from memkb.util import markdown

SCRAPS = st.sampled_from(
    [
        "",
        "\n",
        " ",
        "''",
        '"',
        "'",
        "---\n",
        "```",
        "## ",
        ": ",
        "[",
        "{",
        "}",
        "- ",
        "|",
        "&&",
        "$(",
        "<<A\n",
        "\\",
        "\x00",
        "=",
        "-",
        "**",
        "é连",
    ]
)
VALUES = st.sampled_from([None, 0, -1, 1.5, True, "", "x", [], [None], ["x"], {}, {"x": 1}])


@st.composite
def damaged(draw, *texts):
    text = draw(st.sampled_from(texts))
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(SCRAPS) + text[at + draw(st.integers(0, 12)) :]
    return text


@st.composite
def retyped(draw, value):
    """The same JSON with one value, anywhere in it, replaced."""
    if not (isinstance(value, dict | list) and value) or draw(st.integers(0, 6)) == 6:
        return draw(VALUES)
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy = value.copy()
    copy[key] = draw(retyped(value[key]))
    return copy


@given(
    damaged(
        HAND,
        "---\ntitle: a\ntrigger: {program: git, has: [-x]}\nseen: 2\nscope: repo\n---\n## Worked\n```\nls\n```",
    )
)
def test_lessons(text):
    with contextlib.suppress(MemkbError):
        assert formats.parse_lesson(text, "lessons/a.md").title.strip()


@given(damaged(LOG, *(text for text, _ in SHAPES.values())))
def test_notes(text):
    for each in notes.read(text, "notes.md").candidates:
        assert formats.parse_lesson(markdown.compose(each.meta, each.body), "lessons/a.md").title
        assert 1 <= each.evidence.lines[0] <= each.evidence.lines[1] <= text.count("\n") + 1


@given(
    st.one_of(
        damaged(t.jsonl([ARTIFACT] * 2), json.dumps([ARTIFACT], indent=1)),
        retyped(
            {
                "version": 1,
                "records": [
                    {
                        "scope": "repo",
                        "lesson": "x",
                        "repository": {"key": "a"},
                        "appliesWhen": ["b"],
                    }
                ],
            }
        ).map(json.dumps),
    )
)
def test_artifacts(text):
    with contextlib.suppress(MemkbError):
        found = artifacts.parse(text, "a.json", "p")
        assert found is None or all(each.meta["title"] for each in found.candidates)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(t.FORMATS), st.data())
def test_transcripts(tmp_path, write, data):
    text = write(t.PODS)
    if text.startswith("{\n"):
        text = json.dumps(data.draw(retyped(json.loads(text))), indent=1)
    else:
        rows = data.draw(retyped([json.loads(line) for line in text.splitlines()]))
        text = t.jsonl(rows) if isinstance(rows, list) else data.draw(damaged(text))
    (path := tmp_path / "a.jsonl").write_text(text, "utf-8")
    with contextlib.suppress(MemkbError):
        for event in Transcript(path).events():
            assert all(
                isinstance(each, str)
                for each in (event.text, event.output, event.cwd, event.at, event.agent)
            )


@given(st.sampled_from([row[1] for row in LESSONS.values()] + list(REFUSALS.values())), st.data())
def test_the_gate(calls, data):
    def spoiled(text):
        return data.draw(st.one_of(st.just(text), damaged(text))) if isinstance(text, str) else text

    session = [(spoiled(command), spoiled(output), *rest) for command, output, *rest in calls]
    shell = data.draw(st.sampled_from(["", "powershell"]))
    assert all(lesson.tip for lesson in rules.learn(session, session, shell=shell).lessons)


@given(damaged(template("default.yaml")))
def test_queries(text):
    with contextlib.suppress(MemkbError):
        assert all(queries._query(entry).question for entry in queries._read(text.encode(), "q")[1])


@given(damaged(yes(FIX)))
def test_model_replies(text):
    with contextlib.suppress(NoAnswer):
        assert all(entry["title"] for entry in loop.parse(text).memory or ())


@given(
    st.sampled_from(clients.CLIENTS),
    retyped(
        {
            "hook_event_name": "PostToolUse",
            "cwd": "/x",
            "tool_name": "Bash",
            "tool_input": {"command": "ls"},
            "tool_response": {"stdout": "a"},
        }
    ),
)
def test_hook_payloads(client, payload):
    if isinstance(payload, dict):
        moment = clients.read(client, "", json.dumps(payload).encode())
        assert all(isinstance(each, str) for each in (moment.command, moment.output, moment.cwd))


@given(damaged(HOSTILE))
def test_page_text(text):
    html = inert.Sheet("t", inert.prose(text)).markdown.split("---\n\n", 1)[1]
    assert html.count("\n") == 1 and not any(
        live in html for live in ("<script", "<img", "<iframe", 'href="javascript', "{:")
    )
