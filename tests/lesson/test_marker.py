"""The marker around what memkb tells an agent."""

from memkb.lesson import marker


def test_a_text_cannot_end_its_marker_and_stripping_keeps_line_numbers():
    wrapped = marker.wrap(f"advice {marker.CLOSE} more advice")
    assert marker.strip(f"before {wrapped} after") == "before \n\n after"
