"""Opens a database and hands out its transactions. All that differs between SQLite and PostgreSQL is here."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import filelock
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url, select

from surefoot_service.store import schema
from surefoot_service.store.schema import CannotOpen
from surefoot_service.store.tables import settings

_CONNECTIONS = 16
_OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
_SESSION_SETTINGS = {
    "sqlite": ["PRAGMA synchronous=FULL", "PRAGMA foreign_keys=ON", "PRAGMA journal_size_limit=16777216"],
    # The time-out frees a study whose lock is held by a server that has frozen or lost its network.
    "postgresql": ["SET synchronous_commit=on", "SET idle_in_transaction_session_timeout='60s'"],
}


class StoreUnavailable(Exception):
    """The database is away or full. The same call may succeed later."""


def default_database() -> str:
    """A SQLite file in the user's data folder, so that it does not depend on where the server is started."""
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    return str(Path(data) / "surefoot" / "surefoot.db")


class Store:
    """A database, given as a SQLite file's path or as a URL, with its tables up to date.

    A server opens it `exclusive`, which keeps a second server off the same SQLite file.
    """

    def __init__(self, database: str, *, exclusive: bool = True) -> None:
        url = parse_url(database)
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self.name = str(self.file or url.set(drivername="postgresql", query={}).render_as_string(hide_password=True))
        # SQLite's own waiting for a writer is by sleeping and polling; a lock wakes the next one at once.
        self._one_writer: AbstractContextManager[Any] = threading.Lock() if self.file else nullcontext()
        self._resources = ExitStack()
        try:
            self._open(url, exclusive)
        except (CannotOpen, StoreUnavailable, OSError, exc.DBAPIError) as error:
            self.close()
            raise CannotOpen(f"cannot open the database {self.name}: {_cause(error.__cause__ or error)}") from None

    def _open(self, url: URL, exclusive: bool) -> None:
        if self.file:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            if exclusive:
                self._lock_file()
            if not self.file.exists():
                self.file.touch(mode=0o600)
            _check_log(self.file)
        self._writer = _engine(url)
        self._resources.callback(self._writer.dispose)
        self._reader = self._writer if self.file else self._writer.execution_options(isolation_level="REPEATABLE READ")
        with self.writing() as db:
            schema.upgrade(db)
        if self.file:
            with self._writer.connect() as db:
                db.exec_driver_sql("PRAGMA journal_mode=WAL")

    def _lock_file(self) -> None:
        lock = filelock.FileLock(f"{self.file}.lock", blocking=False, thread_local=False)
        try:
            self._resources.enter_context(lock)
        except filelock.Timeout:
            raise CannotOpen("another server is using it; stop that one, or share a PostgreSQL database") from None

    def reading(self) -> AbstractContextManager[Connection]:
        """A transaction that sees one moment of the database, and neither waits for writers nor delays them."""
        return self._transaction(self._reader, nullcontext(), "BEGIN")

    def writing(self) -> AbstractContextManager[Connection]:
        """A transaction that is on disk when the block ends. Open no other inside it, and do no mathematics."""
        return self._transaction(self._writer, self._one_writer, "BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, engine: Engine, turn: AbstractContextManager[Any], begin: str) -> Iterator[Connection]:
        try:
            with turn, engine.connect() as db:
                if self.file:
                    db.exec_driver_sql(begin)
                yield db
                db.commit()
        except _OUTAGES as error:
            raise StoreUnavailable(f"the database is unavailable ({_cause(error)}); try again later") from error

    def ping(self) -> None:
        """Raises StoreUnavailable unless the database answers."""
        with self.reading() as db:
            db.execute(select(settings.c.key).limit(1)).all()

    def close(self) -> None:
        self._resources.close()


def parse_url(database: str) -> URL:
    try:
        url = make_url(database) if "://" in database else URL.create("sqlite", database=database)
    except (exc.ArgumentError, ValueError):
        raise CannotOpen("the database URL is malformed; write it as postgresql://USER:PASSWORD@HOST/NAME") from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        raise CannotOpen(f"{url.drivername!r} databases are not supported; give a file's path or a postgresql:// URL")
    if not url.database or url.database == ":memory:":
        raise CannotOpen("a database in memory would lose its results; give a file's path")
    return URL.create("sqlite", database=str(Path(url.database).expanduser().resolve()))


def _check_log(file: Path) -> None:
    """SQLite would replay a crashed server's log onto a backup that was copied into its place, and so corrupt it."""
    log = Path(f"{file}-wal")
    if not (log.exists() and log.stat().st_size):
        return
    with file.open("rb") as database:
        uses_log = database.read(19)[18:] == b"\x02"
    if not uses_log:
        raise CannotOpen(f"{log} is left from the file that this one replaced; move it away, or keep it with that file")


def _engine(url: URL) -> Engine:
    backend = url.get_backend_name()
    options: dict[str, Any]
    if backend == "sqlite":
        options = {"connect_args": {"isolation_level": None, "timeout": 10}}
    else:
        patience = {"connect_timeout": 3, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
        options = {"connect_args": patience | {"client_encoding": "utf8"}, "pool_pre_ping": True}
    try:
        engine = create_engine(url, pool_size=_CONNECTIONS, max_overflow=0, hide_parameters=True, **options)
    except ImportError:
        raise CannotOpen("PostgreSQL needs a driver; install Surefoot with its `postgres` extra") from None

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        for statement in _SESSION_SETTINGS[backend]:
            connection.execute(statement)
        connection.commit()

    return engine


def _cause(error: BaseException) -> str:
    """The driver's own first line, without the statement that SQLAlchemy adds."""
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]
