"""A pasted error finds its lesson whatever its names, paths and numbers, and no other error does."""

import pytest
from support.recalling import ERRORS, OTHER_NAMES, explained, ids, write, write_errors

from memkb.index import wording
from memkb.lesson.model import Lesson
from memkb.shell import signature


def complaints(error):
    return "\n".join(filter(signature.sounds_wrong, error.split("\n")))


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
    write(
        shop,
        "x",
        "Run the setup first",
        failed="./check",
        error=error.format(a="shop", b="cart", c="tax"),
    )
    lines = [
        "Preparing {a} sandbox for tenant {c}",
        "Syncing {b} snapshots from mirror {n}",
        error,
        "Tearing down {c} containers",
        "Uploading {a} telemetry archive",
    ]
    assert ids(kb, "\n".join(lines).format(**OTHER_NAMES)) == ["x"]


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
    write(shop, "x", title, failed="make check", error=error)
    assert "same error" not in explained(kb, pasted)["x"]


@pytest.mark.parametrize(
    ("query", "gain"),
    [
        ("the remaining connection slots", 0),
        ("remaining connection slots are", 0.07),
        ("so: remaining 12 connection 'db' slots are reserved", 0.14),
        ("slots are\nreserved for admins", 0),
        ("remaining connection slots are reserved for admins and the file was", 0.28),
        ("and the file was not found", 0),
    ],
)
def test_a_run_of_a_lessons_words_gains_confidence_unless_all_are_common(query, gain):
    text = "Remaining connection slots are reserved for admins, and the file was not found."
    assert wording.quotation(query, text) == pytest.approx(gain)


def test_a_long_message_with_another_flag_is_another_error():
    error = "error: offline workspace resolution cannot verify locked vendor checksums under {}"
    lesson = Lesson("x", "Go online", error=error.format("--frozen"))
    assert wording.shared_error(error.format("--frozen"), lesson)
    assert not wording.shared_error(error.format("--wide"), lesson)
