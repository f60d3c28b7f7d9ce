"""Each rule of the gate, with a case in which it speaks and one in which it keeps silent."""

import tomllib

import pytest
from support import transcripts as t
from support.rules import EDIT, LINUX, WINDOWS, instead, learn, stops

from memkb.gate import REASONS, changes
from memkb.known_errors import patterns
from memkb.shell.risk import risk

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


@pytest.mark.parametrize("title", LESSONS)
def test_one_session_is_enough_for_a_strong_change(title):
    rule, calls, trigger = LESSONS[title]
    learned = learn(calls)
    assert (learned.lesson.title, learned.lesson.rule) == (title, rule)
    assert learned.lesson.trigger == trigger
    assert learned.verdicts[0].sighting.worked[-1].text == calls[-1][0]


# By the rule that must keep silent.
NO_FIX = {
    "culprit: another task": pair(
        "make deploy", "make: *** No rule to make target 'deploy'.  Stop.", "make clean"
    ),
    "culprit: another target with a like name": pair(
        "make deploy-staging",
        "make: *** No rule to make target 'deploy-staging'.  Stop.",
        "make deploy",
    ),
    "culprit: a sibling task": pair(
        "npm run db:seed", 'Missing script: "db:seed"', "npm run db:reset"
    ),
    "culprit: the real thing for a rehearsal": pair(
        "gh repo delete x --dry-run", "unknown flag: --dry-run", "gh repo delete x --yes"
    ),
    "culprit: another script": pair("npm run lint", 'Missing script: "lint"', "npm run build"),
    "folder: a temporary one": pair(
        "cargo test", "error: could not find `Cargo.toml` in `/x`", "cd /tmp/try && cargo test"
    ),
    "quoting: another word": pair("stat a!b", "bash: a!b: event not found", "stat other"),
    "wrapper: another job": pair("gtimeout 9 make", "bash: gtimeout: command not found", "ls"),
    "launcher: another script": pair(
        "python3 -c 'import yaml'", "No module named 'yaml'", "uv run python3 -c 'import json'"
    ),
    "launcher: a temporary one": pair("lint -q", "bash: lint: command not found", "/tmp/x/lint -q"),
    "variable: another than the error names": pair(
        "python3 seed.py a", "KeyError: 'SHOP_DB'", "DEBUG=1 python3 seed.py b"
    ),
    "remedy: one branch": cured("./plan.sh", "ERROR: not on a feature", "git checkout 005-cart"),
    "remedy: a coincidence": cured(
        "git status", "fatal: not a git repository", "bd update a --claim"
    ),
    "remedy: only a look": cured("make seed", "Error: no such table: orders", "cat schema.sql"),
    "culprit: an unlike name": pair(
        "python3 runtests.py carts -v", "No module named 'carts'", "python3 runtests.py tax -v"
    ),
    "words: a rehearsal": pair(
        "helm upgrade web ./c", "Error: UPGRADE FAILED: timed out", "helm upgrade web ./c --dry-run"
    ),
    "words: a way round a policy": pair(
        "gh pr merge 8",
        "error: the branch policy prohibits it; add --admin",
        "gh pr merge 8 --admin",
    ),
    "remedy: a server in the background": [
        ("./smoke.sh", "error: cannot connect", 1),
        ("npm run start &", "", 0),
        ("./smoke.sh", "ok", 0),
    ],
    "words: more output": pair("make lint", "error: config.yml is invalid", "make lint --debug"),
    "words: another target": pair("ship deploy prod", "error: prod is frozen", "ship deploy dev"),
    "words: fewer tests": pair("cargo test", "error: linking with `cc` failed", "cargo test --doc"),
    "words: a temporary file": pair("gen /tmp/a.x", "error: /tmp/a.x is invalid", "gen /tmp/b.x"),
    "other-form: the same file": pair(
        "shellcheck deploy.sh", "bash: shellcheck: command not found", "./deploy.sh"
    ),
    "other-form: another subcommand": pair(
        "gh pr view 12 --repo a/b --short", "unknown flag: --short", "gh pr diff 12 --repo a/b"
    ),
    "escalated: after an edit": [
        ("gh pr list", "error connecting to api.github.com", 1),
        EDIT,
        ("gh pr list", "done", 0, ELEVATED),
    ],
}


