"""Read the history that ingest has stored."""

import gzip

from memkb import KnowledgeBase
from memkb.history.archive import History
from support import transcripts as t
from support.folder import KEY, state

HOOK = "Hook PreToolUse:Bash denied this tool"


def stored():
    return "".join(gzip.decompress(p.read_bytes()).decode() for p in state("history").rglob("*.gz"))


def calls_of(tmp_path, *sessions, write=t.claude):
    """With no repository, and so quickly."""
    kb = KnowledgeBase(project=KEY)
    for day, calls in enumerate(sessions, 1):
        text = write(calls, session=str(day), day=day) if write is t.claude else write(calls)
        (path := tmp_path / f"{day}.jsonl").write_text(text)
        kb.ingest(path)
    return History(KEY).calls()
