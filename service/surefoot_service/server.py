"""Puts the service together: the database, the workers that fit models, and the gRPC server."""

import ipaddress
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Self

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from threadpoolctl import threadpool_limits

from surefoot_service.fitting import open_workers
from surefoot_service.rpc import calls
from surefoot_service.store import CannotOpen, Store, default_database
from surefoot_service.studies.owners import Owners

_THREADS = 256
"""Each waiting ask holds a thread, and the more that wait, the larger the batch that serves them."""
_DRAIN_SECONDS = 10
_SWITCH_SECONDS = 0.0005
"""Python's default of 5 ms would be added to every step of a robot's call while another thread computes."""
_GRPC_OPTIONS = [
    ("grpc.so_reuseport", 0),  # Or a second server would silently share the port.
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    ("grpc.http2.max_ping_strikes", 0),
]


class StartupError(Exception):
    """The server cannot start. The message is one line."""


class Server:
    """A running server. Port 0 picks a free port, and `ray` is "local", "off" or a cluster's address."""

    def __init__(self, db: str | None = None, host: str = "127.0.0.1", port: int = 7741, ray: str = "local") -> None:
        self._stopped = threading.Event()
        self._stopping = threading.Lock()
        _check_address(host, port)
        with ExitStack() as parts:
            try:
                self.store = Store(default_database() if db is None else db)
            except CannotOpen as error:
                raise StartupError(str(error)) from None
            parts.callback(self.store.close)
            self.database = self.store.name

            # The matrices are small, and calls run side by side: more BLAS threads would only wait for each other.
            threadpool_limits(1)
            sys.setswitchinterval(_SWITCH_SECONDS)
            threads = ThreadPoolExecutor(_THREADS, "surefoot-call")
            server = grpc.server(threads, options=_GRPC_OPTIONS)
            printable = f"[{host}]" if ":" in host else host
            try:
                self.address = f"{printable}:{server.add_insecure_port(f'{printable}:{port}')}"
            except RuntimeError:
                raise StartupError(f"cannot listen on {printable}:{port}; choose another port") from None

            try:
                workers = open_workers(ray)
            except ValueError as error:
                raise StartupError(str(error)) from None
            self.owners = Owners(self.store, workers)
            parts.callback(self.owners.close)
            if workers is not None:
                parts.callback(workers.close)

            server.add_generic_rpc_handlers([calls.handler(self.store, self.owners)])
            status = health.HealthServicer()
            status.set(calls.SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
            health_pb2_grpc.add_HealthServicer_to_server(status, server)
            services = [calls.SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME]
            reflection.enable_server_reflection(services, server)
            server.start()
            parts.callback(threads.shutdown, wait=False)
            parts.callback(lambda: server.stop(_DRAIN_SECONDS).wait())
            self._parts = parts.pop_all()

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


def _check_address(host: str, port: int) -> None:
    try:
        is_loopback = host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_loopback = False
    if not is_loopback:
        raise StartupError(f"cannot listen on {host}: the service has no authentication; use 127.0.0.1")
    try:  # gRPC would print lines of its own, and not say why it failed.
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, OverflowError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0].lower()
        raise StartupError(f"cannot listen on {host}:{port}: {reason}; choose another port") from None
