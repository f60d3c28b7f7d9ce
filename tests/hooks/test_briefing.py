"""The start of a session: the costliest failures, and a weekly notice of proposals."""

import os
import re
import time

from support import transcripts as t
from support.folder import state
from support.recalling import write

from memkb.env import journal


def briefing(folder, **options):
    return folder.hook("SessionStart", **options)["hookSpecificOutput"]["additionalContext"]


def test_the_most_repeated_come_first_but_none_that_is_in_doubt_or_has_conditions(shop):
    write(shop, "twice", "Twice", seen=2)
    write(shop, "often", "Often", seen=9)
    write(shop, "once", "Once")
    write(shop, "doubted", "Doubted", seen=9)
    write(shop, "staging", "Staging", seen=9, applies_when=["staging"])
    journal.note("outcomes", lesson="doubted", outcome="stale")
    assert re.findall(r"memkb show (\w+)", briefing(shop)) == ["often", "twice"]


def test_the_user_is_told_weekly_of_proposals_that_have_recurred(shop):
    shop.learn(*t.PODS)
    assert shop.hook("SessionStart") == {}
    shop.learn(*t.PODS, name="two", day=23)
    assert "1 proposed lesson has recurred" in shop.hook("SessionStart")["systemMessage"]
    assert shop.hook("SessionStart", session="s2") == {}
    eight_days_ago = time.time() - 8 * 86400
    os.utime(state("told-of-proposals"), (eight_days_ago, eight_days_ago))
    assert "systemMessage" in shop.hook("SessionStart", session="s3")