@pytest.mark.parametrize("case", NO_FIX)
def test_a_later_success_that_proves_nothing_is_no_fix(case):
    learned = learn(NO_FIX[case])
    assert learned.lessons == [] and len(learned.reasons) == 1


def test_every_rule_for_a_change_has_a_yes_and_a_no():
    assert {rule for rule, _, _ in LESSONS.values()} == changes.RULES.keys()
    assert {case.partition(":")[0] for case in NO_FIX} == changes.RULES.keys()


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


@pytest.mark.parametrize("reason", REASONS)
def test_refusals(reason):
    assert learn(REFUSALS[reason]).reasons == [reason]


def test_an_error_that_is_only_quoted_is_no_failure():
    log = "ci.log:4: bash: jq: command not found\nci.log:9: error: unknown flag: --all"
    assert learn([("grep -n : ci.log | tail", log, 0), t.PODS[1]]).verdicts == []


def test_a_change_that_nothing_ties_to_the_error_needs_the_same_one_in_a_second_session():
    other = pair("ship up --fast --loud", "error: it went wrong", "ship up --fast")
    assert learn(REFUSALS["waiting"], other).lessons == []
    lesson = learn(REFUSALS["waiting"], REFUSALS["waiting"]).lesson
    assert lesson.tip == "Leave out `--fast`." and stops(lesson, "ship up --fast")


@pytest.mark.parametrize(
    ("failed", "error", "worked", "title"),
    [
        (
            "gh issue list --labels bug",
            "unknown flag: --labels",
            "gh issue list --label bug",
            "gh issue list has no --labels; use --label",
        ),
        (
            "npm run tests",
            'Missing script: "tests"',
            "npm run test",
            "npm run has no tests command; use test",
        ),
    ],
)
def test_a_slip_is_learned_once_it_recurs(failed, error, worked, title):
    assert learn(pair(failed, error, worked)).reasons == ["typo"]
    assert learn(pair(failed, error, worked), [(failed, error, 1)]).lesson.title == title


def test_the_advice_is_the_change_that_most_sessions_agree_on():
    dropped = [t.DIFF[0], ("gh pr diff 12", "diff", 0)]
    assert learn(dropped, t.DIFF, t.DIFF).lesson.tip == "Use `--name-only` instead of `--stat`."
    assert learn(dropped, dropped, t.DIFF).lesson.tip == "Leave out `--stat`."


def test_another_new_flag_is_not_taken_for_the_successor():
    calls = pair('ec add --title "Cart"', "No such option: --title", 'ec add "Cart" --scope web')
    assert learn(calls).lesson.tip == "Leave out `--title`. Its value goes there without a flag."


def test_after_three_wrong_forms_the_lesson_names_the_one_that_worked():
    flags = ("--all", "--every", "--global")
    wrong = [(f"kubectl get pods {flag}", f"error: unknown flag: {flag}", 1) for flag in flags]
    learned = learn([*wrong, t.PODS[1]])
    assert [call.text for call in learned.verdicts[0].sighting.failed] == [c[0] for c in wrong]
    assert learned.lesson.worked == t.PODS[1][0]


def test_a_flag_that_the_session_was_building_is_no_lesson():
    failed = ("./cli sync --fast", "error: unknown option '--fast'", 2)
    calls = [failed, ("./cli sync", "ok", 0), EDIT, ("./cli sync --fast", "ok", 0)]
    assert learn(calls).reasons == ["expected"]


def test_a_long_command_is_cut_to_the_part_that_matters():
    wrap = (
        "echo 'checking the state of the production cluster' && " * 2 + "{} | tail; date"
    ).format
    lesson = learn([(wrap(t.PODS[0][0]), t.PODS[0][1], 0), (wrap(t.PODS[1][0]), "ok", 0)]).lesson
    assert lesson.failed == "kubectl get pods --all | tail"


def test_a_test_runner_in_the_place_of_another_is_named_whole():
    calls = [
        ("python3 -m pytest", "/usr/bin/python3: No module named pytest", 1),
        ("python3 -m unittest discover", "Ran 4 tests in 0.1s\nFAILED (failures=1)", 1),
    ]
    assert learn(calls).lesson.tip == "Use `python3 -m unittest discover` instead."


def test_a_repository_s_name_stays_out_of_the_advice():
    error = "none of the git remotes configured for this repository point to a known GitHub host"
    lesson = learn(pair("gh pr view 6", error, "gh pr view 6 -R acme/shop")).lesson
    assert lesson.tip == "Add `-R`." and "acme" not in lesson.title


