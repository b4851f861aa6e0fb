"""Prometheus metrics and a health check, over plain HTTP. They hold counts and times, and no names or results."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.fitting import Workers
from surefoot_service.operations.health import Health
from surefoot_service.store import Store, StoreUnavailable, vitals

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics(Collector):
    def __init__(self, store: Store, health: Health, workers: Workers | None) -> None:
        self._store, self.health, self._workers = store, health, workers
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self._calls = Counter("surefoot_calls", "Calls answered.", ["method", "code"], registry=self.registry)
        self._seconds = Histogram(
            "surefoot_call_seconds", "Time to answer a call.", ["method"], buckets=_BUCKETS, registry=self.registry
        )

    def observe(self, method: str, code: grpc.StatusCode, seconds: float) -> None:
        self._calls.labels(method, code.name).inc()
        self._seconds.labels(method).observe(seconds)

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("surefoot_database_up", "1 while the database works.", self.health.database_is_up)
        if self._workers is not None:
            yield GaugeMetricFamily("surefoot_ray_up", "1 while Ray takes fits.", self._workers.ready)
        try:
            with self._store.reading() as db:
                studies = vitals.live_studies(db)
        except StoreUnavailable:
            return
        yield GaugeMetricFamily("surefoot_studies", "Studies that are not deleted.", len(studies))
        trials = GaugeMetricFamily("surefoot_trials", "Trials of those studies.", labels=["state"])
        for state in pb.TrialCounts.DESCRIPTOR.fields_by_name:
            trials.add_metric([state], sum(getattr(study.counts, state) for study, _ in studies))
        yield trials
        ages = GaugeMetricFamily("surefoot_model_age_seconds", "Time since a study's last fit.", labels=["study_id"])
        for study, fit_time in studies:
            if fit_time is not None:
                ages.add_metric([study.id], time.time() - fit_time)
        yield ages


@contextmanager
def serving_metrics(metrics: Metrics, host: str, port: int) -> Iterator[int]:
    """Answers GET /metrics and GET /health. Yields the port."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            page = self.path.partition("?")[0]
            if page == "/metrics":
                encode, content_type = choose_encoder(self.headers.get("Accept", ""))
                self.reply(HTTPStatus.OK, encode(metrics.registry), content_type)
            elif page != "/health":
                self.reply(HTTPStatus.NOT_FOUND, b"try /metrics or /health\n")
            elif metrics.health.serving:
                self.reply(HTTPStatus.OK, b"serving\n")
            else:
                self.reply(HTTPStatus.SERVICE_UNAVAILABLE, b"not serving\n")

        def reply(self, status: HTTPStatus, body: bytes, content_type: str = "text/plain") -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """A line for every scrape would drown the log."""

    class HttpServer(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    with HttpServer((host, port), Handler) as server:
        threading.Thread(target=server.serve_forever, name="surefoot-metrics", daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
