"""What /metrics shows. No label holds anything that a caller wrote."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from itertools import accumulate

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString
from starlette.requests import Request
from starlette.responses import Response

from engines.chat.types import ChatEvent, ChatRequest, Usage
from engines.ensemble import Ensemble
from engines.service import Service, Status
from engines.waits import BOUNDS
from server.operation import Operation

GAUGES = {
    "copies": "Copies of the engine that are ready",
    "capacity": "Requests that can run at once",
    "inflight": "Requests that are running",
    "queued": "Requests that are waiting",
}
USAGE = {
    "prompt_tokens": "Tokens of prompts",
    "cached_tokens": "Tokens of prompts that the prefix cache already held",
    "completion_tokens": "Tokens of replies",
    "drafted_tokens": "Tokens that were guessed ahead",
    "accepted_tokens": "Tokens that were guessed ahead, and rightly",
    "reply_seconds": "From the first token of replies to their last",
    "model_seconds": "Of that time, what was spent inside llama.cpp",
}


class Metrics:
    def __init__(self, ensemble: Ensemble) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(Queues(ensemble))

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "quintet", registry=registry)

        def histogram(name: str, meaning: str, *labels: str) -> Histogram:
            return Histogram(name, meaning, labels, "quintet", registry=registry, buckets=BOUNDS)

        self._requests = counter("requests", "Requests that have ended", "route", "status")
        self._errors = counter("errors", "Refusals and failures, in streams too", "route", "code")
        self._seconds = histogram("request_seconds", "From the headers to the last byte", "route")
        self._first_token = histogram("first_token_seconds", "Time to a reply's first token", "model")
        self._usage = {name: counter(name, meaning, "model") for name, meaning in USAGE.items()}

    def count_request(self, route: str, status: int, code: str | None, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)
        if code:
            self._errors.labels(route, code).inc()

    def count_usage(self, address: str, usage: Usage) -> None:
        self._first_token.labels(address).observe(usage.first_token_seconds)
        for name, counter in self._usage.items():
            counter.labels(address).inc(getattr(usage, name))

    @Operation(name="scrapeMetrics", summary="Metrics for Prometheus", text=True)
    async def scrape(self, request: Request) -> Response:
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class Queues(Collector):
    """Read from the services' status at each scrape."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble

    def collect(self) -> Iterator[Metric]:
        statuses = {name: service.status() for name, service in self._ensemble.by_name().items()}
        for field, meaning in GAUGES.items():
            gauge = GaugeMetricFamily(f"quintet_{field}", meaning, labels=["service"])
            for name, status in statuses.items():
                gauge.add_metric([name], getattr(status, field))
            yield gauge
        waits = HistogramMetricFamily("quintet_queue_wait_seconds", "Wait for a slot", labels=["service"])
        for name, status in statuses.items():
            buckets = zip(map(floatToGoString, BOUNDS), accumulate(status.waits.counts), strict=True)
            waits.add_metric([name], list(buckets), status.waits.seconds)
        yield waits


class MeteredChat(Service[ChatRequest, ChatEvent]):
    """Counts a chat model's usage, whichever route calls it."""

    def __init__(self, address: str, service: Service[ChatRequest, ChatEvent], metrics: Metrics) -> None:
        self._address = address
        self._service = service
        self._metrics = metrics

    def start(self) -> None:
        self._service.start()

    def stop(self) -> None:
        self._service.stop()

    def status(self) -> Status:
        return self._service.status()

    @asynccontextmanager
    async def submit(self, request: ChatRequest) -> AsyncIterator[AsyncIterator[ChatEvent]]:
        async with self._service.submit(request) as events:
            yield self._counted(events)

    async def _counted(self, events: AsyncIterator[ChatEvent]) -> AsyncIterator[ChatEvent]:
        async for event in events:
            if isinstance(event, Usage):
                self._metrics.count_usage(self._address, event)
            yield event
