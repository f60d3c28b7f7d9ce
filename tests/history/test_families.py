"""Which failures are taken to have one cause."""

import pytest
from support.history import HOOK, calls_of

from memkb.history import families


def missing(path, *folder):
    return (f"cat {path}", f"cat: {path}: No such file or directory", 1, *folder)


@pytest.mark.parametrize(
    ("one", "other", "is_one_cause"),
    [
        (
            ("ls *.a", "zsh:1: no matches found: *.a", 1),
            ("rm b/*", "(eval):2: no matches found: b/*", 1),
            True,
        ),
        (
            ("rg a", "bash: rg: command not found", 127),
            ("rg b", "zsh: command not found: rg", 127),
            True,
        ),
        (
            ("rg a", "bash: rg: command not found", 127),
            ("fd b", "bash: fd: command not found", 127),
            False,
        ),
        (("gh x --a", "unknown flag: --a", 1), ("gh x --b", "unknown flag: --b", 1), False),
        (("git merge a", HOOK, None), ("cd x && git merge b", HOOK, None), True),
        (("git merge a", HOOK, None), ("rm -r b", HOOK, None), False),
        (
            missing("cmd/a.go"),
            (("Read", {"file_path": "cmd/b.go"}), "File does not exist.", None),
            True,
        ),
        (missing("cmd/a.go"), missing("lib/b.go"), False),
        (missing("src/a.go"), missing("src/b.go"), False),
        (missing("web/a.js", "web"), missing("api/b.go", "api"), True),
    ],
)
def test_a_family_is_failures_with_one_cause(tmp_path, one, other, is_one_cause):
    calls = calls_of(tmp_path, [("cat src/main.go", "", 0), one], [("ls", "", 0), other])
    assert len(families.group(calls)) == (1 if is_one_cause else 2)
