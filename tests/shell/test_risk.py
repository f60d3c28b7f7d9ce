"""Whether a fix weakens safety."""

from memkb.shell import risk


def test_only_what_the_fix_adds_is_its_risk():
    assert risk.added("sudo make", "sudo make --force") == ["forces the action"]
    assert risk.added("sudo make", "sudo make all") == []


def test_a_plain_word_is_a_risk_in_code_but_not_in_prose():
    assert risk.in_advice("Run `db truncate` first.", "") == ["deletes files"]
    assert risk.in_advice("Logs may truncate it.", "") == []


def test_advice_may_speak_of_what_the_failed_call_did():
    assert risk.in_advice("Do not pass `--force`.", "git push --force") == []


def test_a_risk_is_found_where_a_long_text_is_cut():
    text = "x" * (risk.MAX_CHARS - 5) + " --no-verify"
    assert risk.in_advice(text, "") == ["skips checks"]


def test_leaving_out_a_guarding_flag_is_a_risk():
    assert risk.risk("deploy --dry-run", "Leave out `--dry-run`.") == "acts for real"
