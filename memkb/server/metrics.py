"""What the service tells Prometheus."""

import time
from collections.abc import Mapping

import prometheus_client as prometheus
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memkb.server.schema import JobStatus


class Metrics:
    def __init__(self) -> None:
        # With the library's global registry, a process could make only one application.
        registry = self._registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        self.request_seconds = prometheus.Histogram(
            "memkb_request_seconds", "Time to answer", ["route", "status"], registry=registry
        )
        self._jobs = prometheus.Gauge("memkb_jobs", "Ingest jobs", ["status"], registry=registry)
        self._lessons = prometheus.Gauge("memkb_lessons", "Approved lessons", registry=registry)

    def reply(self, jobs: Mapping[JobStatus, int], lessons: int) -> Response:
        for status, number in jobs.items():
            self._jobs.labels(status).set(number)
        self._lessons.set(lessons)
        text = prometheus.generate_latest(self._registry)
        return Response(text, media_type=prometheus.CONTENT_TYPE_LATEST)


class Stopwatch:
    """Middleware that notes how long each request waits for the start of its reply."""

    def __init__(self, app: ASGIApp, seconds: prometheus.Histogram) -> None:
        self._app = app
        self._seconds = seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()

        async def observe_and_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                # The label is the route's pattern, as real paths would make series without end.
                route = getattr(scope.get("route"), "path", "other")
                self._seconds.labels(route, message["status"]).observe(time.monotonic() - started)
            await send(message)

        await self._app(scope, receive, observe_and_send)
