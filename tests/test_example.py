"""The manual's worked example and the demo print what they say."""

import re
import shutil
import sys

from support.folder import ROOT, Folder


def steps(page):
    """Each command of a page's console blocks, with the output that stands under it."""
    for block in re.findall(r"(?ms)^(`{3,})console\n(.*?)^\1$", page):
        yield from re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block[1])


def test_the_worked_example(tmp_path):
    folder = Folder(tmp_path / "shop")
    shutil.copy(ROOT / "site/assets/session.jsonl", folder.path)
    expected = list(steps((ROOT / "site/example.md").read_text("utf-8")))
    printed = [(command, folder.run("sh", "-c", command).stdout) for command, _ in expected]
    assert printed == expected
    assert '"deny"' in "".join(output for _, output in printed)


def test_the_demo_fits_a_screen_and_ends_in_a_denial(tmp_path):
    output = (
        Folder(tmp_path).run(sys.executable, ROOT / "scripts/demo.py", TMPDIR=str(tmp_path)).stdout
    )
    assert len(output.splitlines()) <= 24
    assert re.search(
        r"(?s)unknown option.*Cause: The.*Approve:.*Not run.*try: git branch --show-current", output
    )
