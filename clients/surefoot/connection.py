"""Calls to the server, repeated until they get through."""

from __future__ import annotations

import ipaddress
import logging
import random
import re
import time
from typing import Any

import grpc
from google.protobuf.message import Message

from surefoot import errors
from surefoot.credentials import Credentials
from surefoot_api.v1.surefoot_pb2_grpc import SurefootStub

log = logging.getLogger("surefoot")

DEFAULT_PORT = 7741
MAX_MESSAGE_BYTES = 4 << 20

# A server that has never answered is probably at another address; one that has is probably restarting.
_FIRST_CONTACT_SECONDS = 10.0
_OUTAGE_SECONDS = 300.0
_QUIET_SECONDS = 2.0

# Keepalive finds dead links, so a deadline only has to catch a server that is stuck.
_DEADLINE_SECONDS = 120.0
_LONG_DEADLINES = {"Refit": 3600.0, "AddTrials": 3600.0, "PurgeStudy": 3600.0}

_CHANNEL_OPTIONS: list[tuple[str, Any]] = [
    ("grpc.enable_http_proxy", 0),  # Else http_proxy is obeyed even on a LAN.
    ("grpc.enable_retries", 0),  # gRPC's own give up after five attempts.
    ("grpc.use_local_subchannel_pool", 1),  # A new client does not inherit another's back-off.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.min_reconnect_backoff_ms", 5000),  # Despite its name, the time allowed for connecting.
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.max_receive_message_length", -1),
]
_TRANSIENT = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED)
_REFUSALS: dict[grpc.StatusCode, type[errors.Error]] = {
    grpc.StatusCode.INVALID_ARGUMENT: errors.InvalidArgument,
    grpc.StatusCode.NOT_FOUND: errors.NotFound,
    grpc.StatusCode.ALREADY_EXISTS: errors.AlreadyExists,
    grpc.StatusCode.FAILED_PRECONDITION: errors.FailedPrecondition,
    grpc.StatusCode.UNAUTHENTICATED: errors.Unauthenticated,
    grpc.StatusCode.PERMISSION_DENIED: errors.PermissionDenied,
}
_ADDRESS = re.compile(r"(?P<host>\[[0-9a-fA-F:.]+(%\w+)?\]|[\w.-]+)(:(?P<port>\d{1,5}))?")


class Connection:
    """A channel to one server. Safe to share between threads."""

    def __init__(self, address: str, credentials: Credentials, timeout: float | None) -> None:
        parts = _ADDRESS.fullmatch(address.strip())
        if parts is None or not 0 < int(parts["port"] or DEFAULT_PORT) < 65536:
            raise errors.InvalidArgument(f"address is {address!r}; give HOST:PORT, such as localhost:{DEFAULT_PORT}")
        if credentials.token and not credentials.tls and not is_loopback(parts["host"]):
            raise errors.InvalidArgument(
                f"these credentials are for a server without TLS, so their token is not sent to {address}; "
                "use them on the server's own machine, or make new ones for a server that has TLS"
            )
        self.address = f"{parts['host']}:{parts['port'] or DEFAULT_PORT}"
        self._timeout = timeout
        self._has_answered = False
        self._closed = False
        self._metadata = (("authorization", f"Bearer {credentials.token}"),) if credentials.token else None
        self._channel = _open_channel(self.address, credentials)
        self._stub = SurefootStub(self._channel)

    def call(self, method: str, request: Message, *, patience: float | None = None, deadline: float = 0) -> Any:
        """Makes a call, and repeats it for `patience` seconds after it first fails to get through."""
        deadline = deadline or _LONG_DEADLINES.get(method, _DEADLINE_SECONDS)
        if request.ByteSize() > MAX_MESSAGE_BYTES:
            raise errors.InvalidArgument(f"the request has {request.ByteSize():,} bytes; the limit is 4 MiB")
        outage: _Outage | None = None
        while not self._closed:
            try:
                response = getattr(self._stub, method)(request, timeout=deadline, metadata=self._metadata)
            except grpc.RpcError as error:
                code, details = error.code(), error.details() or error.code().name
            else:
                self._has_answered = True
                return response
            if code not in _TRANSIENT:
                self._has_answered = True
                raise _REFUSALS.get(code, errors.Error)(details)
            outage = outage or _Outage(self.address, self._patience() if patience is None else patience)
            outage.wait(details)
        raise errors.Unavailable("this client is closed; call surefoot.connect() for another")

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    def _patience(self) -> float:
        if self._timeout is not None:
            return self._timeout
        return _OUTAGE_SECONDS if self._has_answered else _FIRST_CONTACT_SECONDS


class _Outage:
    """Paces the retries of one call, tells the user of the delay, and gives up in the end."""

    def __init__(self, address: str, patience: float) -> None:
        self._address = address
        self._patience = patience
        self._start = time.monotonic()
        self._next_warning = _QUIET_SECONDS

    def wait(self, details: str) -> None:
        waited = time.monotonic() - self._start
        if waited >= self._patience:
            cause = details.rpartition("last error: ")[2]
            raise errors.Unavailable(
                f"cannot reach a Surefoot server at {self._address} ({cause}); check that `surefoot serve` is "
                "running, and the address and credentials"
            )
        if waited >= self._next_warning:
            log.warning("No answer from the Surefoot server at %s for %.0f s; still trying.", self._address, waited)
            self._next_warning = waited + 30
        # Jitter keeps a lab's robots from all returning at the same moment.
        time.sleep(min(0.05 + waited / 4, 1.0, self._patience - waited) * _jitter.uniform(0.5, 1.0))


_jitter = random.SystemRandom()  # Leaves the user's seeded generator alone.


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _open_channel(address: str, credentials: Credentials) -> grpc.Channel:
    target = f"dns:///{address}"
    if not credentials.tls:
        return grpc.insecure_channel(target, _CHANNEL_OPTIONS)
    trusted = grpc.ssl_channel_credentials(credentials.certificate.encode() if credentials.certificate else None)
    name = [("grpc.ssl_target_name_override", credentials.server_name)] if credentials.server_name else []
    return grpc.secure_channel(target, trusted, _CHANNEL_OPTIONS + name)
