"""Failures to teach from, and an entry for `teach` that fits them."""

from support import transcripts as t

PODS = [t.PODS[0]]  # a session with a failure and no fix
ALL = {"program": "kubectl", "args": ["get"], "has": ["--all"]}
ANY_ALL = {"program": "kubectl", "has": ["--all"]}
# An error that no pattern knows, so that rules find the fix and no cause.
UNEXPLAINED = [(t.PODS[0][0], "error: --all went wrong", 1), t.PODS[1]]
NOTE = (
    ("mcp__tracker__create", {"title": "a", "note": "b"}),
    "MCP error -32602: unrecognized key note",
    None,
)


def lesson(family, **more):
    return {
        "families": [family],
        "title": "kubectl get has no --all",
        "cause": "Only delete has it.",
        "tip": "Use `-A`.",
        **more,
    }


def teach(shop, words="kubectl", dry_run=False, **more):
    """Teach one lesson for the family whose sightings hold some words, and return its result."""
    result = shop.kb.teach([lesson(shop.family(words), **more)], dry_run=dry_run)
    assert result["refused"] == []
    return result["lessons"][0]
