"""Every row of the built-in tables of known errors, held to its own examples."""

import json
import re
import tomllib

import pytest
from support import rules

from memkb.known_errors import patterns, rows
from memkb.lesson import front_matter, pattern

ROOTS = {"macos": rules.MAC, "linux": rules.LINUX, "windows": rules.WINDOWS}
UNRELATED = "error: the cart has lost a wheel"
MAX_LESSON_CHARS = 400
ROWS = {
    f"{table}:{row.get('name') or row['kind'] + str(number)}": row
    for table in patterns.TABLES
    for number, row in enumerate(tomllib.loads(patterns.table(table).decode())["pattern"], 1)
}


def wordings(row):
    return rows.of_row(row, is_own=False)


def each_row(wanted=lambda row: True):
    chosen = [pytest.param(row, id=name) for name, row in ROWS.items() if wanted(row)]
    return pytest.mark.parametrize("row", chosen)


def each_example(wanted):
    chosen = [
        pytest.param(row, example, id=f"{name}-{number}")
        for name, row in ROWS.items()
        if wanted(row)
        for number, example in enumerate(row.get("examples", ()), 1)
    ]
    return pytest.mark.parametrize(("row", "example"), chosen)


def advises(row):
    return "advice" in row


def call_of(text):
    """A command as it is, or `Tool {json}` as the tool and its arguments."""
    found = re.fullmatch(r"([A-Z]\w*) (\{.*\})", text, re.DOTALL)
    return (found[1], json.loads(found[2])) if found else text


def lessons_of(row, output, sessions=None):
    """The row's own lessons, from sessions in which its `failed` prints `output`."""
    shell = row.get("shell", "")
    root = ROOTS.get(row.get("platform"), rules.WINDOWS if shell == "powershell" else rules.MAC)
    facts = {"cwd": f"{root}/{row['folder']}"} if "folder" in row else {}
    call = (call_of(row["failed"]), output, 124 if output == "timed out" else 1, facts)
    count = sessions or (2 if row.get("waits") else 1)
    learned = rules.learn(*[[call]] * count, root=root, shell=shell)
    return [lesson for lesson in learned.lessons if lesson.rule == row["name"]]


def filled(row, key, example):
    """A text of the row, with what its expression captures in the example."""
    found = next(filter(None, (each.regex.search(example) for each in wordings(row))))
    groups = found.groupdict("")
    return re.sub(r"\{(\w+)\}", lambda slot: groups.get(slot[1], slot[0]), row[key])


def test_names_are_unique():
    names = [
        row["name"]
        for table in patterns.TABLES
        for row in tomllib.loads(patterns.table(table).decode())["pattern"]
        if "name" in row
    ]
    assert len(names) == len(set(names))


@each_row()
def test_every_expression_matches_an_example(row):
    examples = row.get("examples", ())
    assert [
        each.source for each in wordings(row) if not any(map(each.regex.search, examples))
    ] == []


@each_row()
def test_the_word_index_reaches_every_expression(row):
    """Alone in a table, as another expression of its row may hide that it is never tried."""
    for each in wordings(row):
        alone = patterns.Patterns([rows.Pattern(each.kind, each.source)])
        for example in filter(each.regex.search, row["examples"]):
            assert alone.search(example), (each.source, example)


@each_example(lambda row: not wordings(row)[0].is_conditional)
def test_an_example_is_found_as_its_row(row, example):
    [hit] = patterns.load().search(example)
    assert (hit.pattern.kind, hit.pattern.name) == (row["kind"], row.get("name", ""))
    assert hit.pattern.source in row["match"]
    assert hit.culprit or "culprit" not in hit.pattern.regex.groupindex


@each_row(lambda row: "trigger" in row)
def test_a_trigger_is_in_its_usual_form(row):
    assert front_matter.read_trigger(row["trigger"]) == row["trigger"]


@each_row()
def test_the_error_pattern_is_valid_and_knows_the_examples(row):
    known_by = wordings(row)[0].error_pattern
    assert front_matter.read_pattern(known_by, "error_pattern") == known_by
    assert [each for each in row["examples"] if not pattern.search(known_by, each)] == []


@each_example(advises)
def test_an_example_gives_the_lesson_of_its_row(row, example):
    lessons = lessons_of(row, example)
    assert len(lessons) == 1
    [lesson] = lessons
    assert lesson.tip == filled(row, "advice", example)
    assert lesson.cause == filled(row, "cause", example)
    assert len(lesson.title + lesson.tip + lesson.cause) <= MAX_LESSON_CHARS
    assert lesson.trigger or "trigger" not in row
    if lesson.trigger:
        where = {"folder": row.get("folder", "."), "shell": row.get("shell", "")}
        assert rules.stops(lesson, call_of(row["failed"]), **where)
        assert not rules.stops(lesson, call_of(row["worked"]), **where)


@each_row(advises)
def test_an_unrelated_error_does_not_give_the_lesson(row):
    assert lessons_of(row, UNRELATED) == []


@each_example(lambda row: advises(row) and row.get("waits"))
def test_a_row_that_waits_gives_no_lesson_from_one_session(row, example):
    assert lessons_of(row, example, sessions=1) == []
