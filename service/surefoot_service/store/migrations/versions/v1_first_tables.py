"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _study_id() -> sa.Column[str]:
    return sa.Column("study_id", sa.Text, sa.ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True)


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _packed_trial() -> list[sa.Column[Any]]:
    return [
        *_required(sa.Text, "key"),
        *_required(sa.Integer, "state"),
        *_required(sa.Text, "worker"),
        *_required(sa.LargeBinary, "facts", "readings", "record"),
    ]


def upgrade() -> None:
    op.create_table(
        "studies",
        sa.Column("id", sa.Text, primary_key=True),
        *_required(sa.Text, "name"),
        sa.Column("live_name", sa.Text, unique=True),
        *_required(sa.BigInteger, "basis"),
        sa.Column("next_lapse", sa.Double),
        *_required(sa.LargeBinary, "summary"),
        *_required(sa.Text, "source_ids"),
        *_required(sa.LargeBinary, "definition"),
    )
    op.create_table(
        "past_definitions",
        _study_id(),
        sa.Column("revision", sa.BigInteger, primary_key=True),
        *_required(sa.LargeBinary, "definition"),
    )
    op.create_table(
        "trials",
        _study_id(),
        sa.Column("id", sa.BigInteger, primary_key=True),
        *_required(sa.BigInteger, "revision"),
        sa.Column("arrival", sa.BigInteger),
        sa.Column("lease_end", sa.Double),
        *_packed_trial(),
    )
    op.create_index("trials_by_revision", "trials", ["study_id", "revision"])
    op.create_index("trials_by_key", "trials", ["study_id", "key"], unique=True)
    leased = sa.text("lease_end IS NOT NULL")
    op.create_index(
        "trials_by_lease", "trials", ["study_id", "lease_end"], sqlite_where=leased, postgresql_where=leased
    )
    if op.get_bind().dialect.name == "postgresql":
        # Statistics say that a new study has no trials, which makes a scan of all of them look as good as any index.
        op.execute("ALTER TABLE trials ALTER COLUMN study_id SET STATISTICS 0")
    op.create_table(
        "queued_settings",
        _study_id(),
        sa.Column("revision", sa.BigInteger, primary_key=True),
        *_required(sa.LargeBinary, "settings"),
    )
    op.create_table(
        "receipts",
        _study_id(),
        sa.Column("call", sa.Text, primary_key=True),
        sa.Column("request_id", sa.Text, primary_key=True),
        *_required(sa.LargeBinary, "answer"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "staged_chunks",
        _study_id(),
        sa.Column("request_id", sa.Text, primary_key=True),
        sa.Column("chunk", sa.Integer, primary_key=True),
        *_required(sa.Integer, "size"),
        *_required(sa.Text, "metrics"),
        *_required(sa.Double, "create_time"),
    )
    op.create_table(
        "staged_trials",
        _study_id(),
        sa.Column("request_id", sa.Text, primary_key=True),
        sa.Column("place", sa.BigInteger, primary_key=True),
        *_packed_trial(),
    )
    op.create_table(
        "fits",
        _study_id(),
        *_required(sa.BigInteger, "basis", "runs"),
        *_required(sa.Boolean, "thorough"),
        *_required(sa.Double, "fit_time"),
        *_required(sa.BigInteger, "revision"),
        *_required(sa.Text, "sources", "fitted_on", "numbers"),
    )
    op.create_table(
        "tokens",
        sa.Column("name", sa.Text, primary_key=True),
        *_required(sa.Text, "role"),
        sa.Column("secret_hash", sa.Text, nullable=False, unique=True),
        *_required(sa.Double, "create_time"),
        sa.Column("revoke_time", sa.Double),
    )
    op.create_table("settings", sa.Column("key", sa.Text, primary_key=True), *_required(sa.Text, "value"))