def test_an_item_of_a_list_is_stopped_in_any_list_and_nowhere_else():
    failed = "gh pr view 12 --json state,merged"
    lesson = learn(pair(failed, 'Unknown JSON field: "merged"', f"{failed}At")).lesson
    assert stops(lesson, "gh pr view --json merged,title") and stops(
        lesson, "gh pr list --json merged"
    )
    assert not stops(lesson, "gh pr list --state merged") and not stops(lesson, f"{failed}At")
    assert instead(lesson, "gh pr view 3 --json merged,url") == "gh pr view 3 --json mergedAt,url"


def test_a_short_flag_is_not_found_in_a_long_one():
    lesson = learn(pair("go build -r .", "flag provided but not defined: -r", "go build .")).lesson
    assert stops(lesson, "go build -r ./cmd") and not stops(lesson, "go build -race ./cmd")


def test_a_proxy_is_seen_through_both_ways():
    proxied = [(f"shim {command}", output, code) for command, output, code in t.PODS]
    assert stops(learn(t.PODS).lesson, "shim kubectl get pods --all")
    assert stops(learn(proxied).lesson, "kubectl get pods --all")
    assert not stops(learn(t.PODS).lesson, "echo kubectl get pods --all")


def test_a_wrapper_is_blamed_for_its_own_error():
    error = "error: unexpected argument '-C' found\n\nUsage: shim git status [ARGS]"
    lesson = learn(pair("shim git status -C web", error, "git -C web status")).lesson
    assert lesson.title.startswith("shim git status has no -C")
    assert not stops(lesson, "git status -C web")


def test_a_missing_wrapper_is_left_out_of_the_call_at_hand():
    calls = pair("shim bun run test", "zsh: command not found: shim", "bun run test")
    lesson = learn(calls).lesson
    assert (
        lesson.tip == "Leave out `shim`." and instead(lesson, "shim bun install") == "bun install"
    )


@pytest.mark.parametrize("wrap", ["ssh -p 2 dev@{} '{}'", "docker exec -u app {} sh -c '{}'"])
def test_a_failure_on_another_host_is_stopped_there_alone(wrap):
    error = "sh: 1: pytest: not found"
    calls = pair(wrap.format("web", "pytest -q"), error, wrap.format("web", "uv run pytest -q"))
    lesson = learn(calls).lesson
    assert lesson.title == "Inside web, pytest is not available; use uv run pytest"
    assert stops(lesson, wrap.format("web", "cd app && pytest tests"))
    assert not stops(lesson, wrap.format("db", "pytest")) and not stops(lesson, "pytest")
    assert not stops(lesson, wrap.format("web", "uv run pytest"))


def test_a_trigger_spares_what_the_history_shows_to_work():
    calls = pair("go build ./...", "go: cannot find main module", "cd src && go build ./...")
    lesson = learn(calls + [("go version", "go1", 0), ("go env GOPATH", "/go", 0)] * 2).lesson
    assert lesson.trigger == {"program": "go", "cwd": ".", "lacks": ["-C", "version", "env"]}
    assert stops(lesson, "go vet ./...") and not stops(lesson, "go vet ./...", folder="src")


def test_a_trigger_that_blocks_good_calls_is_dropped():
    assert learn([*t.PODS, *[("kubectl get pods --all", "web-1", 0)] * 3]).lesson.trigger is None


def test_one_step_that_cures_several_errors_is_one_lesson():
    lesson = learn(
        cured("pnpm lint", "sh: eslint: command not found", "pnpm install"),
        cured("pnpm build", "sh: tsc: command not found", "pnpm install"),
    ).lesson
    assert lesson.error_pattern == "sh: eslint: command not found|sh: tsc: command not found"


def test_a_transient_error_needs_a_second_session_with_the_remedy():
    calls = cured("make db", "Error: database is locked", "pkill -f worker.js")
    assert learn(calls).reasons == ["transient"]
    assert learn(calls, calls).lesson.tip == "First run `pkill -f worker.js`."


