"""Sessions for the rules: those that teach a lesson, and those that must not."""

from support import transcripts as t
from support.rules import EDIT

ELEVATED = {"elevated": True}


def pair(failed, error, worked, status=1, **facts):
    return [(failed, error, status), ("git status", "clean", 0), (worked, "done", 0, facts)]


def cured(failed, error, remedy):
    return [(failed, error, 1), (remedy, "", 0), (failed, "done", 0)]


# By title: the rule, the session, and the trigger.
LESSONS = {
    "kubectl get has no --all; use --all-namespaces": (
        "culprit",
        list(t.PODS),
        {"program": "kubectl", "args": ["get"], "has": ["--all"]},
    ),
    "mvn verify has no --quick; leave it out": (
        "culprit",
        pair("mvn verify --quick", "Unrecognized option: --quick", "mvn verify"),
        {"program": "mvn", "args": ["verify"], "has": ["--quick"]},
    ),
    "k6 run has no --users; use --vus": (
        "culprit",
        pair("k6 run --users 10 load.js", "unknown flag: --users", "k6 run --vus 10 load.js"),
        {"program": "k6", "args": ["run"], "has": ["--users"]},
    ),
    "flask run has no --bind; use --host": (
        "culprit",
        pair("flask run --bind ::1", "Error: No such option: --bind", "flask run --host ::1"),
        {"program": "flask", "args": ["run"], "has": ["--bind"]},
    ),
    "npm run has no tests command; use test:unit": (
        "culprit",
        pair("npm run tests", 'npm error Missing script: "tests"', "npm run test:unit"),
        {
            "program": "npm",
            "args": ["run", "tests"],
            "lacks": ["--prefix", "--workspace", "--workspaces", "-w"],
            "cwd": ".",
        },
    ),
    "ruff has no src command; use check src": (
        "culprit",
        [
            ("ruff src", "error: unrecognized subcommand 'src'", 2),
            ("ruff check src", "a.py:1:1: F401 unused\nFound 1 error.", 1),
        ],
        {"program": "ruff", "args": ["src"]},
    ),
    "cargo test finds no project in the folder that it runs in; run it in core": (
        "folder",
        pair("cargo test", "error: could not find `Cargo.toml` in `/x`", "cd core && cargo test"),
        {"program": "cargo", "cwd": ".", "lacks": ["--manifest-path"]},
    ),
    "The shell cannot run stat as written; quote it": (
        "quoting",
        pair("stat a!b", "bash: a!b: event not found", "stat 'a!b'"),
        None,
    ),
    "gtimeout is not available; leave it out": (
        "wrapper",
        pair("gtimeout 60 make check", "bash: gtimeout: command not found", "make check"),
        {"program": "gtimeout", "missing": True},
    ),
    "pytest is not available; use uv run pytest": (
        "launcher",
        pair("pytest -q", "bash: pytest: command not found", "uv run pytest -q"),
        {"program": "pytest", "missing": True},
    ),
    "release.sh is denied access; use sh release.sh": (
        "launcher",
        pair("./release.sh", "bash: ./release.sh: Permission denied", "sh release.sh"),
        None,
    ),
    "mpirun is not available; use srun": (
        "launcher",
        pair("mpirun -n 4 ./solve", "bash: mpirun: command not found", "srun -n 4 ./solve"),
        {"program": "mpirun", "missing": True},
    ),
    "seed.py needs SHOP_DB to be set; set SHOP_DB=dev.db": (
        "variable",
        pair("python3 seed.py", "KeyError: 'SHOP_DB'", "env SHOP_DB=dev.db python3 seed.py"),
        None,
    ),
    "go test sometimes needs TZ=UTC": (
        "variable",
        pair("go test ./...", "--- FAIL: TestClock", "TZ=UTC go test ./..."),
        None,
    ),
    "lint.py cannot find yaml; first run pip install pyyaml": ("remedy", list(t.YAML), None),
    "The database has no table or column orders; first run make migrate": (
        "remedy",
        cured("make seed", "Error: no such table: orders", "make migrate"),
        None,
    ),
    "npm run build needs another runtime version; first run nvm use 20": (
        "remedy",
        cured("npm run build", "npm error Unsupported engine", "nvm use 20"),
        None,
    ),
    "mpicc is not available; first run module load openmpi": (
        "remedy",
        cured("mpicc solve.c", "bash: mpicc: command not found", "module load openmpi"),
        {"program": "mpicc", "missing": True},
    ),
    "runtests.py cannot find carts; use carts_tests": (
        "culprit",
        pair(
            "python3 runtests.py carts -v",
            "ModuleNotFoundError: No module named 'carts'",
            "python3 runtests.py carts_tests -v",
        ),
        {"program": "python3", "args": ["runtests.py"], "has": ["carts"]},
    ),
    "deployer up sometimes needs --region eu": (
        "words",
        pair("deployer up web", "refusing: a region must be chosen", "deployer up web --region eu"),
        None,
    ),
    "tree is not available; use find": (
        "other-form",
        pair("tree src -d", "zsh: command not found: tree", "find src -type d"),
        {"program": "tree", "missing": True},
    ),
    "gh fails in the sandbox; ask to run it outside": (
        "escalated",
        pair("gh pr list", "error connecting to api.github.com", "gh pr list", **ELEVATED),
        {"program": "gh", "sandboxed": True},
    ),
}


REFUSALS = {
    "waiting": pair("ship up --fast --loud", "error: it went wrong", "ship up --loud"),
    "transient": [
        ("curl -f api.test/x", "curl: (22) The requested URL returned error: 503", 22),
        ("curl -f api.test/x", "ok", 0),
    ],
    "retry": [("make site", "make: *** [site] Error 2", 2), ("make site", "done", 0)],
    "code_fix": [("pytest", "FAILED a.py::test_sum\n1 failed", 1), EDIT, ("pytest -q", "ok", 0)],
    "expected": [("which helm", "", 1), ("which kubectl", "/bin/kubectl", 0)],
    "probing": pair(
        "cat src/main.py", "cat: src/main.py: No such file or directory", "cat main.py"
    ),
    "typo": [("git stauts", "git: 'stauts' is not a git command.", 1), ("git status", "clean", 0)],
    "cancelled": [("rm -r build", "The user doesn't want to proceed", None), ("rm -r b/t", "", 0)],
    "unresolved": [t.PODS[0], ("kubectl apply -f web.yaml", "created", 0)],
    "no_error": [("./check.sh", "", 1)],
}


def failed(call, error, **facts):
    return call, error, 1, facts


def worked(call, output="done", **facts):
    return call, output, 0, facts


def once(*calls):
    return [list(calls)]


def twice(*calls):
    """The same calls in two sessions."""
    return [list(calls), list(calls)]


def looks(number):
    """Commands that only put a distance between two others."""
    return [worked(f"ls docs/{n}") for n in range(number)]
