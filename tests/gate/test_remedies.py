"""Which command between a failure and its retry is taken for the cure."""

import pytest
from support.rule_cases import failed, once, twice, worked
from support.rules import EDIT, learn

WHICH_COMMAND_IN_BETWEEN_IS_THE_CURE = {
    "the script is made executable": (
        once(
            failed("./release.sh", "bash: ./release.sh: Permission denied"),
            worked("chmod +x release.sh"),
            worked("./release.sh"),
        ),
        ["release.sh is denied access; first run chmod +x release.sh"],
    ),
    "a stash is only for comparing": (
        twice(
            failed("ship up", "error: the moon is wrong"), worked("git stash"), worked("ship up")
        ),
        ["retry", "retry"],
    ),
    "the file that the error names is acted on": (
        twice(
            failed("ship up", "error: state.db is stale"),
            worked("refresh state.db"),
            worked("ship up"),
        ),
        ["ship up can fail until another step has run; first run refresh state.db"],
    ),
    "a setup step does not cure a question": (
        twice(
            failed("ask now", "EOFError: EOF when reading a line"),
            worked("make setup"),
            worked("ask now"),
        ),
        ["retry", "retry"],
    ),
    "the install that names what was missing": (
        once(
            failed("./ci.sh", "No module named 'yaml'"),
            worked("pip install pyyaml"),
            worked("pip install rich"),
            worked("./ci.sh"),
        ),
        ["ci.sh cannot find yaml; first run pip install pyyaml"],
    ),
    "what follows the retry in its line": (
        once(
            failed("./ci.sh", "No module named 'yaml'"),
            worked("pip install pyyaml && ./ci.sh && pip install yamllint"),
        ),
        ["ci.sh cannot find yaml; first run pip install pyyaml"],
    ),
    "a setup step does not cure a wrong folder": (
        once(
            failed("cargo build", "error: could not find `Cargo.toml` in `/x`"),
            worked("make setup"),
            worked("cargo build"),
        ),
        ["retry"],
    ),
    "a corrected command owes nothing to an install": (
        once(
            failed("ship up --fast", "unknown flag: --fast"),
            worked("pip install rich"),
            worked("ship up"),
        ),
        ["ship up has no --fast; leave it out"],
    ),
    "files are added to git": (
        twice(
            failed("nix build", "error: path 'new.nix' is not tracked"),
            worked("git add new.nix"),
            worked("nix build"),
        ),
        ["nix build can fail until another step has run; first run git add"],
    ),
    "a cure of one moment": (
        once(
            failed("./ci.sh", "No module named 'yaml'"),
            worked("pip install /tmp/x/yaml.whl"),
            worked("./ci.sh"),
        ),
        ["retry"],
    ),
    "an edit came with the setup step": (
        twice(
            failed("ship up", "error: the moon is wrong"),
            worked("make setup"),
            EDIT,
            worked("ship up"),
        ),
        ["code_fix", "code_fix"],
    ),
}


@pytest.mark.parametrize("case", WHICH_COMMAND_IN_BETWEEN_IS_THE_CURE)
def test_which_command_in_between_is_the_cure(case):
    sessions, expected = WHICH_COMMAND_IN_BETWEEN_IS_THE_CURE[case]
    learned = learn(*sessions)
    assert learned.told == expected
