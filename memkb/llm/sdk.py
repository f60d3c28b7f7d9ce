"""One request to an OpenAI-compatible or an Anthropic endpoint, through that API's own SDK."""

import importlib
import importlib.util
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

from memkb.errors import MemkbError

APIS = ("openai", "anthropic")  # each is also the name of its SDK's module
_BAD_REQUEST = (400, 422)
_OLD_PARAMETERS = ("max_tokens", "temperature")
_WORDS_OF_REFUSAL = ("unsupported", "not support", "only")
_ENVIRONMENT_LOCK = threading.Lock()


class ModelReply(NamedTuple):
    """A model's answer, in the same shape for every API."""

    text: str
    ending: str = ""  # why it stopped, in the API's own word
    tokens: int = 0  # in and out, as the endpoint counted them
    has_thought: bool = False

    @property
    def is_cut_short(self) -> bool:
        return self.ending in ("length", "max_tokens")

    @property
    def is_refusal(self) -> bool:
        return self.ending in ("refusal", "content_filter")


def refuses_old_parameters(error: Exception) -> bool:
    """Is this how a reasoning model turns down `max_tokens` or `temperature`?"""
    if getattr(error, "status_code", 0) not in _BAD_REQUEST:
        return False
    message = str(error).lower()
    names_one = any(name in message for name in _OLD_PARAMETERS)
    return names_one and any(word in message for word in _WORDS_OF_REFUSAL)


@contextmanager
def _variables_hidden(prefix: str) -> Iterator[None]:
    with _ENVIRONMENT_LOCK:
        hidden = {}
        for name in list(os.environ):
            if name.startswith(prefix):
                hidden[name] = os.environ.pop(name)
        try:
            yield
        finally:
            os.environ.update(hidden)


class Connection:
    """An SDK's client for one model. The SDK is slow to import, so that waits for a request."""

    def __init__(self, api: str, url: str, model: str, key: str, timeout: int, retries: int):
        if importlib.util.find_spec(api) is None:
            raise MemkbError("A model needs the `llm` extra. Install memkb again with [llm].")
        self._api = api
        self._url = url
        self._model = model
        # A local server needs no key, but an SDK insists on one.
        self._options = {"api_key": key or "none", "timeout": timeout, "max_retries": retries}

    @cached_property
    def _client(self) -> Any:
        module = importlib.import_module(self._api)
        # The SDK's own variables hold keys and headers that are meant for another URL.
        with _variables_hidden(f"{self._api.upper()}_"):
            if self._api == "openai":
                return module.OpenAI(base_url=self._url, **self._options)
            # This SDK adds the /v1 itself.
            return module.Anthropic(base_url=self._url.removesuffix("/v1"), **self._options)

    def send(self, system: str, user: str, most_tokens: int, old_parameters: bool) -> ModelReply:
        """The model's reply. It raises whatever the SDK raises."""
        if self._api == "anthropic":
            return self._message(system, user, most_tokens)
        return self._completion(system, user, most_tokens, old_parameters)

    def _message(self, system: str, user: str, most_tokens: int) -> ModelReply:
        response = self._client.messages.create(
            model=self._model,
            system=system,
            messages=[{"role": "user", "content": user}],
            max_tokens=most_tokens,
        )
        text = ""
        has_thought = False
        for block in response.content:
            if block.type == "text":
                text += block.text
            elif "thinking" in block.type:
                has_thought = True
        used = 0
        if response.usage:
            used = response.usage.input_tokens + response.usage.output_tokens
        return ModelReply(text, response.stop_reason, used, has_thought)

    def _completion(
        self, system: str, user: str, most_tokens: int, old_parameters: bool
    ) -> ModelReply:
        if old_parameters:
            limits = {"max_tokens": most_tokens, "temperature": 0}
        else:
            limits = {"max_completion_tokens": most_tokens}
        response = self._client.chat.completions.create(
            model=self._model,
            messages=[{"role": "system", "content": system}, {"role": "user", "content": user}],
            **limits,
        )
        choice = response.choices[0]
        text = choice.message.content or ""
        ending = choice.finish_reason
        if choice.message.refusal:
            ending = "refusal"
        # Not every server counts reasoning tokens, so an empty text is taken for thought too.
        has_thought = not text
        used = 0
        if response.usage:
            used = response.usage.total_tokens
            details = response.usage.completion_tokens_details
            if details and details.reasoning_tokens:
                has_thought = True
        return ModelReply(text, ending, used, has_thought)
