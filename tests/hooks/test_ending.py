"""How a command has ended, as the session's log keeps it."""

import json

from support.recalling import (
    BAD,
    ERROR,
)

from memkb.session.log import SessionLog


def logged():
    return SessionLog("s1").calls


def test_the_text_of_a_call_is_kept_only_near_a_refusal(shop):
    for command, output in (("ls", "a"), (f"{BAD} | cat", ERROR), ("ls", "b")):
        shop.after(command, output)
    far, refused, near = logged()
    assert "command" not in far and near["output"] == "b"
    assert refused["failed"] and refused["blamed"] == ["--all"]


def test_a_long_output_that_quotes_a_refusal_is_no_failure(shop):
    for lines in (3, 30):
        shop.after(f"{BAD} | cat", ERROR + "\nNAME" * lines)
    assert [call["failed"] for call in logged()] == [True, False]


def test_an_error_that_memkb_itself_prints_is_no_failure(shop):
    for program in ("memkb", "other"):
        shop.after(f"{program} search --all | head", ERROR)
    assert [call["failed"] for call in logged()] == [False, True]


def test_a_secret_is_not_logged(shop):
    secret = "ghp_" + "a1B2" * 9
    shop.after(f"gh auth {secret}", f"unknown command {secret}", failed=True)
    [call] = logged()
    assert call["command"].startswith("gh auth") and secret not in json.dumps(call)


def test_a_call_that_two_installations_see_is_logged_once(shop):
    for client in ("claude-code", "codex"):
        shop.after("ls", "a", client=client)
    assert len(logged()) == 1
    shop.after("ls", "a")
    assert len(logged()) == 2
