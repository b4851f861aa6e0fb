"""Statements about trials. A record is stored without its id and revision, which are put back as it is read."""

from collections.abc import Sequence
from typing import Any, TypedDict

from sqlalchemy import BigInteger, Connection, Row, bindparam, func, insert, select, update

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.store.tables import trials

AnyRow = Row[*tuple[Any, ...]]


class Packed(TypedDict):
    """A trial as it is stored: the whole `record`, and copies of what has to be read without parsing it."""

    key: str
    state: int
    worker: str
    facts: bytes
    readings: bytes
    record: bytes


_c = trials.c
_in_study = _c.study_id == bindparam("study")
_RECORDS = select(_c.id, _c.revision, _c.record).where(_in_study)
_ONE = _RECORDS.where(_c.id == bindparam("trial"))
_SOME = _RECORDS.where(_c.id.in_(bindparam("ids", expanding=True)))
_SPAN = _RECORDS.where(_c.id.between(bindparam("first"), bindparam("last")))
_LAPSED = _RECORDS.where(_c.lease_end <= bindparam("now"))
_NEXT_LAPSE = select(func.min(_c.lease_end)).where(_in_study, _c.lease_end.is_not(None))
_CHANGED = select(_c.id, _c.revision, _c.arrival, _c.worker, _c.facts, _c.readings).where(
    _in_study, _c.revision > bindparam("since")
)
_INSERT = insert(trials)
_UPDATE = (
    update(trials)
    .where(_in_study, _c.id == bindparam("trial"))
    .values(arrival=func.coalesce(_c.arrival, bindparam("arrived", type_=BigInteger)))
)


def decode(row: AnyRow, trial: pb.Trial) -> pb.Trial:
    """Fills in `trial`, which may already be part of a response, from a row of `records`."""
    trial_id, revision, record = row
    trial.MergeFromString(record)
    trial.id, trial.revision = trial_id, revision
    return trial


def get(db: Connection, study_id: str, trial_id: int) -> pb.Trial | None:
    row = db.execute(_ONE, {"study": study_id, "trial": trial_id}).first()
    return None if row is None else decode(row, pb.Trial())


def records(db: Connection, study_id: str, ids: Sequence[int]) -> list[AnyRow]:
    """The rows of these trials, in the order of `ids`."""
    if not ids:
        return []
    if max(ids) - min(ids) < 2 * len(ids):  # Reading a few rows too many costs less than naming each.
        found = db.execute(_SPAN, {"study": study_id, "first": min(ids), "last": max(ids)})
    else:
        found = db.execute(_SOME, {"study": study_id, "ids": list(ids)})
    rows = {row[0]: row for row in found.all()}
    return [rows[trial_id] for trial_id in ids if trial_id in rows]


def get_many(db: Connection, study_id: str, ids: Sequence[int]) -> list[pb.Trial]:
    return [decode(row, pb.Trial()) for row in records(db, study_id, ids)]


def lapsed(db: Connection, study_id: str, now: float) -> list[pb.Trial]:
    return [decode(row, pb.Trial()) for row in db.execute(_LAPSED, {"study": study_id, "now": now})]


def next_lapse(db: Connection, study_id: str) -> float | None:
    return db.execute(_NEXT_LAPSE, {"study": study_id}).scalar()


def changed_since(db: Connection, study_id: str, revision: int) -> Sequence[AnyRow]:
    """Rows of (id, revision, arrival, worker, facts, readings), in no order."""
    return db.execute(_CHANGED, {"study": study_id, "since": revision}).all()


def start(db: Connection, study_id: str, started: Sequence[tuple[pb.Trial, Packed]]) -> None:
    rows = [
        {"study_id": study_id, "id": trial.id, "revision": trial.revision, "lease_end": trial.lease_end_time, **packed}
        for trial, packed in started
    ]
    db.execute(_INSERT, rows)


def save(db: Connection, study_id: str, trial: pb.Trial, packed: Packed) -> None:
    row = {
        "study": study_id,
        "trial": trial.id,
        "revision": trial.revision,
        "arrived": trial.revision if trial.result.runs else None,
        "lease_end": trial.lease_end_time if trial.state == pb.Trial.RUNNING else None,
        **packed,
    }
    del row["key"]  # It never changes, and naming it would rewrite its index.
    db.execute(_UPDATE, row)
