"""What an induced trigger stops, and what it lets pass."""

import pytest
from support import transcripts as t
from support.rule_cases import failed, once, pair, twice, worked
from support.rules import instead, learn, stops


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


def test_a_trigger_spares_what_the_history_shows_to_work():
    calls = pair("go build ./...", "go: cannot find main module", "cd src && go build ./...")
    lesson = learn(calls + [("go version", "go1", 0), ("go env GOPATH", "/go", 0)] * 2).lesson
    assert lesson.trigger == {"program": "go", "cwd": ".", "lacks": ["-C", "version", "env"]}
    assert stops(lesson, "go vet ./...") and not stops(lesson, "go vet ./...", folder="src")


def test_a_trigger_that_blocks_good_calls_is_dropped():
    assert learn([*t.PODS, *[("kubectl get pods --all", "web-1", 0)] * 3]).lesson.trigger is None


def test_the_whole_line_is_offered_with_its_change():
    lesson = learn(t.DIFF).lesson
    line = "cd web && for n in 1 2; do gh pr diff $n --stat | wc; done; gh pr diff --stat"
    assert instead(lesson, line) == line.replace("--stat", "--name-only")
    assert instead(lesson, "gh pr diff --stat; cat <<EOF\nx\nEOF") == ""


WHAT_A_TRIGGER_ASKS_FOR = {
    "a subcommand that stands after an operand": (
        twice(failed("ship app/x frob", 'unknown command "frob" for "ship"')),
        [{"program": "ship", "args": ["app/x", "frob"]}],
    ),
    "a script outside the project is no argument": (
        once(
            failed("python3 /opt/x/gen.py --fast", "unknown flag: --fast"),
            worked("python3 /opt/x/gen.py"),
        ),
        [{"program": "python3", "has": ["--fast"]}],
    ),
    "a flag that the fix adds must be absent": (
        twice(
            failed("pack out", "error: a license must be accepted"),
            worked("pack out --accept-license"),
        ),
        [{"program": "pack", "args": ["out"], "lacks": ["--accept-license"]}],
    ),
    "a folder that a flag chose": (
        once(
            failed("npm --prefix web run build", "npm error enoent Could not read package.json"),
            worked("cd app && npm run build"),
        ),
        [{"program": "npm", "has": ["--prefix"]}],
    ),
    "a bare denial is not narrowed to a flag": (
        [
            [worked("git push origin a")] * 2,
            [("git push --tags", "Hook PreToolUse:Bash denied this tool", None)],
            [("git push --tags", "Hook PreToolUse:Bash denied this tool", None)],
        ],
        [{"program": "git", "args": ["push"]}],
    ),
    "a pattern that a search looked for anywhere": (
        [[failed(("Glob", {"pattern": "**/tasks.md"}), "No files found")]] * 3,
        [{"tool": "*", "paths": ["**/tasks.md"], "missing": True}],
    ),
}


@pytest.mark.parametrize("case", WHAT_A_TRIGGER_ASKS_FOR)
def test_what_a_trigger_asks_for(case):
    sessions, expected = WHAT_A_TRIGGER_ASKS_FOR[case]
    learned = learn(*sessions)
    assert [each.trigger for each in learned.lessons] == expected


A_TRIGGER_HOLDS_NOTHING_OF_ONE_MOMENT = {
    "a folder": (
        twice(failed("cd /tmp/x && make lint", "make: *** No rule to make target 'lint'.  Stop.")),
        [],
    ),
    "an argument": (
        twice(
            failed("python3 run/1234567/gen.py --fast", "unknown flag: --fast"),
            worked("python3 run/1234567/gen.py"),
        ),
        [None],
    ),
    "a value": (
        twice(
            failed(("mcp__shop__find", {"shelf": "1234567"}), "shelf '1234567' is busy"),
            worked(("mcp__shop__find", {"shelf": "low"})),
        ),
        [],
    ),
}


@pytest.mark.parametrize("case", A_TRIGGER_HOLDS_NOTHING_OF_ONE_MOMENT)
def test_a_trigger_holds_nothing_of_one_moment(case):
    sessions, expected = A_TRIGGER_HOLDS_NOTHING_OF_ONE_MOMENT[case]
    learned = learn(*sessions)
    assert [each.trigger for each in learned.lessons] == expected