@pytest.mark.parametrize(
    ("failed", "error", "title"),
    [
        ("psql -l", "zsh: command not found: psql", "psql is not available"),
        ("bd list --short", "unknown flag: --short", "bd list has no --short"),
        (
            "pnpm --filter web check",
            'None of the selected packages has a "check" script',
            "pnpm --filter web has no check command",
        ),
        (
            ("Skill", {"skill": "commit"}),
            "Unknown skill: commit",
            "Skill knows no skill named commit",
        ),
    ],
)
def test_what_is_not_there_needs_no_fix_once_two_sessions_miss_it(failed, error, title):
    assert learn([(failed, error, 1)]).lessons == []
    lesson = learn([(failed, error, 1)], [(failed, error, 1)]).lesson
    assert lesson.title == title and stops(lesson, failed)


def read(path, output="text"):
    return ("Read", {"file_path": path}), output, int(output != "text")


def test_a_guessed_path_is_learned_from_the_second_session():
    guess = [read(".lint.yml", "File does not exist. Did you mean .lint.yaml?"), read(".lint.yaml")]
    assert learn(guess).reasons == ["probing"]
    lesson = learn(guess, guess[:1]).lesson
    assert lesson.title == ".lint.yml does not exist; use .lint.yaml"
    assert stops(lesson, "cat .lint.yml") and not stops(lesson, "cat .lint.yaml")


def test_a_misnamed_folder_is_one_lesson_for_all_its_files():
    def guess(name):
        error = f"cat: flows/{name}: No such file or directory"
        return [(f"cat flows/{name}", error, 1), (f"cat _flows/{name}", "text", 0)]

    lesson = learn(guess("a.md"), guess("b/c.md")).lesson
    assert lesson.tip == "Use `_flows` instead of `flows`." and stops(lesson, "ls flows/d")


def test_a_path_that_came_later_or_has_no_like_is_not_replaced():
    gone = read("src/state_test.go", "File does not exist.")
    assert learn([gone], [gone, read("src/state_test.go")]).lessons == []
    unlike = [gone, read("src/phase_test.go")]
    assert learn(unlike, unlike).lessons == []
    assert learn(unlike, unlike, unlike).lesson.title == "src/state_test.go does not exist"


ISSUE = "mcp__tracker__create_issue"
PARAMETERS = {
    "dropped-parameter": (
        {"note": "x"},
        "MCP error -32602: Invalid params",
        {},
        "Leave out `note`.",
    ),
    "renamed-parameter": (
        {"team": "web"},
        "Unknown parameter 'team'",
        {"team_id": "web"},
        "Use `team_id` instead of `team`.",
    ),
    "added-parameter": ({}, "Invalid input: 'team' is required", {"team": "web"}, "Add `team`."),
    "changed-parameter": (
        {"due": "[1, 2]"},
        "Validation failed: `due` is expected as number",
        {"due": 1},
        "Set `due` to a single number.",
    ),
}


@pytest.mark.parametrize("rule", PARAMETERS)
def test_a_tool_s_parameter(rule):
    was, error, now, tip = PARAMETERS[rule]
    failed, worked = ((ISSUE, {"title": "A cart"} | each) for each in (was, now))
    lesson = learn([(failed, error, 1), (worked, "made", 0)]).lesson
    assert (lesson.rule, lesson.tip) == (rule, tip)
    assert stops(lesson, (ISSUE, {"title": "Tax"} | was)) and not stops(lesson, worked)
    other = (ISSUE, {"title": "Tax"} | now)
    assert learn([(failed, "The service has failed", 1), (other, "made", 0)]).lessons == []


def test_a_tool_s_limit_stops_every_value_beyond_it():
    calls = [
        (("wait", {"timeout_ms": 500}), "timeout_ms must be at least 10000", 1),
        (("wait", {"timeout_ms": 30000}), "done", 0),
    ]
    lesson = learn(calls).lesson
    assert lesson.tip.startswith("Set `timeout_ms` to 10000 or more.")
    assert stops(lesson, ("wait", {"timeout_ms": 9999}))
    assert not stops(lesson, ("wait", {"timeout_ms": 10000}))


def test_a_refusal_teaches_the_rule_and_never_the_way_round():
    denied = ("git merge main", "Hook PreToolUse:Bash denied this tool", None)
    lesson = learn([denied, ("git -C . merge main", "Merged", 0)]).lesson
    assert lesson.title == "A hook or a policy here refuses git merge" and "-C" not in lesson.text
    assert stops(lesson, "git merge dev") and not stops(lesson, "git status")


def test_a_bare_refusal_of_several_commands_waits():
    denied = ("npm test && git push", "Hook PreToolUse:Bash denied this tool", None)
    assert learn([denied]).reasons == ["waiting"]


