"""Settings that hook the shell alone, and so guard no other tool."""

import json
import re

import pytest


@pytest.mark.parametrize("level", ["user", "project"])
def test_doctor_notices_hooks_for_the_shell_alone_and_install_upgrades_them(shop, home, level):
    hook = {
        "type": "command",
        "command": "memkb-hook claude-code 2>/dev/null || true",
        "timeout": 10,
    }
    own = {"matcher": "Edit", "hooks": [{"type": "command", "command": "./mine.sh"}]}
    path = (home if level == "user" else shop.path) / ".claude/settings.json"
    path.parent.mkdir()
    path.write_text(
        json.dumps(
            {"hooks": {"PreToolUse": [own, {"matcher": "Bash|PowerShell", "hooks": [hook]}]}}
        )
    )
    [problem] = shop.json("doctor", status=1)["problems"]
    shop.memkb(*re.search("`memkb (.*)`", problem["remedy"])[1].split())
    mine, ours = json.loads(path.read_text())["hooks"]["PreToolUse"]
    assert mine == own and "matcher" not in ours and shop.json("doctor")["problems"] == []
