"""Good input, which tests read as it is and the fuzz tests damage."""

from support import transcripts as t

LOG = """# Failures

<!--
## [YYYY-MM-DD HH:mm] title
-->

## [2026-08-22 14:05] Seeding fails on a fresh clone
- **Category:** data
- **Context:** first start
- **Error:** `no such table: users`
- **Root Cause:** the schema
  is missing
- **Resolution:** migrate first
  ```sh
  make migrate seed
  ```
- **Prevention:** have seed depend on migrate
- **Owner:** platform team
- **Tags:** sqlite, make

## [2026-08-23 09:00] Fonts differ in CI
- Error: snapshot mismatch
- Fix: install the fonts
"""


SHAPES = {
    "a log": (LOG, 2),
    "only a template": ("# Lessons\n\n```\n## YYYY-MM-DD title\n**Fix:** x\n```\n", 0),
    "bullets": ("# Lessons\n\n- Pin the base image,\n  always.\n- Never cache secrets.\n", 2),
    "bullets by topic": (
        "# Gotchas\n\n## Git\n- Fetch first.\n- No force.\n\n## Docker\n- Pin tags.\n",
        3,
    ),
    "entries under categories": (
        "# Mistakes\n\n## Build\n\n### Quote paths\n**Mistake**: "
        "a\n**Fix**: b\n\n### Pin node\n**Mistake**: c\n**Fix**: d\n",
        2,
    ),
    "entries under days": (
        "# Journal\n\n## 3 March 2026\n\n### The cache lied\nText.\n\n### The clock drifted\nText.\n",
        2,
    ),
    "numbered learnings": (
        "## [LRN-20260301-001] insight\n\n### Summary\nPin it\n\n### Details\n"
        "x\n\n---\n## [LRN-20260301-002] insight\n\n### Summary\nTest it\n",
        2,
    ),
    "a legend": ("# Learnings\n\n## Priorities\n\n| a | b |\n|---|---|\n| 1 | 2 |\n", 0),
    "one page": (
        "# The cache key misses the lock file\n\n## Problem\n- a\n- b\n\n## Solution\nHash it.\n",
        1,
    ),
    "invalid front matter": (
        "---\ntitle: Colons: a `trap`\ntags:\n  - a: b: c\n---\n\nQuote them.\n",
        1,
    ),
    "one title with an id": (
        "# Errors\n\n## CVE-2024-3094 in xz\nPin it.\n\n## S3 gives 403\nSign it.\n\n## Wrong date format\nUse ISO.\n",
        3,
    ),
    "dated paragraphs": (
        "# Notes\n\n2026-01-02 The cache lied.\n\n2026-01-03 The clock drifted.\n",
        2,
    ),
    "a table": (
        "# Gotchas\n\n| Problem | Fix |\n|---|---|\n| a hang | a timeout |\n| a leak | close it |\n",
        2,
    ),
    "underlined headings": (
        "Mistakes\n========\n\nStale lock\n---\nProblem: a\nFix: b\n\nOld node\n---\nProblem: c\nFix: d\n",
        2,
    ),
    "a post-mortem": (
        "# Outage\n\n## Timeline\n\n### 2026-01-02 alert\nx\n\n### 2026-01-02 rollback\ny\n\n## Root cause\nz\n",
        1,
    ),
    "a blank form": ('---\ntitle: "TITLE"\ndate: "YYYY-MM-DD"\n---\n\n## Summary\nText\n', 0),
}


ARTIFACT = {
    "task": "Upgrade the ORM",
    "attempt": 2,
    "failed_approach": "Bumped only the client",
    "critique": "The engine must match",
    "what_worked": "Bump both",
    "cost": 3,
}


HOSTILE = """<script>window.owned = 1</script>

[link](javascript:window.owned=1) ![pixel](https://tracker.test/p.png) text{: onclick="window.owned=1" }

--8<-- "memkb.toml"

 ```
 <script>window.owned = 1</script>
 ```

```&nbsp;
</div><iframe src="https://tracker.test"></iframe>
```
"""


HAND = "---\nTitle: fix #12\nTags: no, 1.10\nCreated: 22 Aug 2026\nPlatform: macOS\n---\n\n## ERROR\n```\nboom\n```\n"


FIX = {
    "title": "List every namespace",
    "items": [1, 2],
    "failed": t.PODS[0][0],
    "error": "unknown flag: --all",
    "worked": t.PODS[1][0],
}


def yes(*entries, then="continue"):
    return f"<think>A fix.</think>\n<check>yes</check>\n<update>\n{t.jsonl(entries)}</update>\n<next>{then}</next>"
