"""`doctor`'s checks of the base, the journal and the settings."""

import os

from support.folder import Folder

from memkb.env import journal


def problems(folder, **env):
    return folder.json("doctor", status=1, **env)["problems"]


def test_a_new_base_has_no_problem(shop):
    result = shop.json("doctor")
    assert result["problems"] == []
    assert {"store", "index", "journal", "retrieval"} <= {each["area"] for each in result["checks"]}


def test_hooks_that_are_turned_off(user):
    [problem] = problems(user, MEMKB_DISABLE="1")
    assert (problem["area"], problem["remedy"]) == ("hooks", "Unset it.")


def test_a_journal_that_others_can_read(user):
    journal.note("outcomes")
    os.chmod(journal.path("outcomes"), 0o644)
    [problem] = problems(user)
    assert "chmod 600" in problem["remedy"]


def test_a_logged_problem_counts_once_unless_memkb_has_mended_it(user):
    for text in ("damaged", "gave up", "gave up"):
        journal.note("problems", where="memkb-hook", problem=text, mended=text == "damaged")
    [problem] = problems(user)
    assert problem["state"].endswith("memkb-hook: gave up")


def test_broken_settings_are_one_problem(shop, home):
    Folder(home).write(".config/memkb/config.toml", "guard = [")
    [problem] = problems(shop)
    assert "not valid TOML" in problem["state"]
