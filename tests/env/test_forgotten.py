"""A secret that was forgotten does not come back into what memkb stores."""

from support import transcripts as t
from support.folder import state

SECRET = "QQzzPlain4411"


def stored(*folders):
    return b"".join(
        path.read_bytes() for each in folders for path in each.rglob("*") if path.is_file()
    )


def test_the_journal_stays_free_of_it(shop):
    shop.kb.forget(secret=SECRET)
    shop.memkb(
        "add",
        "--title",
        "t",
        "--failed",
        f"zorp out {SECRET}",
        "--error",
        "worse",
        "--worked",
        "zorp off",
    )
    shop.kb.capture(f"zorp in {SECRET}", 1, SECRET)
    journal = stored(state("journal"))
    assert b"zorp out" in journal and b"zorp in" in journal and SECRET.encode() not in journal


def test_the_password_in_a_sessions_remote_is_not_kept(shop):
    meta = {
        "id": "a",
        "cwd": str(shop.path),
        "git": {"repository_url": f"https://bob:{SECRET}@example.com/shop.git"},
    }
    text = t.jsonl([{"type": "session_meta", "payload": meta}]) + t.codex_items(t.PODS)
    shop.kb.ingest(shop.write("rollout-1.jsonl", text))
    bookmarks = stored(shop.path / ".git/memkb/read")
    assert b"https://example.com/shop.git" in bookmarks and SECRET.encode() not in bookmarks
