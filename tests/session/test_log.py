"""What hooks remember of a session."""

from memkb.session.log import SessionLog, latest


def test_the_agent_forgets_at_a_compaction_and_the_log_does_not():
    log = SessionLog("s1")
    log.mark("warned", id="before")
    log.mark("compacted")
    log.mark("warned", id="after")
    again = SessionLog("s1")
    assert again.remembered("warned") == {"after"}
    assert again.ever("warned") == {"before", "after"}


def test_only_the_last_whole_calls_are_read():
    assert latest() == ""
    log = SessionLog("a/b")
    for _ in range(70):
        log.add_call(hash=1, failed=False)
    assert latest() == "a/b"
    with open(log.path(".calls.jsonl"), "a") as file:
        file.write('{"n": 71}\n{"n": 72, "fai\n')
    assert [call["n"] for call in SessionLog("a/b").calls] == list(range(13, 71))
