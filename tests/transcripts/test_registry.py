"""The registry of formats."""

from memkb import clients
from memkb.transcripts.registry import ADAPTERS


def test_every_client_has_an_adapter_of_its_name():
    assert set(clients.CLIENTS) <= {adapter.client for adapter in ADAPTERS}
