"""Reports the server as healthy while its database works."""

import logging
import threading
import uuid

import grpc
from grpc_health.v1 import health
from grpc_health.v1.health_pb2 import HealthCheckResponse

from surefoot_service.rpc.calls import SERVICE
from surefoot_service.store import Store, StoreUnavailable, vitals

log = logging.getLogger(__name__)

_PROBE_SECONDS = 1.0


class Health:
    def __init__(self, store: Store) -> None:
        self.servicer = health.HealthServicer()
        self._store = store
        self._in_doubt = False
        self._draining = threading.Event()
        self._set(True)
        self._prober = threading.Thread(target=self._follow, name="surefoot-health", daemon=True)
        self._prober.start()

    @property
    def serving(self) -> bool:
        return self.database_is_up and not self._draining.is_set()

    def observe(self, _method: str, code: grpc.StatusCode, _seconds: float) -> None:
        if code is grpc.StatusCode.UNAVAILABLE:
            self._in_doubt = True

    def drain(self) -> None:
        """From now on, tells load balancers to send calls elsewhere."""
        self._draining.set()
        self.servicer.enter_graceful_shutdown()

    def close(self) -> None:
        self.drain()
        self._prober.join()

    def _follow(self) -> None:
        while not self._draining.wait(_PROBE_SECONDS):
            try:
                self._probe()
            except StoreUnavailable as outage:
                if self.database_is_up:
                    log.error("Not serving: %s", outage)
                    self._set(False)
            else:
                if not self.database_is_up:
                    log.info("Serving again: the database is back.")
                    self._set(True)

    def _probe(self) -> None:
        """Reads, so that an idle server leaves the disk alone; but after a failure, only a write proves anything."""
        if self.database_is_up and not self._in_doubt:
            self._store.ping()
            return
        self._in_doubt = False
        with self._store.writing() as db:
            vitals.write_probe(db, uuid.uuid4().hex)

    def _set(self, is_up: bool) -> None:
        self.database_is_up = is_up
        for service in (health.OVERALL_HEALTH, SERVICE.full_name):
            self.servicer.set(service, HealthCheckResponse.SERVING if is_up else HealthCheckResponse.NOT_SERVING)
