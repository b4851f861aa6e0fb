"""Copies a SQLite database, even while a server writes to it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from surefoot_service.files import private_file
from surefoot_service.store.database import parse_url
from surefoot_service.store.schema import VERSION_TABLE, CannotOpen


def existing_file(database: str) -> Path | None:
    """The file of a SQLite database, which must exist; None for PostgreSQL."""
    url = parse_url(database)
    if url.get_backend_name() != "sqlite":
        return None
    file = Path(url.database or "")
    if not file.is_file():
        raise CannotOpen(f"there is no database at {file}; give the same --db as `surefoot serve`")
    return file


def back_up(database: str, target: Path) -> None:
    """Copies one moment of the database. It is only read, so a release can back it up before upgrading it."""
    file = existing_file(database)
    if file is None:
        raise CannotOpen("`surefoot backup` copies SQLite files; back up PostgreSQL with pg_dump")
    try:
        with private_file(target, replace=False) as copy, closing(sqlite3.connect(file)) as source:
            if not source.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [VERSION_TABLE]).fetchall():
                raise CannotOpen(f"{file} is not a Surefoot database; give the same --db as `surefoot serve`")
            source.execute("VACUUM INTO ?", [str(copy.absolute())])
    except sqlite3.Error as error:
        raise CannotOpen(f"cannot copy {file} to {target}: {error}") from None
