"""A lesson's change alters the words that it names, and no others."""

import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.folder import Folder
from support.recalling import BAD, GOOD

from memkb.lesson import rewrite
from memkb.lesson.action import Root

SWAP = {"kind": "replace", "old": "--all", "new": "--all-namespaces"}

PODS = {"program": "kubectl", "args": ["get"], "has": ["--all"]}


def rewritten(line, fix=SWAP, form=PODS, shell="bash"):
    found = rewrite.rewrite(fix, form, line, Root("/r").command(line, "/r", shell))
    return found and found.line


@pytest.mark.parametrize(
    ("fix", "line", "wanted"),
    [
        (SWAP, f"echo '{BAD}'; {BAD}", f"echo '{BAD}'; {GOOD}"),
        (SWAP, f"{BAD}=true", f"{GOOD}=true"),
        (SWAP, f"cat <<E\n E\n{BAD}\nE\n{BAD}", f"cat <<E\n E\n{BAD}\nE\n{GOOD}"),
        (SWAP, f"cat <<E\n E\n{BAD}", None),
        (SWAP | {"new": "$(id)"}, BAD, None),
        (SWAP | {"new": "-A; id"}, BAD, None),
        (SWAP | {"new": "*"}, BAD, None),
        ({"kind": "first", "new": "id"}, BAD, None),
        ({"kind": "drop", "old": "--all"}, f"{BAD} -o x", "kubectl get pods -o x"),
        ({"kind": "drop", "old": "--all"}, "kubectl get \\\n--all -w", "kubectl get \\\n -w"),
        ({"kind": "drop", "old": "--all"}, "kubectl get --grep --all -w", None),
        ({"kind": "replace", "old": "up", "new": "upAt"}, f"{BAD} -o a,up --jq .up", None),
        ({"kind": "replace", "old": "up", "new": "upAt"}, f"{BAD} -o a,up", f"{BAD} -o a,upAt"),
        ({"kind": "drop", "old": "--all …"}, f"{BAD} 'a b' -w", "kubectl get pods -w"),
        ({"kind": "drop", "old": "--all …"}, f"{BAD} -w", None),
        ({"kind": "drop", "old": "--all …"}, f"{BAD} $(id)", None),
        ({"kind": "drop", "old": "--dry-run"}, f"{BAD} --dry-run", None),
        ({"kind": "drop", "old": "--namespace …"}, f"{BAD} --namespace a", None),
        ({"kind": "drop", "old": "-w"}, f"{BAD} -Aw", None),
        ({"kind": "drop", "old": "-i"}, f"env -i {BAD} -i", f"env -i {BAD}"),
        ({"kind": "add", "old": "get", "new": "-w"}, BAD, "kubectl get -w pods --all"),
        ({"kind": "add", "old": "top", "new": "-w"}, BAD, None),
        ({"kind": "add", "new": "-w"}, f"{BAD} 2>&1", f"{BAD} -w 2>&1"),
        ({"kind": "add", "new": "-w"}, f"{BAD} -- x", None),
        ({"kind": "quote"}, f"{BAD} --label=a* b*", f"{BAD} --label='a*' b*"),
        ({"kind": "quote"}, f"{BAD} --label=*.{{a,b}}", None),
        (
            {"kind": "replace", "old": "kubectl", "new": "k3s kubectl"},
            f"A=1 {BAD}",
            f"A=1 k3s {BAD}",
        ),
    ],
)
def test_a_change_is_made_exactly_or_not_at_all(fix, line, wanted):
    assert rewritten(line, fix) == wanted


def test_a_powershell_line_is_rewritten_in_place():
    line = f"$env:A = 'é'; {BAD} | Select-Object -First 3"
    assert rewritten(line, shell="powershell") == line.replace(BAD, GOOD)


# Lines are made twice from the same parts: with a command at fault, and with it as it should be.
SHOW = {"program": "show", "args": ["get"]}

CHANGES = [
    (SWAP, {"has": ["--all"]}, "--all", "--all-namespaces"),
    ({"kind": "drop", "old": "--all"}, {"has": ["--all"]}, "-x --all", "-x"),
    ({"kind": "drop", "old": "--in …"}, {"has": ["--in"]}, "-x --in 'a b'", "-x"),
    ({"kind": "add", "old": "-x", "new": "-y"}, {"has": ["-x"]}, "-x", "-x -y"),
    ({"kind": "quote"}, {"marks": ["literal-glob"]}, "--in=*.py", "--in='*.py'"),
]

WORDS = ["pods", "'é  ü'", '"a $A"', "'show get BAD'", '"show get BAD;"', "a\\ b", "$'x\\n'", "''"]

PLACES = [
    "CALL",
    "A=1 CALL 2>&1",
    "timeout 5 CALL </dev/null",
    "CALL | cat",
    "true && CALL || true",
    "(cd . ; CALL)",
    "{ CALL; }",
    'echo "$(CALL)"',
    "echo $(echo é; CALL | cat)",
    "cat <(CALL)",
    "for i in 1 2; do CALL; done",
    "if CALL; then :; fi",
    "CALL <<'E'\nshow get BAD\nE",
    "CALL; cat <<E\n\tE\nshow get BAD\nE",
    "cat <<-E | cat\n\tshow get BAD 'é\n\tE\nCALL",
    "echo 'show get BAD' \"\nshow get BAD\n\" # show get BAD\nCALL",
]

_words = st.lists(st.sampled_from(WORDS), max_size=3)

_parts = st.tuples(
    st.sampled_from(PLACES), _words, _words, st.sampled_from([" ", "  ", " \\\n ", " \\\n"])
)

LINES = st.tuples(st.sampled_from(CHANGES), st.lists(_parts, min_size=1, max_size=3))


def both_lines(change, parts):
    *_, bad, good = change
    return [
        "\n".join(
            place.replace("CALL", gap.join(["show", "get", *before, words, *after]))
            for place, before, after, gap in parts
        ).replace("BAD", bad.replace("'", ""))
        for words in (bad, good)
    ]


@given(LINES)
def test_a_repair_changes_only_the_words_that_its_change_names(case):
    (fix, form, *_), _ = case
    bad, good = both_lines(*case)
    assert rewritten(bad, fix, SHOW | form) == good


@pytest.mark.parametrize("shell", ["bash", pytest.param("zsh", marks=pytest.mark.tools)])
def test_in_a_real_shell_the_program_gets_the_change_and_nothing_else(shell, tmp_path):
    show = Folder(tmp_path).write("bin/show", '#!/bin/sh\nprintf "<%s>" "$@"; echo\n')
    show.chmod(0o755)
    env = {"PATH": f"{show.parent}:{os.environ.get('TEST_TOOLS', '')}:/usr/bin:/bin"}
    ran = {
        "--all-namespaces": "--all-namespaces",
        "-x": "-x",
        "-x -y": "-x><-y",
        "--in='*.py'": "--in=*.py",
    }

    def run(line, program=shell):
        return subprocess.run(
            [program, "-c", line], env=env, capture_output=True, text=True, check=True
        ).stdout

    @given(LINES)
    def check(case):
        (fix, form, bad, good), parts = case
        line = both_lines(*case)[0]
        marked = both_lines((bad, "HERE"), parts)[1]
        assert run(rewritten(line, fix, SHOW | form, shell)) == run(marked).replace(
            "HERE", ran[good]
        )

    check()
