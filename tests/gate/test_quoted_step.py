"""Which step of a longer line a lesson quotes as the one that failed."""


def test_a_refused_push_is_quoted_and_not_the_commit_before_it(shop):
    commit = "git commit -m \"$(cat <<'EOF'\nFix it\nEOF\n)\""
    refused = (f"{commit} && git push", " ! [rejected]  main -> main (fetch first)", 1)
    shop.live([refused], [refused])
    [lesson] = shop.ids("proposed")
    assert shop.kb.show(lesson)["failed"] == "git push"