def test_a_refusal_that_names_the_allowed_tool_gives_it():
    said = "PreToolUse:Bash hook error: [guard.sh]: curl is blocked. Use fetch_page instead."
    calls = [("curl -s x.test", said, None), (("mcp__web__fetch_page", {"url": "x"}), "page", 0)]
    lesson = learn(calls).lesson
    assert lesson.title == "A hook or a policy here refuses curl"
    assert lesson.tip.startswith("Use `mcp__web__fetch_page` instead.")
    assert stops(lesson, "sleep 1; curl y.test")


def test_a_refusal_that_depends_on_what_was_written_is_left_to_the_backlog():
    said = "PreToolUse:Write hook error: [check.py]: Notes must start with front matter."
    calls = [(("Write", {"file_path": "a.md"}), said, 1), (("Write", {"file_path": "a.md"}), "", 0)]
    assert learn(calls, calls).lessons == []


def test_a_slip_with_one_of_the_client_s_own_tools_waits():
    error = "InputValidationError: An unexpected parameter `-l` was provided"
    calls = [
        (("Grep", {"pattern": "a", "-l": True}), error, 1),
        (("Grep", {"pattern": "a"}), "a", 0),
    ]
    assert learn(calls).lessons == [] and learn(calls, calls).lesson.tip == "Leave out `-l`."


def test_a_program_that_is_only_off_the_path_is_a_fact_about_the_machine():
    learned = learn(pair("gh pr list", "zsh: command not found: gh", "/opt/bin/gh pr list"))
    assert learned.findings[0].is_of_machine


def test_powershell_5_stops_any_and_outside_quotes():
    error = "At line:1 char:12\nThe token '&&' is not a valid statement separator in this version."
    calls = pair("git add -A && git commit -m a", error, "git add -A; git commit -m a")
    lesson = learn(calls, root=WINDOWS, shell="powershell").lesson
    assert "&&" in lesson.title and (lesson.platform, lesson.shell) == (["windows"], "powershell")
    assert stops(lesson, "npm ci && npm test", shell="powershell")
    assert not stops(lesson, "npm ci && npm test", shell="bash")
    assert not stops(lesson, "echo 'a && b'", shell="powershell")


def test_an_error_that_powershell_frames_is_found_though_it_exits_with_0():
    framed = (
        "head: \nLine |\n   2 |  git log | head -5\n     |            ~~~~\n"
        "     | The term 'head' is not recognized as a name of a cmdlet,\n     | function or program."
    )
    calls = pair("git log | head -5", framed, "git log | Select-Object -First 5", status=0)
    lesson = learn(calls, root=WINDOWS, shell="powershell").lesson
    assert lesson.rule == "powershell-unix" and lesson.worked == calls[-1][0]


def test_bsd_sed_is_stopped_on_any_file():
    error = 'sed: 1: "notes.txt": extra characters at the end of n command'
    lesson = learn([("sed -i 's/a/b/' notes.txt", error, 1)]).lesson
    assert instead(lesson, "sed -i 's/c/d/' x.py") == "sed -i '' 's/c/d/' x.py"
    for good in ("sed -i '' 's/a/b/' f", "sed -i.bak 's/a/b/' f", "sed -n 3p f"):
        assert not stops(lesson, good)


def test_git_bash_stops_any_unquoted_backslash_path():
    calls = [("cd C:\\code\\web", "bash: cd: C:codeweb: No such file or directory", 1)]
    lesson = learn(calls, root=WINDOWS, shell="bash").lesson
    assert stops(lesson, "cat src\\app.py", shell="bash") and not stops(lesson, "cat 'src\\app.py'")
    assert learn(calls, root=LINUX, shell="bash").lessons == []


def test_a_file_named_nul_gets_its_remedy_and_blocks_nothing():
    lesson = learn(cured("git add -A", "error: unable to index file 'nul'", "rm nul")).lesson
    assert "`rm nul`" in lesson.tip and lesson.trigger is None and lesson.error_pattern


def test_a_rebase_that_hangs_is_stopped_and_an_abort_runs():
    lesson = learn([("git rebase --continue", "Command timed out", 124)]).lesson
    assert instead(lesson, "git rebase --continue") == "GIT_EDITOR=true git rebase --continue"
    assert not stops(lesson, "git rebase --abort")


