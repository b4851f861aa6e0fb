"""The tables. Records are stored as the contract's messages, beside the few columns that SQL has to see.

A change here needs a migration in `migrations/versions`.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

metadata = MetaData()


def _study_id() -> Column[str]:
    return Column("study_id", Text, ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True)


def _packed_trial() -> list[Column[Any]]:
    """The columns of `trials.Packed`."""
    return [
        Column("key", Text, nullable=False),
        Column("state", Integer, nullable=False),
        Column("worker", Text, nullable=False),
        Column("facts", LargeBinary, nullable=False),
        Column("readings", LargeBinary, nullable=False),
        Column("record", LargeBinary, nullable=False),
    ]


studies = Table(
    "studies",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("live_name", Text, unique=True),  # null once deleted, which frees the name
    Column("basis", BigInteger, nullable=False),
    Column("next_lapse", Double),
    Column("summary", LargeBinary, nullable=False),
    Column("source_ids", Text, nullable=False),
    Column("definition", LargeBinary, nullable=False),
)

past_definitions = Table(
    "past_definitions",
    metadata,
    _study_id(),
    Column("revision", BigInteger, primary_key=True),
    Column("definition", LargeBinary, nullable=False),
)

trials = Table(
    "trials",
    metadata,
    _study_id(),
    Column("id", BigInteger, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("arrival", BigInteger),  # the revision that brought the result; a correction keeps it
    Column("lease_end", Double),
    *_packed_trial(),
    Index("trials_by_revision", "study_id", "revision"),
    Index("trials_by_key", "study_id", "key", unique=True),
    Index(
        "trials_by_lease",
        "study_id",
        "lease_end",
        sqlite_where=text("lease_end IS NOT NULL"),
        postgresql_where=text("lease_end IS NOT NULL"),
    ),
)

queued_settings = Table(
    "queued_settings",
    metadata,
    _study_id(),
    Column("revision", BigInteger, primary_key=True),
    Column("settings", LargeBinary, nullable=False),
)

receipts = Table(
    "receipts",
    metadata,
    _study_id(),
    Column("call", Text, primary_key=True),
    Column("request_id", Text, primary_key=True),
    Column("answer", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

staged_chunks = Table(
    "staged_chunks",
    metadata,
    _study_id(),
    Column("request_id", Text, primary_key=True),
    Column("chunk", Integer, primary_key=True),
    Column("size", Integer, nullable=False),
    Column("metrics", Text, nullable=False),
    Column("create_time", Double, nullable=False),
)

staged_trials = Table(
    "staged_trials",
    metadata,
    _study_id(),
    Column("request_id", Text, primary_key=True),
    Column("place", BigInteger, primary_key=True),
    *_packed_trial(),
)

fits = Table(
    "fits",
    metadata,
    _study_id(),
    Column("basis", BigInteger, nullable=False),
    Column("runs", BigInteger, nullable=False),
    Column("thorough", Boolean, nullable=False),
    Column("fit_time", Double, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("sources", Text, nullable=False),
    Column("fitted_on", Text, nullable=False),
    Column("numbers", Text, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("secret_hash", Text, nullable=False, unique=True),
    Column("create_time", Double, nullable=False),
    Column("revoke_time", Double),
)

settings = Table(
    "settings",
    metadata,
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)
