"""What `stats` prints."""


def test_an_update_rate_over_a_few_chunks_is_left_to_the_json(taught):
    assert taught.json("stats")["queries"][0]["chunks"] == 1
    assert "Update rate" not in taught.memkb("stats")
