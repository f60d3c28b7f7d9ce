"""Which lessons `approve` and `reject` take to be meant."""

from support import transcripts as t


def ids_of(lessons):
    return [lesson["id"] for lesson in lessons]


def test_approving_all_holds_a_risky_lesson_until_that_is_asked_for(shop):
    pods, sudo = ids_of(shop.learn(*t.PODS, *t.SUDO)["lessons"])
    result = shop.json("approve", "--all")
    assert (ids_of(result["lessons"]), ids_of(result["held"])) == ([pods], [sudo])
    assert ids_of(shop.json("approve", "--all", "--risky")["lessons"]) == [sudo]


def test_one_wrong_id_rejects_nothing(shop):
    [pods] = ids_of(shop.learn(*t.PODS)["lessons"])
    assert "No lesson has the id nope" in shop.error("reject", pods, "nope", "--reason", "no")
    assert shop.ids("proposed") == [pods]
