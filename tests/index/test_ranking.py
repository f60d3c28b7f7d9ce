"""What ranks a lesson for a prompt, and what must not."""

import pytest

from memkb import KnowledgeBase
from memkb.index import operands, whoosh
from memkb.shell import signature
from memkb.util import markdown


@pytest.fixture
def kb(shop):
    return KnowledgeBase(cwd=shop.path)


def write(shop, name, title, failed="", error="", worked="", text="", **meta):
    parts = (("Failed", failed, "sh"), ("Error", error, "text"), ("Worked", worked, "sh"))
    sections = [
        f"## {part}\n\n{markdown.fenced(code, language)}" for part, code, language in parts if code
    ]
    body = "\n\n".join([text, *sections]).strip() or "Text."
    shop.write(f"kb/lessons/{name}.md", markdown.compose({"title": title, **meta}, body))


def ids(kb, text):
    return [item["id"] for item in kb.context(text)["items"]]


@pytest.mark.parametrize(
    "command",
    [
        "git add --quick src/billing/invoice.ts src/billing/refund.ts",
        "git add --quick billing invoice refund",
        "git commit --quick -m 'Round each billing invoice before a refund'",
        "git commit --quick --message='Round each billing invoice before a refund'",
        "git commit --quick -F - <<'EOF'\nRound each billing invoice before a refund\nEOF",
        "git switch --quick billing/invoice-refund",
        "git grep --quick 'billing.*invoice|refund'",
        "cd billing/invoice && git log --quick > refund.txt",
        "git clone --quick https://example.com/billing/invoice-refund.git",
        "TOPIC=billing-invoice-refund git log --quick",
    ],
)
def test_what_a_command_acted_on_does_not_rank_its_lesson(kb, shop, command):
    worked = command.replace(" --quick", "")
    write(shop, "x", "git has no --quick", command, "error: unknown option `quick'", worked)
    assert ids(kb, "billing invoice refund") == []
    assert ids(kb, "Round each billing invoice before a refund, in src/billing/invoice.ts") == []
    assert ids(kb, "try git with --quick") == ["x"]
    assert [hit["id"] for hit in kb.search("invoice")["hits"]] == ["x"]


def test_nor_does_a_path_that_the_error_or_the_title_repeats(kb, shop):
    path = "billing/invoice/refund/out.css"
    error = f"The following paths are ignored by one of your .gitignore files:\n{path}"
    title = f"git add refuses ignored files; leave out {path}"
    write(shop, "x", title, f"git add a.ts {path}", error, "git add a.ts", tip=f"Skip `{path}`.")
    assert ids(kb, "billing invoice refund") == []
    assert ids(kb, "git add out.css") == ["x"]


@pytest.mark.parametrize(
    ("command", "prompt"),
    [
        ("pip install psycopg2==2.9", "install psycopg2"),
        ("kubectl get ingress shop", "kubectl get ingress"),
        ("uv run python scripts/reindex.py", "run reindex.py with uv"),
        ("npm run storybook", "npm run storybook"),
    ],
)
def test_what_a_command_does_ranks_its_lesson(kb, shop, command, prompt):
    write(shop, "x", "It needs the VPN", command, "timed out", f"vpn up && {command}")
    assert ids(kb, prompt) == ["x"]


def test_a_plan_that_expects_no_errors_is_no_pasted_error(kb, shop):
    write(shop, "x", "bun has no --ci", "bun run test --ci", "error: bad flag", "bun run test")
    plan = "Add a welcome banner\nShow the avatar\nTranslate its caption\nbun run lint: no errors"
    assert ids(kb, plan) == []


def test_an_index_of_an_older_version_is_rebuilt(kb, shop, monkeypatch):
    write(shop, "x", "git has no --quick", "git add --quick billing/invoice.ts")
    with monkeypatch.context() as older:
        older.setattr(whoosh, "VERSION", "0")
        older.setattr(operands, "left_out", lambda lesson: lesson)
        assert ids(kb, "billing invoice") == ["x"]
    assert ids(KnowledgeBase(cwd=shop.path), "billing invoice") == []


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


def complaints(error):
    return "\n".join(filter(signature.sounds_wrong, error.split("\n")))


def write_errors(shop, excerpt=str):
    for number, (title, error) in enumerate(ERRORS.items()):
        error = error.format(a="shop", b="orders", c="basket", n=412)
        write(shop, f"e{number}", title, "make check", excerpt(error))


