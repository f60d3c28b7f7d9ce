"""A prompt brings the lessons that bear on it."""

import sys

from support.recalling import ERROR, write

from memkb.env import journal


def said(folder, prompt):
    reply = folder.hook("UserPromptSubmit", prompt=prompt)
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def test_only_what_the_user_typed_is_the_query(taught):
    assert said(taught, f"<hook_context>{ERROR}</hook_context> say hello") == ""
    assert said(taught, f"<task-notification>\n{ERROR}") == ""
    assert taught.id in said(taught, f"<hook_context>hello</hook_context>{ERROR}")


def test_whoosh_can_build_an_index_without_the_modules_that_a_hook_leaves_out(shop):
    write(shop, "x", "Helm rollback hangs")
    script = (
        "from memkb.hooks import quick_whoosh; quick_whoosh.preload()\n"
        "from memkb import KnowledgeBase; print(KnowledgeBase().context('helm rollback')['text'])"
    )
    assert "Helm rollback hangs" in shop.run(sys.executable, "-c", script).stdout
    assert journal.read("problems") == []
