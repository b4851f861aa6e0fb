"""Serves the dashboard from a thread of the calling process."""

import logging
import os
import socket
import threading
from contextlib import ExitStack
from typing import Self

import uvicorn

import surefoot
from surefoot.connection import is_loopback
from surefoot_apps.dashboard.access import Access
from surefoot_apps.dashboard.app import create_app

DEFAULT_PORT = 7742
_EVERY_ADDRESS = ("0.0.0.0", "::")

# A browser seldom answers the closing of an idle TLS connection, and that is no error.
logging.getLogger("uvicorn.error").addFilter(lambda record: not record.getMessage().startswith("Cancel 0 running"))

Path = str | os.PathLike[str]


class Dashboard:
    """A context manager that serves the pages of the service at `address`, at `url`. Port 0 picks a free one.

    Without `tls` it listens on loopback only, and calls the service with `credentials`. With `tls`, a certificate
    file and its key file, visitors sign in with their own tokens, and `credentials` only says how to trust the service.
    """

    url: str

    def __init__(
        self,
        address: str | None = None,
        host: str = "127.0.0.1",
        port: int = DEFAULT_PORT,
        credentials: Path | surefoot.Credentials | None = None,
        tls: tuple[Path, Path] | None = None,
    ) -> None:
        if tls is None and not is_loopback(host):
            raise surefoot.InvalidArgument(
                f"the dashboard needs a TLS certificate to listen on {host!r}; give one, or listen on 127.0.0.1"
            )
        self._address = address
        self._host = host.strip("[]")
        self._port = port
        self._credentials = credentials
        self._tls = tls

    def url_of(self, study: surefoot.Study) -> str:
        return f"{self.url}/studies/{study.id}"

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            listener = stack.enter_context(self._listen())
            access = Access(self._address, self._credentials, login=self._tls is not None)
            stack.callback(access.close)
            server = uvicorn.Server(self._configure(access))
            thread = threading.Thread(target=server.run, args=([listener],), name="dashboard", daemon=True)
            host = socket.gethostname() if self._host in _EVERY_ADDRESS else self._host
            host = f"[{host}]" if ":" in host else host
            self.url = f"{'https' if self._tls else 'http'}://{host}:{listener.getsockname()[1]}"
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def _listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self._host else socket.AF_INET
        try:
            listener = socket.create_server((self._host, self._port), family=family)
        except (OSError, OverflowError) as error:
            cause = str(error).partition(" (while")[0].rpartition("] ")[2]
            raise surefoot.Error(
                f"the dashboard cannot listen on {self._host}:{self._port} ({cause}); choose another port or host"
            ) from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    def _configure(self, access: Access) -> uvicorn.Config:
        certificate, key = self._tls or (None, None)
        config = uvicorn.Config(
            create_app(access),
            ssl_certfile=certificate,
            ssl_keyfile=key,
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        try:
            config.load()
        except OSError as error:
            raise surefoot.InvalidArgument(
                f"the dashboard cannot use the certificate {certificate} and key {key} ({error.strerror}); "
                "give a matching pair of PEM files"
            ) from None
        return config
