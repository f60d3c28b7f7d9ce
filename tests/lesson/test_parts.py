"""Finding and setting the parts of a lesson's body."""

from memkb.lesson.parts import Part, sections, with_section


def test_a_subheading_ends_a_part_only_if_it_names_another():
    parts = sections("## Fix\nOne.\n### Also\n```\ntwo\n```\n### Why\nThree.\n## Solution\nFour.")
    assert parts["Resolution"] == Part("One.\n### Also\n```\ntwo\n```", ["two"])
    assert parts["Root cause"].text == "Three."


def test_a_part_is_added_before_the_source_then_changed_then_dropped():
    text = "---\ntitle: A\n---\n## Context\n\nHere.\n\n## Source\n\nThere.\n"
    added = with_section(text, "Root cause", "Old.")
    assert "Here.\n\n## Root cause\n\nOld.\n\n## Source" in added
    assert with_section(added, "Root cause", "New.") == added.replace("Old.", "New.")
    assert with_section(added, "Root cause", "") == text
