"""Commands that run a server or the dashboard. Only they import the service, and only once they run."""

import logging
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import surefoot
from surefoot_apps.cli.options import Address, Credentials
from surefoot_apps.cli.output import say

if TYPE_CHECKING:
    from surefoot_service.server import Server

_LOOPBACK = "127.0.0.1"
_NO_CREDENTIALS = surefoot.Credentials(tls=False)

Host = Annotated[str, typer.Option(help="The interface to listen on.")]
Ray = Annotated[
    str, typer.Option(metavar="local|off|ADDRESS", help="Where models are fitted: a private Ray, here, or a cluster.")
]


def serve(
    db: Annotated[
        str | None, typer.Option(metavar="URL", help="A SQLite file or PostgreSQL URL. Default: in ~/.local/share.")
    ] = None,
    host: Host = _LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For clients; 0 picks a free one.")] = 7741,
    dashboard_port: Annotated[int, typer.Option(min=0, max=65535, help="For browsers; 0 picks a free one.")] = 7742,
    with_dashboard: Annotated[bool, typer.Option("--dashboard/--no-dashboard", help="Serve the dashboard.")] = True,
    ray: Ray = "local",
) -> None:
    """Run the server and its dashboard, until Ctrl-C."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("alembic").setLevel(logging.WARNING)
    with _until_stopped(), ExitStack() as stack:
        server = stack.enter_context(_server(db, host, port, ray))
        say(f"Database: {server.database}")
        say(f"Serving at {server.address}")
        if with_dashboard:
            stack.enter_context(_dashboard(server.address, host, dashboard_port, _NO_CREDENTIALS))
        server.wait()


def dashboard(
    host: Host = _LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 7742,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """Run the dashboard of a server that runs elsewhere, until Ctrl-C."""
    with _until_stopped(), _dashboard(address, host, port, credentials):
        threading.Event().wait()


def demo(
    trials: Annotated[int, typer.Option(min=1, help="How many gaits to try.")] = 150,
    seed: Annotated[int, typer.Option(min=0, help="Of the search and the simulation.")] = 0,
    ray: Ray = "local",
) -> None:
    """Watch a simulated quadruped learn to walk. Leaves nothing behind."""
    try:
        from surefoot_apps.walker.demo import run_demo
        from surefoot_apps.walker.learn import NeedsHelp
    except ModuleNotFoundError as error:
        raise surefoot.Error(f"the demo needs {error.name}: install Surefoot with its extra `sim`") from None

    with temporary_server(ray) as address, ExitStack() as stack:
        client = stack.enter_context(surefoot.connect(address, credentials=_NO_CREDENTIALS, outbox=False))
        watched = sys.stdin.isatty() and sys.stdout.isatty()
        if watched:
            stack.enter_context(_dashboard(address, _LOOPBACK, 0, _NO_CREDENTIALS))
        try:
            run_demo(client, trials=trials, seed=seed)
        except NeedsHelp as error:
            raise surefoot.Error(str(error)) from None
        if watched:
            say("The dashboard stays open until you press Ctrl-C.")
            with _until_stopped():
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
def _server(db: str | None, host: str, port: int, ray: str) -> Iterator["Server"]:
    from surefoot_service.server import Server, StartupError

    try:
        with Server(db, host, port, ray) as server:
            yield server
    except StartupError as error:
        raise surefoot.Error(str(error)) from None


@contextmanager
def _dashboard(
    address: str | None, host: str, port: int, credentials: surefoot.Credentials | Path | None
) -> Iterator[None]:
    from surefoot_apps.dashboard import Dashboard

    with Dashboard(address, host=host, port=port, credentials=credentials) as running:
        say(f"Dashboard: {running.url}")
        yield


@contextmanager
def _until_stopped() -> Iterator[None]:
    """Ctrl-C and SIGTERM both end the block in good order."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield
