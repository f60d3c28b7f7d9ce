"""Whoosh's own queries rank as its postings do when they are read whole, and as PostgreSQL does."""

import itertools
import random
from contextlib import closing
from unittest import mock

import pytest
from support.recalling import (
    ids,
    write,
)

from memkb import index
from memkb.env import journal
from memkb.index import ranking
from memkb.index.whoosh_query import StoredBM25F
from memkb.store.base import Base
from memkb.store.table import Table

WORDS = "helm rollback webhook bazel sandbox leak cache timeout error build".split()
QUERIES = [
    "helm",
    "bazel sandbox timeout zebra",
    "building\nerror: helm webhook leak\nwaiting\nfatal: cache timeout\ndone",
    "",
]
SCOPES = [None, {"global:"}, {"global:", "language:go"}, {"reference:"}, {"language:rust"}]


@pytest.fixture
def table(shop):
    """A base whose index has several segments, several places and deleted documents."""
    rng = random.Random(0)
    shop.write("kb/reference/helm.md", "# Helm\n\n## Rollback\n\nA webhook may time out.\n")
    for names in (range(30), range(25, 40)):
        for n in names:
            scope = rng.choice([{}, {"scope": "language", "key": "go"}])
            text = " ".join(rng.choices(WORDS, k=rng.randint(1, 20)))
            write(shop, f"l{n}", " ".join(rng.sample(WORDS, 2)), text, **scope)
        shop.kb.search("helm")
    return Table(Base(str(shop.path / "kb")))


def rankings(table, by_query):
    found = []
    with closing(index.open_text(table)) as opened:
        for query, allowed in itertools.product(QUERIES, SCOPES):
            hits = ranking.rank([opened], query, allowed, 12, by_query)
            found.append([(hit.key, round(hit.confidence, 2), hit.terms) for hit in hits])
    return found


def test_a_query_ranks_as_the_postings_do(table):
    by_query = rankings(table, by_query=True)
    assert by_query == rankings(table, by_query=False)
    assert sum(map(bool, by_query)) > len(by_query) / 2


@pytest.mark.postgres
def test_postgres_ranks_as_whoosh_does(table, request):
    by_whoosh = rankings(table, by_query=True)
    request.getfixturevalue("database")
    assert rankings(table, by_query=True) == by_whoosh


def test_a_search_is_scored_by_the_weighting_and_an_agents_answer_is_not(stocked, monkeypatch):
    scorer = mock.Mock(wraps=StoredBM25F().scorer)
    monkeypatch.setattr(StoredBM25F, "scorer", scorer)
    assert ids(stocked, "postgres gunicorn") == ["pool"] and not scorer.called
    assert stocked.search("postgres gunicorn")["hits"][0]["id"] == "pool" and scorer.called


def test_a_word_that_weighs_nothing_still_lists_its_lesson(kb, shop):
    write(shop, "a", "Helm rollback hangs")
    write(shop, "x", "It is too long", failed=f"git add {'a.txt ' * 900}invoice")
    assert [hit["id"] for hit in kb.search("helm invoice")["hits"]] == ["a", "x"]


def test_an_empty_base_has_no_hits(kb):
    assert kb.search("helm")["hits"] == [] and journal.read("problems") == []
