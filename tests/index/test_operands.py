"""What a lesson's commands did ranks it, and what they happened to act on does not."""

import pytest
from support.recalling import ids, write


@pytest.mark.parametrize(
    "command",
    [
        "git add --quick src/billing/invoice.ts src/billing/refund.ts",
        "git add --quick billing invoice refund",
        "git commit --quick -m 'Round each billing invoice before a refund'",
        "git commit --quick --message='Round each billing invoice before a refund'",
        "git commit --quick -F - <<'EOF'\nRound each billing invoice before a refund\nEOF",
        "git switch --quick billing/invoice-refund",
        "git grep --quick 'billing.*invoice|refund'",
        "cd billing/invoice && git log --quick > refund.txt",
        "git clone --quick https://example.com/billing/invoice-refund.git",
        "TOPIC=billing-invoice-refund git log --quick",
    ],
)
def test_what_a_command_acted_on_does_not_rank_its_lesson(kb, shop, command):
    worked = command.replace(" --quick", "")
    error = "error: unknown option `quick'"
    write(shop, "x", "git has no --quick", failed=command, error=error, worked=worked)
    assert ids(kb, "billing invoice refund") == []
    assert ids(kb, "Round each billing invoice before a refund, in src/billing/invoice.ts") == []
    assert ids(kb, "try git with --quick") == ["x"]
    assert [hit["id"] for hit in kb.search("invoice")["hits"]] == ["x"]


def test_nor_does_a_path_that_the_error_or_the_title_repeats(kb, shop):
    path = "billing/invoice/refund/out.css"
    error = f"The following paths are ignored by one of your .gitignore files:\n{path}"
    title = f"git add refuses ignored files; leave out {path}"
    write(
        shop,
        "x",
        title,
        failed=f"git add a.ts {path}",
        error=error,
        worked="git add a.ts",
        tip=f"Skip `{path}`.",
    )
    assert ids(kb, "billing invoice refund") == []
    assert ids(kb, "git add out.css") == ["x"]


@pytest.mark.parametrize(
    ("command", "prompt"),
    [
        ("pip install psycopg2==2.9", "install psycopg2"),
        ("kubectl get ingress shop", "kubectl get ingress"),
        ("uv run python scripts/reindex.py", "run reindex.py with uv"),
        ("npm run storybook", "npm run storybook"),
    ],
)
def test_what_a_command_does_ranks_its_lesson(kb, shop, command, prompt):
    write(
        shop,
        "x",
        "It needs the VPN",
        failed=command,
        error="timed out",
        worked=f"vpn up && {command}",
    )
    assert ids(kb, prompt) == ["x"]
