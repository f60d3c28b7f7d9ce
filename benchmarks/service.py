"""The HTTP service on loopback, with 16 clients asking while transcripts are being ingested."""

import http.client
import re
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import data
from measure import Bench, Row

CLIENTS = 16


def _ask(
    connection: http.client.HTTPConnection, path: str, body: bytes | None = None
) -> tuple[bool, str]:
    connection.request("POST" if body else "GET", path, body, {"Authorization": "Bearer bench"})
    reply = connection.getresponse()
    return reply.status < 300, reply.read().decode()


def _gauges(port: int) -> dict[str, float]:
    text = _ask(http.client.HTTPConnection("127.0.0.1", port), "/metrics")[1]
    return {name: float(value) for name, value in re.findall(r"(?m)^process_(\w+) (\S+)", text)}


def _load(port: int, lessons: int, requests: int, bodies: list[bytes]) -> list[float | None]:
    """Each request's seconds, or None for an error. The first client also posts the transcripts."""

    def client(number: int) -> list[float | None]:
        connection, times = http.client.HTTPConnection("127.0.0.1", port, timeout=60), []
        for n in range(number, requests, CLIENTS):
            if bodies and number == 0 and n % (requests // 10) < CLIENTS:
                assert _ask(connection, f"/memory/ingest?project={data.PROJECT}", bodies.pop())[0]
            path = "/memory/context?" + urlencode(
                {"task": data.task(n % lessons), "project": data.PROJECT}
            )
            started = time.monotonic()
            answered = _ask(connection, path)[0]
            times.append(time.monotonic() - started if answered else None)
        return times

    with ThreadPoolExecutor(CLIENTS) as pool:
        return [each for times in pool.map(client, range(CLIENTS)) for each in times]


def _figures(bench: Bench, lessons: int, requests: int) -> list[float]:
    base = bench.base(lessons)
    cold = min(bench.once("memkb", "--kb", base, "context", data.task(n)).cpu for n in range(5))
    bodies = [
        data.write_transcript(bench.folder / "job.jsonl", 2000, seed=seed).read_bytes()
        for seed in range(10)
    ]
    command = ["memkb", "--kb", str(base), "serve", "--port", "0"]
    with subprocess.Popen(
        command, env=bench.env | {"MEMKB_TOKEN": "bench"}, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            port = int(server.stdout.readline().rpartition(":")[2])
            _load(port, lessons, 480, [])
            before, times, after = (
                _gauges(port),
                _load(port, lessons, requests, bodies),
                _gauges(port),
            )
        finally:
            server.terminate()
    good = sorted(filter(None, times))
    return [
        len(times) - len(good),
        good[len(good) // 2],
        good[len(good) * 95 // 100],
        (after["cpu_seconds_total"] - before["cpu_seconds_total"]) / requests / cold,
        after["resident_memory_bytes"] / before["resident_memory_bytes"],
        after["open_fds"] - before["open_fds"],
    ]


def service(bench: Bench) -> Iterator[Row]:
    rows = {
        "server: errors": 0,
        "server: p50, in seconds": 2,
        "server: p95, in seconds": 10,
        "server: a warm request / a cold `context`": 0.2,
        "server: memory after the requests / before": 1.2,
        "server: more open files after the requests": 8,
    }
    columns = [_figures(bench, count, count) for count in (1000, 10_000)]
    for (what, bound), *values in zip(rows.items(), *columns, strict=True):
        yield Row(what, "1,000 and 10,000 lessons and requests", values, bound)
