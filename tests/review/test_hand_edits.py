"""With review by pull request, `pr` carries what was edited by hand."""

from memkb.review import hand_edits
from memkb.store.base import Base


def waiting(person):
    with person.entered():
        return [each.lesson.id for each in hand_edits.waiting(Base(str(person.path / "kb")))]


def test_an_edit_by_hand_is_named_by_doctor_and_carried_once(landed):
    pods = landed.pods
    author = landed.author
    author.change(pods, "title: kubectl", "title: Our kubectl")
    assert f"{pods}.md was changed by hand" in author.memkb("doctor", status=None)
    assert waiting(author) == [pods]
    request = author.publish()
    assert [(row["id"], row["by_hand"]) for row in request["table"]] == [(pods, True)]
    assert waiting(author) == []

    landed.reviewer.land(landed.branch)
    assert not author.publish()["pushed"]
    assert author.json("show", pods)["title"].startswith("Our kubectl")
