"""A secret that was seen once is hidden wherever it recurs."""

from pathlib import Path

import pytest

from memkb.util.redact import Redactor

VALUE = "Zq8" + "x7Kp2" * 7  # put together here, so that no scanner takes this file for a leak


@pytest.mark.parametrize("others", [0, 20])
def test_a_secret_given_in_one_text_is_hidden_in_another(others):
    first, *_, last = Redactor().redact(f"refused {VALUE}", *["ls"] * others, f"TOKEN={VALUE}")
    assert (first, last) == ("refused [REDACTED:secret]", "TOKEN=[REDACTED:secret]")


def test_a_plain_word_is_a_secret_only_where_it_stood():
    assert Redactor().redact("PASSWORD=postgres", "start postgres")[1] == "start postgres"


def test_a_fingerprint_finds_a_secret_again_and_does_not_hold_it():
    first = Redactor()
    first.learn(f"TOKEN={VALUE}")
    assert "x7Kp2" not in str(first.fingerprints)
    later = Redactor(fingerprints=first.fingerprints)
    assert later.redact(f"Z{VALUE}", VALUE[:-1] + "!") == ["Z[REDACTED:secret]", VALUE[:-1] + "!"]


def test_no_secret_reaches_anything_that_memkb_writes(shop, home):
    key = "AKIA" + "Q7" * 8
    failed = f"API_TOKEN={VALUE} deploy push --key-id {key} --fast"
    worked = failed.replace("--fast", f"--password {VALUE}")
    shop.learn(
        (failed, f"unknown flag: --fast (as {VALUE} in /home/ann/shop)", 1),
        (worked, "ok", 0),
        approve=True,
    )
    shop.memkb("capture", "--cmd", failed, "--exit", 1, "--output", VALUE)
    shop.after(failed, f"unknown flag: --fast {VALUE}", failed=True)
    assert "[REDACTED:" in shop.memkb("show", "deploy-push")
    written = shop.git("log", "--all", "-p").encode()
    for path in (*home.rglob("*"), *shop.path.rglob("*")):
        written += str(path.name).encode() + (Path(path).read_bytes() if path.is_file() else b"")
    assert not [
        leak for leak in (b"x7kp2", key.lower().encode(), b"/home/ann") if leak in written.lower()
    ]


def test_a_secret_that_holds_another_goes_whole():
    given = f"TOKEN={VALUE} PASSWORD={VALUE}-and-more"
    assert Redactor().redact(given, f"{VALUE}-and-more")[1] == "[REDACTED:secret]"
