"""The files in team/."""

import json

from support.folder import Folder

from memkb.store import team
from memkb.store.files import WorkTree


def test_a_file_has_a_line_for_each_lesson_and_a_damaged_one_is_passed_over(tmp_path):
    [(path, data)] = team.file(team.COUNTS, {"b": {"n": 1}, "a": {}}, by="me").items()
    assert data == b'{"by": "me", "lessons": {\n"a": {},\n"b": {"n": 1}\n}}\n'
    Folder(tmp_path).write(path, data)
    Folder(tmp_path).write("team/counts-bad.json", '{"lessons": {"a": 1}}')
    assert list(team.read(WorkTree(str(tmp_path)), team.COUNTS)) == [json.loads(data)]


def test_a_value_of_the_wrong_type_counts_as_none():
    assert team.field({"n": 3}, "n", 0) == 3
    assert team.field({"n": "3"}, "n", 0) == 0
