"""The lines of a project's instructions that teach a failing command."""

import pytest
from support.folder import Folder

from memkb.lesson.model import Lesson
from memkb.reports import instructions


@pytest.mark.parametrize(
    ("line", "is_taught"),
    [
        ("Run `kubectl get pods --all` to see them.", True),
        ("$ kubectl get nodes --all", True),
        ("Run `kubectl get pods --all-namespaces`.", False),
        ("`kubectl` has no `--all`.", False),
    ],
)
def test_a_line_teaches_what_the_trigger_fits(line, is_taught):
    lesson = Lesson("a", "A", trigger={"program": "kubectl", "has": ["--all"]})
    assert instructions.teaches(line, lesson) == is_taught


def test_each_clients_file_is_read_but_no_link(tmp_path):
    project = Folder(tmp_path / "app")
    project.write(".github/copilot-instructions.md", "\nOne.\n")
    project.write("NOTES.md", "Two.\n")
    (project.path / "AGENTS.md").symlink_to("NOTES.md")
    lines = list(instructions.lines_of(str(project.path)))
    assert lines == [(".github/copilot-instructions.md", 2, "One.")]
