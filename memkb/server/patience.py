"""uvicorn waits for ever for a request that has begun, or for a new connection's first. This does not."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

SECONDS = 15  # of silence, while it is the client's turn to speak


class Protocol(H11Protocol):
    _timer: asyncio.TimerHandle | None = None

    def _wait(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(SECONDS, self._give_up)

    def _give_up(self) -> None:
        is_our_turn = self.cycle and not self.cycle.more_body and not self.cycle.response_complete
        if is_our_turn or self.flow.read_paused:
            self._wait()
        else:
            self.transport.close()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wait()

    def data_received(self, data: bytes) -> None:
        self._wait()
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._timer:
            self._timer.cancel()
        super().connection_lost(exc)
