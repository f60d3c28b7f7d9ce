import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkb.lesson import trigger
from memkb.lesson.action import Action
from memkb.shell import parse, signature
from memkb.shell.words import rough_words

ALL = {"program": "kubectl", "args": ["get"], "has": ["--all"]}


@pytest.mark.parametrize(
    "line",
    [
        "kubectl get pods --all",
        "cd x && kubectl get pods --all | head",
        "A=1 sudo -u ops timeout 5 /usr/bin/kubectl get pods --all=true 2>&1",
        "echo $(kubectl get pods --all)",
        "bash -lc 'kubectl get pods --all'",
        "kubectl -n prod get pods --all",
        "mise exec -- kubectl get pods --all",
        "for n in a b; do\n  kubectl get pods \\\n    --all\ndone",
        "cat <<EOF; ls\ntext\nEOF\nkubectl get pods --all",
    ],
)
def test_a_trigger_sees_through_the_shell(line):
    assert trigger.fits(ALL, Action(line))
    assert trigger.key_word(ALL) in rough_words(line)


@pytest.mark.parametrize(
    "line",
    [
        "kubectl get pods --all-namespaces",
        "kubectl delete pods --all",
        "echo kubectl get pods --all",
        "git commit -m 'kubectl get pods --all'",
        "cat > a <<'A' && cat <<B\nkubectl get pods --all\nA\nkubectl get pods --all\nB",
        "# kubectl get pods --all",
        "kubectl get pods; ls --all",
        "ssh box kubectl get pods --all",
    ],
)
def test_a_trigger_leaves_other_commands_alone(line):
    assert not trigger.fits(ALL, Action(line))


@pytest.mark.parametrize(
    ("line", "fires"),
    [
        ("python a.py", True),
        ("uv run python a.py", False),
        (".venv/bin/python a.py", False),
        ("source .venv/bin/activate && python a.py", False),
        ("which python && python a.py", False),
    ],
)
def test_a_missing_program_is_only_guarded_where_nothing_supplies_it(line, fires):
    form = {"program": "python", "missing": True}
    assert bool(trigger.fits(form, Action(line))) == fires
    assert not trigger.fits(form, Action(line), is_there=lambda program: True)


@pytest.mark.parametrize(
    ("line", "cwd", "fires"),
    [
        ("go build", ".", True),
        ("go build", "src", False),
        ("cd src && go build", ".", False),
        ("cd .. && go build", "src", True),
    ],
)
def test_a_folder_in_a_trigger_follows_cd(line, cwd, fires):
    assert bool(trigger.fits({"program": "go", "cwd": "."}, Action(line, cwd=cwd))) == fires


WORDS = st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1, max_size=12)


@given(
    st.lists(st.lists(WORDS, max_size=4), min_size=1, max_size=3),
    st.sampled_from([" && ", " | ", "; ", "\n"]),
)
def test_quoted_words_come_back_as_they_went_in(commands, joint):
    line = joint.join(
        " ".join(["tool", *("'" + word.replace("'", "'\\''") + "'" for word in words)])
        for words in commands
    )
    assert [step.words[1:] for step in parse.split(line)] == commands


@given(st.text("ab '\"\\$(){}<>|&;\n#=`-E", max_size=60))
def test_any_line_splits_into_parts_of_itself(line):
    assert all(step.text in line for step in parse.split(line))


@given(st.integers(0, 10**6), st.uuids(), st.from_regex(r"(/[a-z]{1,8}){1,4}", fullmatch=True))
def test_a_signature_ignores_paths_numbers_ids_and_colours(number, uuid, path):
    error = f"\x1b[31merror\x1b[0m: job {uuid} in {path} failed after {number}ms"
    assert signature.signature(f"ci build {shlex.quote(path)}", error) == (
        "ci",
        "build",
        "error: job N in P failed after N",
    )


def test_a_signature_keeps_the_culprit():
    assert (
        len(
            {
                signature.normalise(f"No module named '{name}'")
                for name in ("yaml", "toml", "@a/b", "@a/c")
            }
        )
        == 4
    )
