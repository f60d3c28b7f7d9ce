"""A client's name stands only in its own module and script, its adapter and their registries."""

import re

import pytest
from support.folder import ROOT

from memkb import clients

REGISTRIES = {"memkb/clients/__init__.py", "memkb/transcripts/registry.py"}
PLAIN_WORDS = {"cursor", "pi"}


def mentions(name):
    """The pattern of a client's name. One that is also a plain word counts only where it names something."""
    word = name.partition("-")[0]
    if word not in PLAIN_WORDS:
        return re.compile(rf"(?<![a-z]){word}", re.IGNORECASE)
    uses = [
        rf"\b{word.title()}(?![a-z])",
        rf"\b{word.upper()}_",
        rf"""["'`]{word}(?:["'`]|[_-][a-z])""",
        rf"(?<!\w)\.{word}",
        rf"(?:clients\.|transcripts\.|install |import ){word}\b",
        rf"= {word} \]",
    ]
    return re.compile("|".join(uses))


@pytest.fixture(scope="module")
def sources():
    found = {}
    for path in [*(ROOT / "memkb").rglob("*"), *(ROOT / "bin").rglob("*")]:
        if path.is_file() and "__pycache__" not in path.parts:
            found[path.relative_to(ROOT).as_posix()] = path.read_text("utf-8", "replace")
    return found


@pytest.mark.parametrize("name", clients.CLIENTS)
def test_no_other_file_names_a_client(sources, name):
    module = name.replace("-", "_")
    own = {
        f"memkb/clients/{module}.py",
        f"memkb/clients/{module}.js",
        f"memkb/transcripts/{module}.py",
    }
    pattern = mentions(name)
    naming = {path for path, text in sources.items() if pattern.search(text)}
    assert f"memkb/clients/{module}.py" in naming
    assert naming - own - REGISTRIES == set()


@pytest.mark.parametrize(
    ("name", "text", "is_named"),
    [
        ("cursor", 'if client == "cursor":', True),
        ("cursor", "# Cursor sends this.", True),
        ("cursor", "~/.cursor/hooks.json", True),
        ("cursor", "cursor = db.cursor()", False),
        ("cursor", "cursor: pointer", False),
        ("pi", "from memkb.clients.pi import CLIENT", True),
        ("pi", "PI_OFFLINE", True),
        ("pi", "perl -pi -e, an API_KEY, Pin", False),
        ("claude-code", "CLAUDE.md", True),
    ],
)
def test_a_name_is_told_from_a_plain_word(name, text, is_named):
    assert bool(mentions(name).search(text)) == is_named
