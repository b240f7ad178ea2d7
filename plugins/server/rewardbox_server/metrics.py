"""What `/metrics` shows."""

from collections import Counter
from collections.abc import Callable, Iterable

import prometheus_client as prometheus

_SECONDS = (0.005, 0.02, 0.1, 0.5, 2, 10, 60, 300)


class Metrics:
    content_type = prometheus.CONTENT_TYPE_LATEST

    def __init__(self, in_hand: Callable[[], float]) -> None:
        self._registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        prometheus.Gauge(
            "rewardbox_answers_in_hand", "Answers that are queued or running", registry=registry
        ).set_function(in_hand)
        self._results = prometheus.Counter(
            "rewardbox_results", "Completions scored", ["status"], registry=registry
        )
        self._programs = prometheus.Counter(
            "rewardbox_programs", "Programs run for /run_code", ["status"], registry=registry
        )
        self._requests = prometheus.Counter(
            "rewardbox_requests", "Requests answered", ["method", "outcome"], registry=registry
        )
        self._seconds = prometheus.Histogram(
            "rewardbox_request_seconds", "Latency", ["method"], buckets=_SECONDS, registry=registry
        )

    def results(self, statuses: Iterable[str]) -> None:
        for status, count in Counter(statuses).items():
            self._results.labels(status).inc(count)

    def program(self, status: str) -> None:
        self._programs.labels(status).inc()

    def request(self, method: str, outcome: str, seconds: float) -> None:
        self._requests.labels(method, outcome).inc()
        self._seconds.labels(method).observe(seconds)

    def page(self) -> bytes:
        return prometheus.generate_latest(self._registry)
