"""The front page, the lists, the report and the audit trail."""

from support.site import pages_of, texts_in, words_of, write_lesson


def test_an_empty_base_says_so_on_every_page(shop):
    pages = {path: words_of(page) for path, page in pages_of(shop).items()}
    assert "memkb ingest" in pages["index"]
    assert "memkb ingest" in pages["all"]
    assert "nothing to browse" in pages["browse"]
    assert "no history" in pages["audit"]
    assert "No lesson has been retired" in pages["retired"]
    assert "0 approved lessons" in pages["report"]


def test_the_front_page_features_only_advice(shop):
    write_lesson(shop, "often", seen=5, created="2026-08-01", category="build")
    write_lesson(shop, "lately", created="2026-08-09", category="api", supersedes=["outdated"])
    write_lesson(shop, "outdated", seen=9, created="2026-08-10")
    page = pages_of(shop)["index"]
    assert texts_in("h2", page) == ["Most repeated", "Newest", "At a glance"]
    assert texts_in("a", page) == ["often", "lately", "often", "All lessons", "build", "api"]
    assert "2026-08-01 · seen 5× · build" in texts_in("small", page)


def test_browsing_starts_with_the_largest_groups_and_folds_the_rest_away(shop):
    write_lesson(shop, "one", tags=["shared", *(f"tag{number}" for number in range(20))])
    write_lesson(shop, "two", tags=["shared", *(f"tag{number}" for number in range(20, 41))])
    page = pages_of(shop)["browse"]
    assert texts_in("a", page)[0] == "shared (2)"
    assert texts_in("summary", page) == ["2 more"]
    assert 'href="lesson/one.html">tag0 (1)' in page


def test_the_report_is_as_of_the_last_sighting_and_not_of_today(shop):
    write_lesson(shop, "old", created="2020-01-01", seen=2, category="build")
    write_lesson(shop, "last", created="2020-03-01")
    page = pages_of(shop)["report"]
    assert texts_in("h2", page) == ["Seen twice or more", "The seven days to 2020-03-01"]
    assert texts_in("a", page) == ["build", "old", "last"]


def test_the_audit_trail_has_every_event_in_pages_and_no_mail_address(shop):
    for number in range(310):
        shop.write(f"kb/lessons/n{number}.md", f"# Note {number}\n")
    shop.git("add", ".")
    shop.git("commit", "-qm", "Notes")
    pages = pages_of(shop)
    assert "Events 1 to 300 of 310" in pages["audit"]
    assert 'href="audit/2.html"' in pages["audit"]
    assert len(texts_in("tr", pages["audit/2"])) == 1 + 10
    assert "Test" in texts_in("td", pages["audit"])
    assert "test@example.com" not in "".join(pages.values())
