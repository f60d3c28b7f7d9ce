"""One call to an OpenAI-compatible or Anthropic endpoint, through its SDK, or to a program."""

import functools
import importlib
import importlib.util
import os
import re
import threading
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from memkb import clients
from memkb.env.config import user_setting
from memkb.errors import MemkbError
from memkb.llm.programs import Program
from memkb.util.deadline import within
from memkb.util.redact import redact
from memkb.util.text import one_line, tokens

_SLACK = 5  # seconds for each try, to load the SDK or to back off
_LIMITS = {
    "timeout": 120,
    "concurrency": 2,
    "rpm": 0,
    "max_tokens": 1_000_000,
    "chunk": 5000,
    "thinking_tokens": 8000,
}
_MAY_BE_ZERO = ("rpm", "thinking_tokens")
_CUT_SHORT = ("length", "max_tokens")
_OLD_PARAMETERS_REFUSED = (
    r"(?is)^(?=.*(?:max_tokens|temperature))(?=.*(?:unsupported|not support|only))"
)


class NoAnswer(Exception):
    """The model gave nothing usable. That is never a no."""

    def __init__(self, reason: str, text: str = "", late: bool = False) -> None:
        super().__init__(reason)
        self.text, self.late = text, late


def _number(key: str, default: int) -> int:
    value = user_setting("llm", key, str(default))
    if not value.isdecimal() or int(value) < (key not in _MAY_BE_ZERO):
        raise MemkbError(
            f"MEMKB_LLM_{key.upper()} (or `{key}` under [llm]) must be a whole number above 0, not {value!r}."
        )
    return int(value)


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str
    key: str
    api: str
    timeout: int  # seconds for one reply
    concurrency: int
    rpm: int  # requests a minute; 0 for no limit
    max_tokens: int  # for one run
    chunk: int  # tokens of transcript in one request
    thinking_tokens: int  # that a reasoning model may spend before each reply
    program: Program | None = None  # asked in place of the URL

    @staticmethod
    def of_program(name: str, model: str = "") -> "Endpoint":
        program = Program.named(name, model)
        limits = {key: _number(key, default) for key, default in _LIMITS.items()}
        label = f"{program.name} {program.model}".strip()
        return Endpoint("", label, "", "", **limits | {"timeout": program.timeout}, program=program)

    @staticmethod
    def configured() -> "Endpoint":
        url, model, key = (user_setting("llm", name) for name in ("url", "model", "key"))
        api = user_setting("llm", "api", "openai").lower()
        if api not in ("openai", "anthropic"):
            raise MemkbError(f"MEMKB_LLM_API cannot be {api!r}. Use openai or anthropic.")
        if not model or not url.startswith(("http://", "https://")):
            raise MemkbError(
                "No model is set. Set MEMKB_LLM_URL (as http://localhost:11434/v1) and "
                "MEMKB_LLM_MODEL, or `url` and `model` under [llm] in your config.toml; "
                f"or use --with and one of {', '.join(clients.headless())}."
            )
        limits = {name: _number(name, default) for name, default in _LIMITS.items()}
        return Endpoint(url.rstrip("/"), model, key, api, **limits, program=None)


class _Reply(NamedTuple):
    text: str
    ending: str = ""
    used: int = 0  # tokens, as the endpoint counted them
    has_thought: bool = False


