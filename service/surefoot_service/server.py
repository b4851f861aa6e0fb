"""Puts the service together: the database, the workers that fit models, and the gRPC server."""

import ipaddress
import logging
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from threadpoolctl import threadpool_limits

from surefoot_service.fitting import open_workers
from surefoot_service.operations.health import Health
from surefoot_service.operations.metrics import Metrics, serving_metrics
from surefoot_service.rpc import calls
from surefoot_service.rpc.interceptor import Interceptor, Observer
from surefoot_service.rpc.tls import Identity, Trust, tls_folder
from surefoot_service.store import CannotOpen, Store, default_database
from surefoot_service.studies.owners import Owners

log = logging.getLogger(__name__)

_THREADS = 256
"""Each waiting ask holds a thread, and the more that wait, the larger the batch that serves them."""
_DRAIN_SECONDS = 10
_SWITCH_SECONDS = 0.0005
"""Python's default of 5 ms would be added to every step of a robot's call while another thread computes."""
_GRPC_OPTIONS = [
    ("grpc.so_reuseport", 0),  # Or a second server would silently share the port.
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    ("grpc.keepalive_time_ms", 60_000),  # Frees the thread of a call whose robot has lost power.
]
_LOOPBACK_OF_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class StartupError(Exception):
    """The server cannot start. The message is one line."""


class Server:
    """A running server. Port 0 picks a free port, and `ray` is "local", "off" or a cluster's address.

    A `secure` server needs TLS and a token. By default that is one off loopback, or with a `certificate` of the user's.
    Programs on this machine reach it at `address`, and others at `public_address`.
    """

    def __init__(
        self,
        db: str | None = None,
        host: str = "127.0.0.1",
        port: int = 7741,
        ray: str = "local",
        *,
        secure: bool | None = None,
        certificate: Path | None = None,
        key: Path | None = None,
        metrics: tuple[str, int] | None = None,
    ) -> None:
        self._stopped = threading.Event()
        self._stopping = threading.Lock()
        self.identity: Identity | None = None
        self.trust: Trust | None = None
        self.metrics_url: str | None = None
        host = host.strip("[]") or "0.0.0.0"
        is_secure = _choose_security(host, secure, certificate, key)
        _check_address(host, port)
        if metrics:
            _check_address(*metrics)
        with ExitStack() as parts:
            try:
                self.store = parts.enter_context(closing(Store(default_database() if db is None else db)))
                self.database = self.store.name
                if certificate:
                    self.identity = Identity(certificate, key or certificate)
                elif is_secure:
                    self.identity = Identity.own(tls_folder(self.store))
                self._start(parts, host, port, ray, metrics)
            except (CannotOpen, ValueError, OSError) as error:
                raise StartupError(str(error)) from None
            self._parts = parts.pop_all()

    def _start(self, parts: ExitStack, host: str, port: int, ray: str, metrics_at: tuple[str, int] | None) -> None:
        """What starts last stops first: calls end before the things that they use."""
        tls = self.identity.server_credentials() if self.identity else None
        # The matrices are small, and calls run side by side: more BLAS threads would only wait for each other.
        threadpool_limits(1)
        sys.setswitchinterval(_SWITCH_SECONDS)

        workers = open_workers(ray)
        self.owners = parts.enter_context(closing(Owners(self.store, workers)))
        if workers is not None:
            parts.callback(workers.close)
        status = parts.enter_context(closing(Health(self.store)))
        observers: list[Observer] = [status.observe]
        if metrics_at:
            metrics = Metrics(self.store, status, workers)
            observers.append(metrics.observe)
            metrics_port = parts.enter_context(serving_metrics(metrics, *metrics_at))
            self.metrics_url = f"http://{_joined(metrics_at[0], metrics_port)}/metrics"

        threads = ThreadPoolExecutor(_THREADS, "surefoot-call")
        parts.callback(threads.shutdown, wait=False)
        interceptor = Interceptor(self.store if tls else None, observers)
        server = grpc.server(threads, [calls.handler(self.store, self.owners)], [interceptor], _GRPC_OPTIONS)
        health_pb2_grpc.add_HealthServicer_to_server(status.servicer, server)
        services = [calls.SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(services, server)
        self._listen(server, host, port, tls)
        server.start()
        parts.callback(lambda: server.stop(_DRAIN_SECONDS).wait())
        parts.callback(status.drain)

    def _listen(self, server: grpc.Server, host: str, port: int, tls: grpc.ServerCredentials | None) -> None:
        wanted = _joined(host, port)
        try:
            port = server.add_secure_port(wanted, tls) if tls else server.add_insecure_port(wanted)
        except RuntimeError:
            raise StartupError(f"cannot listen on {wanted}; choose another port") from None
        self.address = _joined(_LOOPBACK_OF_WILDCARD.get(host, host), port)
        self.public_address = _joined(socket.gethostname() if host in _LOOPBACK_OF_WILDCARD else host, port)
        if self.identity:
            self.trust = self.identity.trust(self.public_address)
            self.trust.publish(tls_folder(self.store))

    def wait(self) -> None:
        """Returns once the server has stopped."""
        self._stopped.wait()

    def stop(self) -> None:
        """Lets the calls in progress finish, then closes everything."""
        with self._stopping:
            self._parts.close()
        self._stopped.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def _choose_security(host: str, secure: bool | None, certificate: Path | None, key: Path | None) -> bool:
    if key and not certificate:
        raise StartupError("--key is the key of a --certificate; give both, or neither")
    if certificate and secure is False:
        raise StartupError("--insecure turns TLS off; leave it out to use the --certificate")
    if secure is False and not is_loopback(host):
        log.warning("Without TLS or tokens, anyone who can reach %s can read, change and erase every study.", host)
    return secure if secure is not None else bool(certificate) or not is_loopback(host)


def _joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _check_address(host: str, port: int) -> None:
    try:  # gRPC would print lines of its own, and not say why it failed.
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, OverflowError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0].lower()
        raise StartupError(f"cannot listen on {_joined(host, port)}: {reason}; choose another port or host") from None
