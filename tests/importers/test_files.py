"""Notes that are not saved as UTF-8."""

import pytest

NOTE = "# Lessons\n\n- The café service needs Redis, or it will not start on a fresh clone.\n"


@pytest.mark.parametrize(
    ("encoding", "guessed"), [("utf-8", ""), ("utf-16", ""), ("cp1252", "cp1252")]
)
def test_a_guess_is_named_and_the_source_still_matches(shop, encoding, guessed):
    path = shop.write("lessons.md", NOTE.encode(encoding))
    said = shop.call("import", "--dry-run", path).stderr
    assert (f"read as {guessed}" in said) == bool(guessed)
    result = shop.json("import", path)
    assert result["sources"][0]["guessed_encoding"] == guessed
    shown = shop.memkb("show", result["lessons"][0]["id"], "--source")
    assert "still matches" in shown and "3  - The café" in shown
