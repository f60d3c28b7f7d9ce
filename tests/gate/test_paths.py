"""Paths that agents keep guessing."""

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
