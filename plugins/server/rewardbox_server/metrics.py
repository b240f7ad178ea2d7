"""What `/metrics` shows."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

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
        self._cheats = prometheus.Counter(
            "rewardbox_cheats", "Cheats that were caught", ["kind"], registry=registry
        )
        self._forgeable = prometheus.Counter(
            "rewardbox_forgeable_passes", "Passes that could have been faked", registry=registry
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

    def results(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """Each row has the fields of a result."""
        alike = Counter((row["status"], row.get("cheat"), row["forgeable"]) for row in rows)
        for (status, cheat, forgeable), count in alike.items():
            self._results.labels(status).inc(count)
            if cheat:
                self._cheats.labels(cheat).inc(count)
            if forgeable and status == "passed":
                self._forgeable.inc(count)

    def program(self, status: str) -> None:
        self._programs.labels(status).inc()

    def request(self, method: str, outcome: str, seconds: float) -> None:
        self._requests.labels(method, outcome).inc()
        self._seconds.labels(method).observe(seconds)

    def page(self) -> bytes:
        return prometheus.generate_latest(self._registry)
