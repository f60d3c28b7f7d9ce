"""What an induced trigger stops, and what it lets pass."""

from support import transcripts as t
from support.rule_cases import pair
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
