"""With the `semantic` extra, a lesson is found by its meaning."""

import pytest
from support.recalling import ids

pytestmark = pytest.mark.usefixtures("back_end")


@pytest.mark.semantic
def test_embeddings_find_other_words_and_the_floor_still_holds(stocked, shop):
    query = "the database refuses new clients because too many are open"
    assert "pool" not in [
        hit["id"] for hit in stocked.search(query)["hits"][:1] if hit["score"] > 0.4
    ]
    shop.memkb("semantic")
    assert stocked.search(query)["hits"][0]["id"] == "pool"
    assert ids(stocked, "add a worker that sends birthday mail") == []