@pytest.mark.parametrize("excerpt", [str, complaints])
def test_a_pasted_error_is_found_with_other_names_paths_and_numbers(kb, shop, excerpt):
    write_errors(shop, excerpt)
    pasted = [error.format(**OTHER_NAMES) for error in ERRORS.values()]
    assert [ids(kb, error) for error in pasted] == [[f"e{n}"] for n in range(len(ERRORS))]


@pytest.mark.parametrize(
    "error",
    [
        "go: cannot find main module, but found .git/config in /srv/{a}/{b}",
        "make: *** No rule to make target '{a}/{b}.o', needed by '{c}'.  Stop.",
        "could not lock config file /home/{a}/{b}/{c}.cfg: File exists",
        "error: no matching package named `{a}-{b}-{c}` found",
    ],
)
def test_an_error_is_found_among_lines_that_its_lesson_lacks(kb, shop, error):
    write(shop, "x", "Run the setup first", "./check", error.format(a="shop", b="cart", c="tax"))
    lines = [
        "Preparing {a} sandbox for tenant {c}",
        "Syncing {b} snapshots from mirror {n}",
        error,
        "Tearing down {c} containers",
        "Uploading {a} telemetry archive",
    ]
    assert ids(kb, "\n".join(lines).format(**OTHER_NAMES)) == ["x"]


def test_each_error_of_a_log_brings_its_lesson(kb, shop):
    write_errors(shop)
    pasted = [error.format(**OTHER_NAMES) for error in ERRORS.values()]
    assert sorted(ids(kb, f"{pasted[1]}\n{pasted[2]}")) == ["e1", "e2"]


@pytest.mark.parametrize(
    ("title", "error", "pasted"),
    [
        (
            "Install marshmallow",
            "ModuleNotFoundError: No module named 'marshmallow'",
            "ModuleNotFoundError: No module named 'numpy'",
        ),
        (
            "Leave it out",
            "error: unrecognized option --frozen",
            "error: unrecognized option --wide",
        ),
        ("Use a token", "upload: Permission denied", "mkdir: Permission denied"),
        (
            "Start the database",
            "Error: connect ECONNREFUSED 10.0.0.1:5432",
            "Error: connect ETIMEDOUT 10.0.0.1:5432",
        ),
        (
            "Pin the peer",
            "npm error code ERESOLVE\nnpm error A complete log of this run can be found in: /a/b",
            "npm error code ENOSPC\nnpm error A complete log of this run can be found in: /a/c",
        ),
    ],
)
def test_another_error_in_like_words_is_not_the_same(kb, shop, title, error, pasted):
    write(shop, "x", title, "make check", error)
    [candidate] = kb.context(pasted, explain=True)["explain"]
    assert "same error" not in candidate["why"]


@pytest.mark.parametrize("has_section", [True, False])
@pytest.mark.parametrize(
    "error",
    [
        "Error: connect ECONNREFUSED 127.0.0.1:5432",
        "sqlite3.OperationalError: database is locked",
        "Error: context deadline exceeded",
    ],
)
def test_of_thirty_lessons_with_one_error_the_best_is_given(kb, shop, error, has_section):
    where = {"error": error} if has_section else {"text": f"It says:\n\n{error}"}
    for n in range(28):
        write(shop, f"a{n}", f"Job {n} needs a retry", **where)
    write(shop, "often", "Job 28 needs a retry", seen=9, **where)
    write(shop, "worker", "Celery needs a retry", **where)
    assert ids(kb, error) == ["often"]
    assert ids(kb, f"from celery:\n{error}")[0] == "worker"


def test_of_exact_matches_the_one_that_fits_the_prompt_is_first(kb, shop):
    error = "fatal: refusing to merge unrelated histories in a shallow clone"
    for n in range(29):
        write(shop, f"a{n}", f"Job {n} needs more depth", error=error)
    write(shop, "z", "Jenkins needs more depth", error=error)
    assert ids(kb, f"on jenkins:\n{error}")[0] == "z"


@pytest.mark.parametrize(
    ("title", "wanted"),
    [("Don't modify existing migration files", ["old"]), ("Don't modify generated files", [])],
)
def test_a_rule_in_other_words_is_named_as_related(shop, title, wanted):
    write_errors(shop)
    write(shop, "old", "Never edit an applied migration", text="Add a new one instead.")
    for n in range(25):
        write(shop, f"far{n}", title, scope="repo", key="github.com/acme/other")
    prevention = "Once a revision has shipped to staging, generate a fresh one with alembic."
    result = shop.json(
        "add", "--title", title, "--classification", "correction", "--prevention", prevention
    )
    assert [each["id"] for each in result["related"]] == wanted
