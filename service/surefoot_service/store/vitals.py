"""Statements for monitoring."""

from sqlalchemy import Connection, delete, insert, select

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.store.tables import fits, settings, studies

_LIVE = select(studies.c.summary, fits.c.fit_time).outerjoin(fits).where(studies.c.live_name.is_not(None))


def live_studies(db: Connection) -> list[tuple[pb.Study, float | None]]:
    """Each study that is not deleted, without its definition, and the time of its stored fit."""
    return [(pb.Study.FromString(summary), fit_time) for summary, fit_time in db.execute(_LIVE)]


def write_probe(db: Connection, key: str) -> None:
    """A write that leaves nothing behind. A full disk still answers reads."""
    db.execute(insert(settings), {"key": key, "value": "probe"})
    db.execute(delete(settings).where(settings.c.key == key))
