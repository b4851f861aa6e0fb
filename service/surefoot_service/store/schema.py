"""Brings a database's tables up to this release, or refuses it untouched."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, inspect, select

from surefoot_service.store.tables import metadata

VERSION_TABLE = "surefoot_version"
_MIGRATION_LOCK = int.from_bytes(b"surefoot", "big")


class CannotOpen(Exception):
    """The database cannot be used. The message is one line, and holds no password."""


def upgrade(db: Connection) -> None:
    """Runs the migrations that the database lacks, inside the caller's write transaction."""
    if db.dialect.name == "postgresql":  # Alembic has no lock of its own, and servers may start together.
        db.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    config = Config(attributes={"connection": db, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    found = MigrationContext.configure(db, opts={"version_table": VERSION_TABLE}).get_current_revision()
    if found is None:
        if taken := sorted(metadata.tables.keys() & set(inspect(db).get_table_names())):
            raise CannotOpen(f"it holds another program's table {taken[0]!r}; give Surefoot a database of its own")
    elif found not in known:
        raise CannotOpen(f"a newer release of Surefoot wrote it (schema {found}); upgrade Surefoot to use it")
    if found != known[0]:
        command.upgrade(config, "head")