class ModelClient:
    """Safe to share between threads, which then share its rate limit and its token cap."""

    def __init__(self, endpoint: Endpoint, retries: int = 2) -> None:
        if not endpoint.program and importlib.util.find_spec(endpoint.api) is None:
            raise MemkbError("A model needs the `llm` extra. Install memkb again with [llm].")
        self.endpoint, self.spent, self.requests = endpoint, 0, 0
        self._retries, self._lock, self._next = retries, threading.Lock(), 0.0
        self._unreachable = 0  # failures in a row; a dead endpoint is not asked about every chunk
        # No name tells a reasoning model behind a gateway, so its first answers do.
        self._thinks = False
        self._takes_old_parameters = True

    @cached_property
    def _sdk(self) -> Any:
        """The SDK's own variables hold keys and headers for another URL, so it is not shown them."""
        endpoint = self.endpoint
        module = importlib.import_module(endpoint.api)
        options = {
            "api_key": endpoint.key or "none",
            "timeout": endpoint.timeout,
            "max_retries": self._retries,
        }
        with self._lock:
            own = {
                name: os.environ.pop(name)
                for name in list(os.environ)
                if name.startswith(f"{endpoint.api.upper()}_")
            }
            try:
                if endpoint.api == "openai":
                    return module.OpenAI(base_url=endpoint.url, **options)
                return module.Anthropic(base_url=endpoint.url.removesuffix("/v1"), **options)
            finally:
                os.environ.update(own)

    def _message(self, system: str, user: str, most: int) -> _Reply:
        reply = self._sdk.messages.create(
            model=self.endpoint.model,
            system=system,
            messages=[{"role": "user", "content": user}],
            max_tokens=most,
        )
        text = "".join(block.text for block in reply.content if block.type == "text")
        used = reply.usage.input_tokens + reply.usage.output_tokens if reply.usage else 0
        has_thought = any("thinking" in block.type for block in reply.content)
        return _Reply(text, reply.stop_reason, used, has_thought)

    def _completion(self, system: str, user: str, most: int) -> _Reply:
        limits = {"max_completion_tokens": most}
        if self._takes_old_parameters:  # many local servers know no others
            limits = {"max_tokens": most, "temperature": 0}
        said = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        reply = self._sdk.chat.completions.create(
            model=self.endpoint.model, messages=said, **limits
        )
        choice, usage = reply.choices[0], reply.usage
        text, details = choice.message.content or "", usage and usage.completion_tokens_details
        has_thought = bool(details and details.reasoning_tokens) or not text
        ending = "refusal" if choice.message.refusal else choice.finish_reason
        return _Reply(text, ending, usage.total_tokens if usage else 0, has_thought)

    def _send(self, system: str, user: str, most: int) -> _Reply:
        if program := self.endpoint.program:
            return _Reply(program.ask(f"{system}\n\n{user}").strip())
        if self.endpoint.api == "anthropic":
            return self._message(system, user, most)
        return self._completion(system, user, most)

    def ask(self, system: str, user: str, most: int) -> str:
        """`most` bounds the tokens of the answer. A model that turns out to think gets more."""
        user = redact(user)
        while True:
            manner = self._thinks, self._takes_old_parameters
            try:
                return self._ask(system, user, most + self._thinks * self.endpoint.thinking_tokens)
            except NoAnswer:
                if manner == (self._thinks, self._takes_old_parameters):
                    raise

    def _ask(self, system: str, user: str, most: int) -> str:
        reserved = tokens(system + user) + most
        with self._lock:
            if self._unreachable >= 5:
                raise NoAnswer("the endpoint has failed five times in a row")
            if self.spent + reserved > self.endpoint.max_tokens:
                raise NoAnswer(
                    f"the run's cap of {self.endpoint.max_tokens} tokens is reached (MEMKB_LLM_MAX_TOKENS)"
                )
            self.spent, self.requests = self.spent + reserved, self.requests + 1
            start = max(self._next, time.monotonic())
            self._next = start + (60 / self.endpoint.rpm if self.endpoint.rpm else 0)
        time.sleep(max(0, start - time.monotonic()))
        try:
            seconds = (self.endpoint.timeout + _SLACK) * (self._retries + 1)
            send = functools.partial(self._send, system, user, most)
            # A program keeps its own deadline, and must be in this thread to be ended by Ctrl+C.
            reply = send() if self.endpoint.program else within(seconds, send)
        except Exception as error:  # the SDK's own, or any that an answer of the wrong shape causes
            is_refusal = getattr(error, "status_code", 0) in (400, 422)
            with self._lock:
                self.spent -= most
                self._unreachable += 1
                if is_refusal and re.search(_OLD_PARAMETERS_REFUSED, str(error)):
                    self._takes_old_parameters, self._thinks = False, True
                    self._unreachable = 0
            late = "Timeout" in type(error).__name__
            said = one_line(redact(str(error).replace(self.endpoint.key or "\0", "[key]")), 200)
            raise NoAnswer(
                f"no reply within {self.endpoint.timeout} s"
                if late
                else f"{self.endpoint.model if self.endpoint.program else 'the endpoint'} failed: {said}",
                late=late,
            ) from None
        with self._lock:
            self.spent += (reply.used or tokens(system + user + reply.text)) - reserved
            self._unreachable = 0
        if reply.ending in _CUT_SHORT and reply.has_thought:
            self._thinks = True
            raise NoAnswer(
                "the reply was cut short by the model's thinking (MEMKB_LLM_THINKING_TOKENS)",
                reply.text,
            )
        if reply.ending in _CUT_SHORT:
            raise NoAnswer("the reply was cut short", reply.text)
        if reply.ending in ("refusal", "content_filter"):
            raise NoAnswer("the model refused", reply.text)
        return reply.text
