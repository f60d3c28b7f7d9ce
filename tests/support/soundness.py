"""Lessons in any number, and a check that a repository has come through some trouble whole."""

USERS_WORK = "MM app.py\n?? notes.txt"  # the status that the fixture `busy` leaves


def pitfall(number):
    """A call that fails and its fix, which give a lesson of their own for each number."""
    failed = (f"tool{number} get --old", "error: unknown flag: --old", 1)
    worked = (f"tool{number} get --new", "ok", 0)
    return failed, worked


def assert_sound(app, lessons, status=USERS_WORK):
    """All that waits can be approved and found, and the user's own work is as it was."""
    app.memkb("approve", "--all")
    app.git("fsck", "--strict")
    assert app.json("check")["problems"] == []
    assert len(app.ids()) == lessons
    assert app.ids("proposed") == []
    assert len(app.json("search", "--limit", 99, "--", "--old")["hits"]) == lessons
    assert app.git("status", "--porcelain") == status
    if status:
        assert app.git("show", ":app.py") == "staged"
        assert (app.path / "app.py").read_text() == "unstaged\n"
