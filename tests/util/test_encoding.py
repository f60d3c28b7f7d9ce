"""A base's own files read as their authors saved them."""

import pytest

from memkb.util.encoding import as_saved, decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "title",
    [
        "Größe der Datei prüfen",
        "Não use a configuração padrão",
        "40°C, costs £5",
        "Don’t — it costs 5 €",
    ],
)
def test_a_lesson_in_a_western_language(title, encoding):
    text = f"---\ntitle: {title}\n---\nClear the cache.\n"
    assert decode(text.replace("\n", "\r\n").encode(encoding)) == text


def test_any_bytes_of_a_pipe_are_taken():
    assert as_saved(b"error: \x81\xff").text == "error: \x81\xff"


def test_a_lesson_in_utf_16_without_its_mark_is_named_as_that(shop):
    shop.write("kb/lessons/a.md", "---\ntitle: Clear the cache\n---\n".encode("utf-16-le"))
    [problem] = shop.kb.check()["problems"]
    assert "no byte order mark; save it as UTF-8" in problem["message"]
