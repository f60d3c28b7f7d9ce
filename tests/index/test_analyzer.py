"""Technical text becomes terms: names whole and in parts, prose stemmed, CJK in pairs."""

import pytest

from memkb.index import analyzer


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("the connections were failing", "connect fail"),
        ("os.path.join", "os.path.join os path join"),
        ("src/myApp.ts", "src/myapp.ts myapp.ts myapp src app ts"),
        ("grep -P -p --color", "grep -P -p --color color"),
        ("C++ and C#", "c++ c#"),
        ("status 404 after 12 of 5000", "status 404"),
        ("commit 3fa9c01d in 1.2.3", "commit"),
        ("Café Привет", "cafe привет"),
        ("数据库", "数据 据库"),
    ],
)
def test_the_terms_of_a_text(text, wanted):
    assert analyzer.terms(text) == wanted.split()


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("os.path.join", "path"),
        ("max_path_length", "path"),
        ("ERR_BAD_JOIN", "path"),
        ("joining", "path"),
        ("连接", "zh"),
        ("数据库", "zh"),
        ("解決", "ja"),
        ("cafe", "de"),
        ("--no-cache-dir", "de"),
        ("cache", "de"),
    ],
)
def test_names_are_found_whole_and_in_parts(back_end, stocked, query, wanted):
    assert stocked.search(query)["hits"][0]["id"] == wanted