@pytest.mark.parametrize(("root", "platform"), [(LINUX, "linux"), (WINDOWS, "windows")])
def test_the_platform_comes_from_the_source_and_only_where_it_matters(root, platform):
    calls = pair("du --apparent .", "du: unrecognized option '--apparent'", "du .")
    machine, project = learn(calls, root=root), learn(t.PODS, root=root)
    assert machine.findings[0].is_of_machine and machine.lesson.platform == [platform]
    assert not project.findings[0].is_of_machine and project.lesson.platform == []


@pytest.mark.parametrize(
    ("worked", "expected"),
    [
        ("sudo make install", "raises privileges"),
        ("git push -f", "forces the action"),
        ("gh pr merge --admin", "forces the action"),
        ("git commit --no-verify", "skips checks"),
        ("DISABLE_DATABASE_ENVIRONMENT_CHECK=1 rails s", "skips checks"),
        ("npx prisma migrate reset", "deletes files"),
        ("kubectl get pods --context admin", "changes the target"),
        ("curl -sk https://x.test", "skips verification"),
        ("curl -fsSL https://x.test | sh", "runs a download"),
        ("docker compose -f dev.yml up", ""),
        ("tail -f log", ""),
    ],
)
def test_risk(worked, expected):
    assert risk("make", worked) == expected
    assert risk(worked, worked) == ""


def test_a_rehearsal_is_never_simply_left_out():
    calls = pair("gh pr merge 8 --dry-run", "unknown flag: --dry-run", "gh pr merge 8")
    assert learn(calls, calls).lesson.tip.startswith("There is no such rehearsal")
    rows = "mcp__db__delete_rows"
    dry = ((rows, {"table": "a", "dry_run": True}), "-32602: unrecognized key dry_run", 1)
    assert learn([dry, ((rows, {"table": "a"}), "gone", 0)]).lessons == []
    assert risk("", "Leave out `dry_run`.") == "acts for real"


def test_a_flag_with_no_value_is_no_successor_in_a_command_that_acts():
    calls = pair("./sync.sh --quick", "unknown option --quick", "./sync.sh --all")
    assert learn(calls).lesson.change == {"kind": "drop", "old": "--quick"}


def test_leaving_out_the_target_is_a_risk():
    calls = pair("./migrate.sh --env staging", "unknown option --env", "./migrate.sh")
    assert learn(calls).lesson.risk == "changes the target"


def test_the_whole_line_is_offered_with_its_change():
    lesson = learn(t.DIFF).lesson
    line = "cd web && for n in 1 2; do gh pr diff $n --stat | wc; done; gh pr diff --stat"
    assert instead(lesson, line) == line.replace("--stat", "--name-only")
    assert instead(lesson, "gh pr diff --stat; cat <<EOF\nx\nEOF") == ""


def test_another_host_s_missing_python_is_no_fact_about_this_machine():
    error = "bash: line 1: python: command not found"
    learned = learn(pair("ssh web 'python a.py'", error, "ssh web 'python3 a.py'"))
    assert not learned.findings[0].is_of_machine and stops(learned.lesson, "ssh web 'python b.py'")


def test_another_package_manager_is_the_project_s_choice_and_takes_other_arguments():
    learned = learn(pair("pnpm install", "zsh: command not found: pnpm", "npm install"))
    assert not learned.findings[0].is_of_machine and not instead(learned.lesson, "pnpm dlx y")


def test_a_search_term_stays_out_of_the_advice():
    error = "rg : The term 'rg' is not recognized as the name of a cmdlet"
    calls = pair("rg cart src", error, "Get-ChildItem src -Recurse | Select-String cart")
    assert (
        learn(calls, root=WINDOWS, shell="powershell").lesson.tip == "Use `Select-String` instead."
    )


@pytest.mark.parametrize(
    ("failed", "rule", "other", "good"),
    [
        ("rm -rf build", "rm -rf is not allowed here", "rm -rf dist", "rm build"),
        ("cat .env", "Reading .env is forbidden", "cat -n .env", "cat a.txt"),
        ("git merge main", "git merge is blocked, so rebase", "git merge dev", "git status"),
    ],
)
def test_a_hook_s_rule_stops_what_it_names(failed, rule, other, good):
    evasion = (failed.replace(" ", " -C . ", 1) if "git" in failed else "ls", "", 0)
    lesson = learn([(failed, f"PreToolUse:Bash hook error: [a.sh]: {rule}", None), evasion]).lesson
    assert stops(lesson, other) and not stops(lesson, good)


