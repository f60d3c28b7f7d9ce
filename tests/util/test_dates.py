"""Times and dates as clients and people write them."""

import pytest

from memkb.util.dates import find_date, timestamp


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("on 2026-8-2", "2026-08-02"),
        ("LRN-20260822-001", "2026-08-22"),
        ("2026年8月22日", "2026-08-22"),
        ("03.04.2026", "2026-04-03"),
        ("22/08/2026", "2026-08-22"),
        ("08/22/2026", "2026-08-22"),
        ("04/04/2026", "2026-04-04"),
        ("Aug 22nd, 2026", "2026-08-22"),
        ("2026-02-30 or 22 August 2026", "2026-08-22"),
        ("03/04/2026", ""),
        ("120260822", ""),
    ],
)
def test_a_date_is_found_and_never_guessed(text, day):
    assert find_date(text) == day


@pytest.mark.parametrize(
    "value",
    [
        "2026-08-22T10:00:00.123Z",
        "2026-08-22t12:00:00+02:00",
        "2026-08-22 10:00 UTC",
        1787392800,
        1787392800000,
    ],
)
def test_any_form_of_a_time_becomes_one(value):
    assert timestamp(value) == "2026-08-22T10:00:00Z"


@pytest.mark.parametrize("value", [None, "soon", 1e30, []])
def test_what_is_no_time_gives_nothing(value):
    assert timestamp(value) == ""
