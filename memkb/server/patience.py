"""Close connections that have gone silent.

By itself, uvicorn waits for ever for a request that has begun, or for a new connection's first.
"""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

SECONDS = 15.0  # of silence, while it is the client's turn to speak


class Protocol(H11Protocol):
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._restart_timer()

    def data_received(self, data: bytes) -> None:
        self._restart_timer()
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _restart_timer(self) -> None:
        self._stop_timer()
        self._timer = self.loop.call_later(SECONDS, self._on_silence)

    def _on_silence(self) -> None:
        owes_reply = self.cycle and not self.cycle.more_body and not self.cycle.response_complete
        # While reading is paused, it is the server that keeps the client from being heard.
        if owes_reply or self.flow.read_paused:
            self._restart_timer()
        else:
            self.transport.close()
