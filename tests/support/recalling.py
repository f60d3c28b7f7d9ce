"""Lessons to recall, and ways to ask for them, for the tests of the index, of recall and of hooks."""

import pytest

from memkb.util import markdown
from support import transcripts as t

BAD, ERROR, _ = t.PODS[0]
GOOD = t.PODS[1][0]

LESSONS = {
    "pool": (
        "Postgres connections run out under gunicorn",
        "Each worker opens its own pool. Put pgbouncer in front.\n\n"
        "## Error\n```\nFATAL: remaining connection slots are reserved\n```",
    ),
    "path": (
        "os.path.join drops the base",
        "An absolute second part wins, and MAX_PATH_LENGTH is checked too late. The code is ERR_BAD_JOIN.",
    ),
    "zh": ("构建时数据库连接超时", "增加重试。"),
    "ja": ("依存関係の解決に失敗", "ロックファイルを更新する。"),
    "de": ("Größenänderung im Café-Modul", "Zwischenspeicher leeren; --no-cache-dir hilft."),
}

# Each error is filled in with one set of names for its lesson, and with another for the prompt.
ERRORS = {
    "Create the tables first": """Traceback (most recent call last):
  File "/srv/{a}/{b}/views.py", line {n}, in list_{c}
    rows = {b}.fetch_{c}({a}_id)
  File "/srv/{a}/db/{c}.py", line {n}, in fetch_{c}
psycopg2.errors.UndefinedTable: relation "{b}_{c}" does not exist
LINE 1: SELECT {a}, {b} FROM {b}_{c}""",
    "Stop the old dev server": """node:events:{n}
      throw er; // Unhandled 'error' event
Error: listen EADDRINUSE: address already in use :::{n}
    at {a}Server.{b} (/home/{c}/{a}/src/{b}.js:{n}:16)
    at start{c} (/home/{c}/{a}/src/{c}.js:{n}:12)""",
    "Clone before the loop": """error[E0382]: borrow of moved value: `{a}_{b}`
  --> crates/{c}/src/{b}.rs:{n}:20
   |     let {a}_{b} = {c}::load_{b}();
   |     {c}_{a}({a}_{b});
error: could not compile `{c}` (lib) due to {n} previous errors""",
    "Tidy after adding an import": """# example.com/{a}/{b}
{b}/{c}.go:{n}:2: missing go.sum entry for module providing package github.com/{c}/{a}
\tgo get example.com/{a}/{b}
FAIL\texample.com/{a}/{b} [setup failed]""",
    "Take the stack down first": """Creating {a}_{b}_1
Creating {a}_{c}_1
Error response from daemon: Conflict. The container name "/{a}-{b}" is already in use
Removing {a}_{c}_1""",
    "Regenerate the client": """> {a}-{b}@1.{n}.0 build
src/{a}/{b}.ts({n},7): error TS2339: Property '{b}{c}' does not exist on type '{a}{c}'.
src/{c}/{a}.ts({n},9): error TS2339: Property '{c}{a}' does not exist on type '{b}{a}'.
Found {n} errors in 2 files.""",
    "Scan the parent package": """Starting {a}Application on {c}-host
Parameter {n} of constructor in com.{a}.{b}.{c}Service required a bean of type '{c}Store' that could not be found.
\tat com.{a}.{b}.{c}Main.boot({c}Main.java:{n})
\tat com.{a}.{c}.{b}Loader.load({b}Loader.java:{n})""",
    "Ask for the deployer role": """Checking {a} {b} {c}
Error from server (Forbidden): jobs "{a}-{b}" is forbidden: User "{c}" cannot patch resource in the namespace "{b}"
Rolling back {a}-{b}
Giving up on {c} after {n} tries""",
    "Stash first": """Updating {n}..{n}
error: Your local changes to the following files would be overwritten by checkout:
\t{a}/{b}/{c}.py
\t{b}/{c}_{a}.py
\t{c}/{a}_{b}.md
Aborting""",
    "Load the fixtures in order": """Loading {a}, {b} and {c}
ERROR: insert or update on table {a} violates foreign key constraint {a}_{b}_fkey
DETAIL: Key ({b}_id)=({n}) is not present in table {c}.
Stopped at {c}/{b}.sql:{n}""",
}

OTHER_NAMES = {"a": "clinic_portal", "b": "patient_visit", "c": "surgery_ward", "n": 87}


def write(folder, name, title, text="", *, failed="", error="", worked="", **meta):
    """Put a lesson into a folder's base by hand, and return its path."""
    parts = [text]
    sections = (("Failed", failed, "sh"), ("Error", error, "text"), ("Worked", worked, "sh"))
    for heading, code, language in sections:
        if code:
            parts.append(f"## {heading}\n\n{markdown.fenced(code, language)}")
    body = "\n\n".join(parts).strip() or "Text."
    return folder.write(f"kb/lessons/{name}.md", markdown.compose({"title": title, **meta}, body))


def write_errors(shop, excerpt=str):
    """A lesson for each of `ERRORS`, from `e0` on."""
    for number, (title, error) in enumerate(ERRORS.items()):
        error = error.format(a="shop", b="orders", c="basket", n=412)
        write(shop, f"e{number}", title, failed="make check", error=excerpt(error))


def ids(kb, text, **options):
    """What an agent is given for a query."""
    return [item["id"] for item in kb.context(text, **options)["items"]]


def explained(kb, text, **options):
    """Why each candidate for a query was returned or dropped, by id."""
    return {
        each["id"]: each["why"] for each in kb.context(text, explain=True, **options)["explain"]
    }


@pytest.fixture
def kb(shop):
    """The API, on an empty base."""
    return shop.kb


@pytest.fixture
def stocked(shop):
    """The API, on a base that holds `LESSONS`."""
    for name, (title, text) in LESSONS.items():
        write(shop, name, title, text)
    return shop.kb


@pytest.fixture(params=["whoosh", pytest.param("postgres", marks=pytest.mark.postgres)])
def back_end(request, home):
    """Run a test with each kind of index."""
    if request.param == "postgres":
        request.getfixturevalue("database")
