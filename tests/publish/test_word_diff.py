"""Which words of two commands are marked as the change."""

import pytest

from memkb.publish.word_diff import compare


def in_brackets(pieces):
    return "".join(f"[{piece.text}]" if piece.is_changed else piece.text for piece in pieces)


@pytest.mark.parametrize(
    ("failed", "worked"),
    [
        ("cat [src]/app/a.py", "cat [lib]/app/a.py"),
        ("cat app/a.py", "cat [src]/app/a.py"),
        ("go test --tags=[a] .", "go test --tags=[b] ."),
        ("cd web && ls [web]/a", "cd web && ls a"),
        ("make [-C] x all", "[cd] x; make all"),
        ("cat a.py", "cat [']a.py[']"),
        ("grep a.py [-n]", "grep [-n] a.py"),
    ],
)
def test_only_the_words_that_changed_are_marked(failed, worked):
    unmarked = str.maketrans("", "", "[]")
    compared = compare(failed.translate(unmarked), worked.translate(unmarked))
    assert in_brackets(compared.failed) == failed
    assert in_brackets(compared.worked) == worked


def test_words_that_changed_beside_the_fix_are_not_marked():
    compared = compare("grep -n old a.py", "grep new src/a.py", fix="a.py src/a.py")
    assert in_brackets(compared.failed) == "grep -n old a.py"
    assert in_brackets(compared.worked) == "grep new [src]/a.py"


def test_very_long_commands_are_not_compared():
    start = "echo" + " word" * 1000
    assert in_brackets(compare(f"{start} a", f"{start} b").worked) == f"{start} b"
