"""A base's settings and the user's own."""

import os

import pytest
from support import transcripts as t
from support.folder import Folder

from memkb.env import config, paths
from memkb.env.config import Settings
from memkb.errors import MemkbError


def read(folder, text, published=None):
    Folder(folder).write("memkb.toml", text)
    return config.read_settings(str(folder), published)


def test_letter_case_counts_only_in_free_text(tmp_path):
    text = 'Review = "PR"\nFORGE = "GitLab"\ntitle = "Our Lessons"\nbranch = 2\nunknown = 1'
    assert read(tmp_path, text) == Settings(
        branch="2", review="pr", title="Our Lessons", forge="gitlab"
    )


def test_a_base_cannot_turn_on_repairs(tmp_path):
    assert read(tmp_path, 'guard = "Fix"').guard == "deny"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('guard = "Loud"\nreview = "Team"', "review cannot be 'Team'. Use local or pr."),
        ("guard = true", "guard cannot be True. Use deny or warn or off."),
        ('approve = ""', "approve cannot be ''. Use manual or recurring."),
        ('forge = "gitea"', "forge cannot be 'gitea'. Use github or gitlab."),
        ("format = 1.0", "format must be a whole number."),
        ('format = 2\nreview = "new"', "Upgrade memkb."),
        ("review = pr", "is not valid TOML"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(MemkbError) as caught:
        read(tmp_path, text)
    assert message in str(caught.value)


@pytest.mark.parametrize(("review", "guard"), [("pr", "warn"), ("local", "off")])
def test_the_default_branchs_settings_count_with_review_by_pull_request(tmp_path, review, guard):
    published = f'review = "{review}"\nguard = "warn"'.encode()
    assert read(tmp_path, 'guard = "off"', published).guard == guard


def test_cached_settings_follow_both_files(tmp_path):
    def guard(published=None):
        return config.cached_settings(str(tmp_path), published, str(tmp_path)).guard

    for choice in ("warn", "off"):
        Folder(tmp_path).write("memkb.toml", f'guard = "{choice}"')
        assert guard() == guard() == choice
    assert guard(b'review = "pr"') == "deny"


def test_pydantic_is_not_loaded_once_settings_are_cached(taught):
    for argv in (["--help"], ["context", "pods"], ["ingest", taught.transcript(*t.PODS)]):
        taught.memkb(*argv)
        imports = taught.run("memkb", *argv, PYTHONPROFILEIMPORTTIME="1").stderr
        assert "memkb.cli" in imports
        assert "pydantic" not in imports, argv


def test_a_variable_goes_before_the_users_config(monkeypatch):
    Folder(paths.user_dir("config")).write("config.toml", '[LLM]\nModel = "small"')
    assert config.user_setting("llm", "model") == "small"
    assert config.user_setting("llm", "url", "none") == "none"
    monkeypatch.setenv("MEMKB_LLM_MODEL", "large")
    assert config.user_setting("llm", "model") == "large"


def test_choosing_a_guard_keeps_the_rest_of_the_config_and_its_link(tmp_path, monkeypatch):
    real = Folder(tmp_path).write("dotfiles/memkb.toml", "# Mine\n")
    os.makedirs(paths.user_dir("config"))
    os.symlink(real, paths.user_config())
    config.choose_guard("fix")
    assert real.read_text() == '# Mine\nguard = "fix"\n'
    assert config.user_guard() == "fix"
    monkeypatch.setenv("MEMKB_GUARD", "loud")
    with pytest.raises(MemkbError, match="cannot be 'loud'"):
        config.user_guard()
