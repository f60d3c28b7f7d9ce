"""Asking a model, at an endpoint or through a program, within the limits that the user has set."""

import threading
import time
from dataclasses import dataclass
from typing import NamedTuple

from memkb import clients
from memkb.env.config import user_setting
from memkb.env.forgotten import redact
from memkb.errors import MemkbError
from memkb.llm import sdk
from memkb.llm.programs import Program
from memkb.results.learning import ModelCost
from memkb.util.deadline import within
from memkb.util.text import one_line, tokens

_SLACK_SECONDS = 5  # for each try, to load the SDK or to back off
_MOST_FAILURES_IN_A_ROW = 5
_QUOTED_CHARS = 200
_DEFAULT_LIMITS = {
    "timeout": 120,
    "concurrency": 2,
    "rpm": 0,
    "max_tokens": 1_000_000,
    "chunk": 5000,
    "thinking_tokens": 8000,
}
_MAY_BE_ZERO = ("rpm", "thinking_tokens")


class NoAnswer(Exception):
    """The model gave nothing usable. That is never a no."""

    def __init__(self, reason: str, text: str = "", late: bool = False) -> None:
        super().__init__(reason)
        self.text = text  # what it did say
        self.late = late


def _limits() -> dict[str, int]:
    """The user's value for each limit, or its default."""
    limits = {}
    for key, default in _DEFAULT_LIMITS.items():
        value = user_setting("llm", key, str(default))
        if not value.isdecimal() or (int(value) == 0 and key not in _MAY_BE_ZERO):
            raise MemkbError(
                f"MEMKB_LLM_{key.upper()} (or `{key}` under [llm]) "
                f"must be a whole number above 0, not {value!r}."
            )
        limits[key] = int(value)
    return limits


@dataclass(frozen=True)
class Endpoint:
    """Where a model is, and the limits on asking it."""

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
        """The program that `--with` names."""
        program = Program.named(name, model)
        limits = _limits() | {"timeout": program.timeout}
        label = f"{program.name} {program.model}".strip()
        return Endpoint(url="", model=label, key="", api="", program=program, **limits)

    @staticmethod
    def configured() -> "Endpoint":
        """The endpoint that the user's variables or config name."""
        url = user_setting("llm", "url")
        model = user_setting("llm", "model")
        key = user_setting("llm", "key")
        api = user_setting("llm", "api", "openai").lower()
        if api not in sdk.APIS:
            raise MemkbError(f"MEMKB_LLM_API cannot be {api!r}. Use {' or '.join(sdk.APIS)}.")
        if not model or not url.startswith(("http://", "https://")):
            raise MemkbError(
                "No model is set. Set MEMKB_LLM_URL (as http://localhost:11434/v1) and "
                "MEMKB_LLM_MODEL, or `url` and `model` under [llm] in your config.toml; "
                f"or use --with and one of {', '.join(clients.headless())}."
            )
        return Endpoint(url.rstrip("/"), model, key, api, program=None, **_limits())


class _Manner(NamedTuple):
    """How a model must be asked. No name tells a reasoning model behind a gateway; its replies do."""

    thinks: bool = False
    # The older parameters are tried first, because many local servers know no others.
    takes_old_parameters: bool = True


