"""Commands that run a server or the dashboard. Only they import the service, and only once they run."""

import logging
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import surefoot
from surefoot.connection import is_loopback
from surefoot_apps.cli.admin import Database, until_stopped
from surefoot_apps.cli.options import Address, Credentials
from surefoot_apps.cli.output import say
from surefoot_apps.cli.sidecar import LOG_FORMAT, dashboard_process

if TYPE_CHECKING:
    from surefoot_apps.dashboard import Dashboard
    from surefoot_service.server import Server

_LOOPBACK = "127.0.0.1"
_NO_CREDENTIALS = surefoot.Credentials(tls=False)

Host = Annotated[str, typer.Option(help="The interface to listen on; 0.0.0.0 is every one.")]
Ray = Annotated[
    str, typer.Option(metavar="local|off|ADDRESS", help="Where models are fitted: a private Ray, here, or a cluster.")
]


def _remote(help: str, *flags: str, metavar: str | None = None) -> Any:
    return typer.Option(*flags, help=help, metavar=metavar, rich_help_panel="Remote access", show_default=False)


Certificate = Annotated[Path | None, _remote("Your own TLS certificate and its chain, in PEM.", metavar="FILE")]
Key = Annotated[Path | None, _remote("The certificate's key, if it is in another file.", metavar="FILE")]


def serve(
    db: Database = None,
    host: Host = _LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For clients; 0 picks a free one.")] = 7741,
    dashboard_port: Annotated[int, typer.Option(min=0, max=65535, help="For browsers; 0 picks a free one.")] = 7742,
    with_dashboard: Annotated[bool, typer.Option("--dashboard/--no-dashboard", help="Serve the dashboard.")] = True,
    ray: Ray = "local",
    secure: Annotated[
        bool | None, _remote("Require TLS and tokens. Default: whenever --host is not loopback.", "--secure/--insecure")
    ] = None,
    certificate: Certificate = None,
    key: Key = None,
    metrics_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Serve /metrics, for Prometheus, and /health.")
    ] = None,
    metrics_host: Annotated[str, typer.Option(help="Their interface. They need no token.")] = _LOOPBACK,
    verbose: Annotated[bool, typer.Option("--verbose", help="Log every call.")] = False,
) -> None:
    """Run the server and its dashboard, until Ctrl-C."""
    logging.basicConfig(format=LOG_FORMAT)
    logging.getLogger("surefoot_service").setLevel(logging.DEBUG if verbose else logging.INFO)
    metrics = None if metrics_port is None else (metrics_host, metrics_port)
    with until_stopped(), ExitStack() as stack:
        server = stack.enter_context(
            _server(db, host, port, ray, secure=secure, certificate=certificate, key=key, metrics=metrics)
        )
        stack.callback(say, "Stopping, once the calls in progress have finished.")
        say(f"Database: {server.database}")
        say(f"Serving at {server.public_address}")
        if server.trust:
            say("Calls need TLS and a token. For each robot or person, run: surefoot token create NAME")
        if server.metrics_url:
            say(f"Metrics: {server.metrics_url}")
        if with_dashboard:
            say(f"Dashboard: {stack.enter_context(_own_dashboard(server, host, dashboard_port))}")
        server.wait()


def _own_dashboard(server: "Server", host: str, port: int) -> AbstractContextManager[str]:
    """It has no token: with TLS each visitor brings one, and without TLS it stays on loopback."""
    if server.identity and server.trust:
        trusting = surefoot.Credentials(server.address, None, server.trust.certificate, server.trust.server_name)
        return dashboard_process(trusting, host, port, (server.identity.certificate, server.identity.key))
    plain = surefoot.Credentials(server.address, tls=False)
    return dashboard_process(plain, host if is_loopback(host) else _LOOPBACK, port, None)


def dashboard(
    host: Host = _LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 7742,
    address: Address = None,
    credentials: Credentials = None,
    certificate: Certificate = None,
    key: Key = None,
) -> None:
    """Run the dashboard of a server that runs elsewhere, until Ctrl-C."""
    tls = (certificate, key or certificate) if certificate else None
    with until_stopped(), _dashboard(address, host, port, credentials, tls):
        threading.Event().wait()


def demo(
    trials: Annotated[int, typer.Option(min=1, help="How many gaits to try.")] = 150,
    seed: Annotated[int, typer.Option(min=0, help="Of the search and the simulation.")] = 0,
    ray: Ray = "local",
    credentials: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Walk as a remote robot of this server, which keeps the study.")
    ] = None,
) -> None:
    """Watch a simulated quadruped learn to walk, on a server of its own that leaves nothing behind."""
    try:
        from surefoot_apps.walker.demo import run_demo
        from surefoot_apps.walker.learn import NeedsHelp
    except ModuleNotFoundError as error:
        raise surefoot.Error(f"the demo needs {error.name}: install Surefoot with its extra `sim`") from None

    watched = not credentials and sys.stdin.isatty() and sys.stdout.isatty()
    with ExitStack() as stack:
        address = None if credentials else stack.enter_context(temporary_server(ray))
        client = surefoot.connect(address, credentials=credentials or _NO_CREDENTIALS, outbox=bool(credentials))
        stack.enter_context(client)
        pages = stack.enter_context(_dashboard(address, _LOOPBACK, 0, _NO_CREDENTIALS)) if watched else None
        try:
            run_demo(client, trials=trials, seed=seed)
        except NeedsHelp as error:
            raise surefoot.Error(str(error)) from None
        if pages:
            say(f"The dashboard stays open until you press Ctrl-C: {pages.url_of(client.studies()[0])}")
            with until_stopped():
                threading.Event().wait()


@contextmanager
def temporary_server(ray: str = "local") -> Iterator[str]:
    """Yields the address of a server on a free port, whose database is erased afterwards."""
    with (
        tempfile.TemporaryDirectory(prefix="surefoot-") as folder,
        _server(str(Path(folder, "surefoot.db")), _LOOPBACK, 0, ray) as server,
    ):
        yield server.address


@contextmanager
def _server(db: str | None, host: str, port: int, ray: str, **options: Any) -> Iterator["Server"]:
    from surefoot_service.server import Server, StartupError

    try:
        with Server(db, host, port, ray, **options) as server:
            yield server
    except StartupError as error:
        raise surefoot.Error(str(error)) from None


@contextmanager
def _dashboard(
    address: str | None,
    host: str,
    port: int,
    credentials: surefoot.Credentials | Path | None,
    tls: tuple[Path, Path] | None = None,
) -> Iterator["Dashboard"]:
    from surefoot_apps.dashboard import Dashboard

    with Dashboard(address, host=host, port=port, credentials=credentials, tls=tls) as running:
        say(f"Dashboard: {running.url}")
        yield running
