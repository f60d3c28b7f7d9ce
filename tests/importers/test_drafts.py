"""The front matter and the body that an entry or a page gives."""

import pytest

from memkb.errors import TooDeepError
from memkb.importers import notes


def only_candidate(text, name="seed.md"):
    [candidate] = notes.read(text, name).candidates
    return candidate


def test_keys_that_mean_something_to_memkb_are_set_aside():
    front = "title: Seed\nscope: global\ntrigger: on deploy\nowner: Ana"
    meta = only_candidate(f"---\n{front}\n---\nMigrate first.\n").meta
    assert meta["imported"] == {"scope": "global", "trigger": "on deploy"}
    assert meta["owner"] == "Ana" and not {"scope", "trigger"} & meta.keys()


def test_front_matter_that_is_not_yaml_is_read_by_line_and_kept():
    candidate = only_candidate(
        "---\ntitle: Seed: it fails\ntags: [db, 'C++']\n---\nMigrate first.\n"
    )
    assert (candidate.meta["title"], candidate.meta["tags"]) == ("Seed: it fails", ["db", "cpp"])
    assert "## Original front matter" in candidate.body


def test_front_matter_that_is_nested_too_deep_is_not_read_leniently():
    with pytest.raises(TooDeepError):
        notes.read(f"---\ntags: {'[' * 300}{']' * 300}\n---\nText.\n", "seed.md")


def test_a_category_becomes_one_of_memkbs_and_stays_as_a_tag():
    meta = only_candidate("---\ntitle: Seed\ncategory: docs/build-errors/\n---\nText.\n").meta
    assert (meta["category"], meta["tags"]) == ("build", ["build-errors"])


def test_labels_become_headings_except_in_code():
    body = only_candidate(
        "# Seed\n\n**Error:** no table\n**Fix:** run\n```\nCause: this\n```\n"
    ).body
    assert body == "## Error\n\nno table\n\n## Fix\n\nrun\n```\nCause: this\n```"
