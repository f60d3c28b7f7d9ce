"""Calls in a form that is the same on every machine."""

import pytest
from support.actions import sh

from memkb.lesson.action import Action, Root


@pytest.mark.parametrize(
    ("line", "text"),
    [("ls /srv/shop/web", "ls $REPO/web"), ("ls /srv/shop-old", "ls /srv/shop-old")],
)
def test_the_repository_has_one_name(line, text):
    assert sh(line).text == text


def test_bash_does_not_find_the_repository_by_an_unquoted_windows_path():
    root = Root(r"D:\shop")
    assert root.command(r"cd D:\shop", shell="bash").text == r"cd D:\shop"
    assert root.command(r"cd 'D:\shop' /d/shop", shell="bash").text == "cd '$REPO' $REPO"


@pytest.mark.parametrize(
    ("text", "tool"), [('Edit {"path": "a"}', "Edit"), ("echo {a,b}", "shell"), ("ls", "shell")]
)
def test_a_quoted_action_is_written_as_it_was_read(text, tool):
    action = Action.quoted(text)
    assert (action.tool, str(action)) == (tool, text)
