"""Statements about settings that wait to be suggested. Each is known by the revision that queued it."""

from collections.abc import Iterable

from sqlalchemy import Connection, delete, insert, select

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.store.tables import queued_settings

_c = queued_settings.c


def push(db: Connection, study_id: str, revision: int, settings: pb.Settings) -> None:
    row = {"study_id": study_id, "revision": revision, "settings": settings.SerializeToString()}
    db.execute(insert(queued_settings), row)


def first(db: Connection, study_id: str, count: int, *, up_to: int) -> dict[int, pb.Settings]:
    """The oldest settings, of those that were queued by the revision `up_to`."""
    waiting = select(_c.revision, _c.settings).where(_c.study_id == study_id, _c.revision <= up_to)
    query = waiting.order_by(_c.revision).limit(count)
    return {revision: pb.Settings.FromString(settings) for revision, settings in db.execute(query)}


def remove(db: Connection, study_id: str, revisions: Iterable[int]) -> int:
    """Returns how many of them were still there."""
    return db.execute(delete(queued_settings).where(_c.study_id == study_id, _c.revision.in_(revisions))).rowcount
