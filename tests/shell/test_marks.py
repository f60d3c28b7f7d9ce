"""Marks of syntax, as a trigger finds them."""

import pytest
from support.actions import sh

from memkb.lesson import trigger


@pytest.mark.parametrize(
    ("mark", "marked", "plain"),
    [
        ("root-path", "git add web/a.js", "cd .. && git add web/a.js"),
        ("root-path", "cd web && ls", "echo web/a.js"),
        ("root-path", "grep -r x web", "grep -r web ."),
        ("literal-glob", "grep -r x --include=*.py .", "grep -r x --include='*.py' ."),
        ("literal-glob", "gh api a/b?ref=main", "ls *.md"),
        ("literal-glob", "git add app/[id]/a.ts", "echo $? ${a[0]}"),
        ("literal-glob", "find . -name *.py", "noglob find . -name *.py"),
        ("literal-glob", "find . -name *.py", "bash -c 'find . -name *.py'"),
        ("equals-word", "echo ====", "echo '====' a=b"),
        ("backticks", 'rg "use `x`"', "rg 'use `x`'"),
        ("backslash-path", "cd C:\\code", "cd 'C:\\code'"),
        ("and-or", "a && b", "echo 'a && b'"),
        ("heredoc", "python - <<PY\n1\nPY", "echo '<<'"),
        ("multiline", 'python -c "\n1"', "a\nb"),
    ],
)
def test_a_mark_is_seen_only_where_the_shell_sees_it(mark, marked, plain):
    form = {"marks": [mark]}
    assert trigger.fits(form, sh(marked, "web"))
    assert not trigger.fits(form, sh(plain, "web"))