class ModelClient:
    """Asks one model. Threads may share it, and then share its rate limit and its token cap."""

    def __init__(self, endpoint: Endpoint, retries: int = 2) -> None:
        self.endpoint = endpoint
        self.spent = 0  # tokens, with those that are held for requests in flight
        self.requests = 0
        self._model = endpoint.program or sdk.Connection(
            endpoint.api, endpoint.url, endpoint.model, endpoint.key, endpoint.timeout, retries
        )
        self._deadline = (endpoint.timeout + _SLACK_SECONDS) * (retries + 1)
        self._manner = _Manner()
        self._lock = threading.Lock()
        self._next_start = 0.0
        self._failures_in_a_row = 0

    def spending(self) -> ModelCost:
        """What has been asked so far."""
        return {"model": self.endpoint.model, "requests": self.requests, "tokens": self.spent}

    def ask(self, system: str, user: str, most_tokens: int) -> str:
        """The model's answer, or NoAnswer. A model that turns out to think gets more tokens."""
        user = redact(user)
        while True:
            manner = self._manner
            allowed = most_tokens
            if manner.thinks:
                allowed += self.endpoint.thinking_tokens
            try:
                return self._ask_once(system, user, allowed)
            except NoAnswer:
                # Another try can help only if the failure has shown how to ask this model.
                if manner == self._manner:
                    raise

    def _ask_once(self, system: str, user: str, most_tokens: int) -> str:
        held = tokens(system + user) + most_tokens
        self._wait_for_turn(held)
        try:
            reply = self._send(system, user, most_tokens)
        except Exception as error:  # the SDK's own, or any that an answer of the wrong shape causes
            self._note_failure(error, unspent=most_tokens)
            raise self._as_no_answer(error) from None
        # A program counts no tokens, and nor does every server.
        used = reply.tokens or tokens(system + user + reply.text)
        with self._lock:
            self.spent += used - held
            self._failures_in_a_row = 0
        return self._complete_text(reply)

    def _wait_for_turn(self, held: int) -> None:
        """Hold the tokens of one request, and sleep until the rate limit allows it."""
        endpoint = self.endpoint
        with self._lock:
            # A dead endpoint would otherwise be waited for once for every chunk.
            if self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
                raise NoAnswer("the endpoint has failed five times in a row")
            if self.spent + held > endpoint.max_tokens:
                raise NoAnswer(
                    f"the run's cap of {endpoint.max_tokens} tokens is reached (MEMKB_LLM_MAX_TOKENS)"
                )
            self.spent += held
            self.requests += 1
            start = max(self._next_start, time.monotonic())
            if endpoint.rpm:
                self._next_start = start + 60 / endpoint.rpm
        time.sleep(max(0, start - time.monotonic()))

    def _send(self, system: str, user: str, most_tokens: int) -> sdk.ModelReply:
        model = self._model
        if isinstance(model, Program):
            # A program keeps its own deadline, and must be in this thread to be ended by Ctrl+C.
            return sdk.ModelReply(model.ask(f"{system}\n\n{user}").strip())
        old_parameters = self._manner.takes_old_parameters
        return within(self._deadline, lambda: model.send(system, user, most_tokens, old_parameters))

    def _note_failure(self, error: Exception, unspent: int) -> None:
        with self._lock:
            self.spent -= unspent
            self._failures_in_a_row += 1
            if sdk.refuses_old_parameters(error):
                self._manner = _Manner(thinks=True, takes_old_parameters=False)
                self._failures_in_a_row = 0

    def _as_no_answer(self, error: Exception) -> NoAnswer:
        endpoint = self.endpoint
        # Each SDK has a class of its own for a timeout, and neither is a TimeoutError.
        if "Timeout" in type(error).__name__:
            return NoAnswer(f"no reply within {endpoint.timeout} s", late=True)
        message = str(error)
        if endpoint.key:
            message = message.replace(endpoint.key, "[key]")
        message = one_line(redact(message), _QUOTED_CHARS)
        if endpoint.program:
            return NoAnswer(f"{endpoint.model} failed: {message}")
        return NoAnswer(f"the endpoint failed: {message}")

    def _complete_text(self, reply: sdk.ModelReply) -> str:
        if reply.is_cut_short and reply.has_thought:
            self._manner = self._manner._replace(thinks=True)
            raise NoAnswer(
                "the reply was cut short by the model's thinking (MEMKB_LLM_THINKING_TOKENS)",
                reply.text,
            )
        if reply.is_cut_short:
            raise NoAnswer("the reply was cut short", reply.text)
        if reply.is_refusal:
            raise NoAnswer("the model refused", reply.text)
        return reply.text
