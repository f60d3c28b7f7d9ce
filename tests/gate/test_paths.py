"""Paths that agents keep guessing."""

import pytest
from support.rule_cases import failed, twice, worked
from support.rules import learn, stops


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


WHICH_PATH_WAS_MEANT = {
    "another extension": (
        twice(
            failed(("Read", {"file_path": "src/a.js"}), "File does not exist."),
            worked(("Read", {"file_path": "src/a.ts"}), "text"),
        ),
        ["src/a.js does not exist; use src/a.ts"],
    ),
    "a short name is like no other": (
        twice(
            failed(("Read", {"file_path": "src/io.py"}), "File does not exist."),
            worked(("Read", {"file_path": "src/audio.py"}), "text"),
        ),
        ["probing", "probing"],
    ),
    "a later call that failed too": (
        twice(
            failed(("Read", {"file_path": "src/cart.py"}), "File does not exist."),
            failed(("Read", {"file_path": "lib/cart.py"}), "File does not exist."),
        ),
        ["probing", "probing", "probing", "probing"],
    ),
    "a path that is only echoed": (
        twice(
            failed(("Read", {"file_path": "src/cart.py"}), "File does not exist."),
            worked("echo lib/cart.py"),
        ),
        ["probing", "probing"],
    ),
    "a file outside the project": (
        twice(
            failed(("Read", {"file_path": "/etc/cart.py"}), "File does not exist."),
            worked(("Read", {"file_path": "lib/cart.py"}), "text"),
        ),
        ["probing", "probing"],
    ),
    "a file of git's own": (
        twice(
            failed(("Read", {"file_path": ".git/MERGE_MSG"}), "File does not exist."),
            worked(("Read", {"file_path": "lib/MERGE_MSG"}), "text"),
        ),
        ["probing", "probing"],
    ),
    "a file that is written later": (
        twice(
            failed(("Read", {"file_path": "src/cart.py"}), "File does not exist."),
            worked(("Read", {"file_path": "lib/cart.py"}), "text"),
            worked(("Read", {"file_path": "src/cart.py"}), "text"),
        ),
        ["probing", "probing"],
    ),
    "a pattern for a folder too deep": (
        twice(
            failed(("Glob", {"pattern": "docs/api/*.md"}), "No files found"),
            worked(("Read", {"file_path": "docs/intro.md"}), "text"),
        ),
        ["docs/api does not exist; use docs"],
    ),
    "a misnamed folder and one file in it": (
        twice(
            failed(("Read", {"file_path": "test/cart.py"}), "File does not exist."),
            worked(("Read", {"file_path": "tests/cart.py"}), "text"),
        ),
        ["test does not exist; use tests"],
    ),
    "a like file in a folder that was never seen": (
        twice(
            failed(("Read", {"file_path": "web/cart.py"}), "File does not exist."),
            worked(("Read", {"file_path": "web/carts.py"}), "text"),
        ),
        ["web/cart.py does not exist; use web/carts.py"],
    ),
}


@pytest.mark.parametrize("case", WHICH_PATH_WAS_MEANT)
def test_which_path_was_meant(case):
    sessions, expected = WHICH_PATH_WAS_MEANT[case]
    learned = learn(*sessions)
    assert learned.told == expected
