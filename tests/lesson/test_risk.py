"""A lesson's risk, from all of its text."""

from memkb.lesson import risk


def test_a_quoted_error_advises_nothing_unless_it_is_a_script():
    body = "## Error\n```text\ntry --force\n```\n"
    assert risk.of({}, body) == ""
    assert risk.of({}, body.replace("text", "sh")) == "forces the action"


def test_only_a_reviewer_can_deny_a_risk():
    meta = {"tip": "Use `sudo make`.", "risk": "none"}
    assert risk.of(meta, "") == "raises privileges"
    assert risk.unstated(meta, "") == ""
