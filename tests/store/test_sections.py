"""Where a reference file is cut."""

from memkb.store import sections

LONG = "word " * 300


def cut(text):
    return sections.cut("reference/guide.md", text.encode())


def test_a_section_is_titled_by_the_file_and_its_heading():
    assert cut("# Helm\nOne\n## Empty\n## Undo\nTwo") == [("Helm", "One"), ("Helm: Undo", "Two")]
    assert cut("---\na: b\n---\nOne") == [("guide", "One")]


def test_a_long_section_is_cut_between_paragraphs_but_keeps_its_examples():
    example = "```\na\n\nb\n```"
    first, second = cut(f"{LONG}\nsame paragraph\n\n{example}\n\nNext\n\nLast")
    assert first.text.endswith(example)
    assert second.text == "Next\n\nLast"
