"""The fixes that a running session finds for itself."""

import pytest

from memkb.session import own_fixes
from memkb.session.log import SessionLog


@pytest.mark.parametrize(("flag", "is_kept"), [("--clean", True), ("--force", False)])
def test_a_fix_is_kept_unless_it_is_risky(shop, flag, is_kept):
    shop.after("shopctl sync --fresh", "Error: unknown flag: --fresh", failed=True)
    shop.after(f"shopctl sync {flag}", "synced")
    assert bool(own_fixes.find(SessionLog("s1"))) == is_kept
