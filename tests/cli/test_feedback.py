"""`memkb feedback`: a verdict, with a lesson, a note or both."""


def test_feedback_takes_a_note_and_keeps_no_secret_of_it(taught):
    taught.memkb("feedback", "missed", "nothing warned of psql postgres://app:hunter2xyz@db/app")
    taught.memkb("feedback", "false-positive", taught.id, "only on the old cluster")
    first, second = taught.json("stats")["notes"]
    assert first["note"].startswith("nothing warned") and "hunter2xyz" not in first["note"]
    assert (second["lesson"], second["note"]) == (taught.id, "only on the old cluster")
