"""What common commands are known to do."""

import pytest
from support.actions import step

from memkb.shell import programs


@pytest.mark.parametrize(
    ("question", "yes", "no"),
    [
        (programs.only_looks, "sed -n 1p a", "sed -i s/a/b/ a"),
        (programs.only_looks, "git log", "git push"),
        (programs.edits, "echo x > a", "make > log"),
        (programs.prints_files, "git diff", "git status"),
        (programs.is_probe, "node -v", "grep -v"),
        (programs.installs, "uv add requests", "svn add a"),
        (programs.sets_up, "./scripts/db-setup.sh", "./scripts/report.sh"),
        (programs.runs_tests, "npm run test:unit", "ls tests"),
        (programs.is_inline, "uv run python -c 1", "python a.py"),
        (programs.chosen_folder, "pnpm --filter web test", "pnpm -r test"),
    ],
)
def test_each_question_tells_two_similar_commands_apart(question, yes, no):
    assert question(step(yes))
    assert not question(step(no))