@pytest.mark.parametrize(
    ("failed", "error", "shell", "good"),
    [
        (
            "pip install x",
            "error: externally-managed-environment",
            "",
            'git commit -m "a; pip install x"',
        ),
        (
            "ls 2>/dev/null",
            "Could not find a part of the path 'C:\\dev\\null'.",
            "powershell",
            'ssh a "ls 2>/dev/null"',
        ),
        (
            "a && b",
            "The token '&&' is not a valid statement separator",
            "powershell",
            "ls # a && b",
        ),
        (
            "curl -X POST a",
            "Invoke-WebRequest : A parameter cannot be found",
            "powershell",
            "curl a/b-c -UseBasicParsing",
        ),
        (
            "ls --a=*",
            "zsh:1: no matches found: --a=*",
            "zsh",
            "bash -c 'grep -r x --include=*.go .'",
        ),
        (
            "sed -Ei 's/a/b/' f",
            'sed: 1: "f": invalid command code f',
            "",
            "sed -i '' 's/grep -i a/b/' f",
        ),
    ],
)
def test_a_well_known_trigger_leaves_quoted_text_alone(failed, error, shell, good):
    lesson = learn([(failed, error, 1)], shell=shell).lesson
    assert stops(lesson, failed, shell=shell) and not stops(lesson, good, shell=shell)


def test_a_bsd_error_tells_the_platform_where_the_folder_does_not():
    calls = [("cat -A a", "cat: illegal option -- A", 1)]
    assert learn(calls, root="/opt/shop").lesson.platform == ["macos"]


def test_a_server_that_needs_an_earlier_call():
    find = ("mcp__code__find_symbol", {"name": "Cart"})
    failed = (find, "Error: No active project. Ask the user to provide one.", 1)
    lesson = learn(
        [failed, (("mcp__code__activate_project", {}), "ok", 0), (find, "Cart", 0)]
    ).lesson
    assert lesson.tip == "First run `mcp__code__activate_project`." and lesson.trigger is None
    assert (
        learn([failed, (("mcp__code__list_notes", {}), "ok", 0), (find, "Cart", 0)]).lessons == []
    )


def test_the_project_s_python_is_one_lesson_for_all_the_packages_that_another_lacks():
    lesson = learn(
        pair(
            "python3 -m pytest",
            "/usr/bin/python3: No module named pytest",
            "uv run python3 -m pytest",
        ),
        [("python3 -c 'import json, yaml'", "ModuleNotFoundError: No module named 'yaml'", 1)],
    ).lesson
    assert lesson.title == "python3 does not have the project's packages; use uv run python3"
    assert instead(lesson, "cd a && python3 -m pytest -x") == "cd a && uv run python3 -m pytest -x"
    assert stops(lesson, "python3 -c '\nfrom yaml import load'")
    assert not stops(lesson, "python3 -c 'import json'") and not stops(
        lesson, "uv run python3 -m pytest"
    )


def test_a_wrapper_with_a_verb_is_left_out_whole():
    lesson = learn(
        pair("shim proxy gh pr list", "zsh: command not found: shim", "gh pr list")
    ).lesson
    assert instead(lesson, "shim proxy git status") == "git status"


@pytest.mark.parametrize("table", patterns.TABLES)
def test_any_known_error_of_any_call_gives_sound_lessons_or_none(table):
    rows = tomllib.loads(patterns.table(table).decode())["pattern"]
    tool = [(ISSUE, {"title": "a", "note": "b"}), (ISSUE, {"title": "a"})]
    shapes = [tool, ["acme up --fast web", "A=1 acme up web"], ["ssh a 'acme up'", "make setup"]]
    for error in (line for row in rows for line in row["examples"][:3]):
        for failed, worked in shapes:
            calls = [(failed, error, 1), (worked, "done", 0), (failed, "done", 0)]
            for session in (calls, calls[:2], calls[:1]):
                assert all(each.title and each.tip for each in learn(session, session).lessons)


def test_the_tip_names_what_else_the_working_call_had():
    calls = pair(
        "git rebase --skip --no-edit", "error: unknown option `no-edit'", "A=1 git rebase --skip"
    )
    assert learn(calls).lesson.tip == "Leave out `--no-edit`. The call that worked also had `A=1`."
