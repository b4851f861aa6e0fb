"""Statements for a bulk add: chunks are staged out of sight, then become trials in one statement."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Table,
    bindparam,
    case,
    delete,
    exists,
    func,
    insert,
    literal,
    select,
)

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.store.tables import staged_chunks, staged_trials, trials
from surefoot_service.store.trials import Packed

_STAGE = insert(staged_trials)


class Chunk(NamedTuple):
    size: int
    metrics: list[str]


@dataclass(frozen=True)
class Upload:
    """One bulk add, inside one transaction."""

    db: Connection
    study_id: str
    request_id: str

    def _mine(self, table: Table) -> ColumnElement[bool]:
        return (table.c.study_id == self.study_id) & (table.c.request_id == self.request_id)

    def chunks(self) -> dict[int, Chunk]:
        c = staged_chunks.c
        rows = self.db.execute(select(c.chunk, c.size, c.metrics).where(self._mine(staged_chunks)))
        return {number: Chunk(size, json.loads(metrics)) for number, size, metrics in rows}

    def stage(self, number: int, packed: Sequence[Packed], metrics: list[str], now: float) -> None:
        upload = {"study_id": self.study_id, "request_id": self.request_id}
        chunk = {"chunk": number, "size": len(packed), "metrics": json.dumps(metrics), "create_time": now}
        self.db.execute(insert(staged_chunks), upload | chunk)
        if packed:
            rows = [{**upload, "place": place, **trial} for place, trial in enumerate(packed, number << 32)]
            self.db.execute(_STAGE, rows)

    def publish(self, last_id: int, revision: int) -> dict[int, int]:
        """Appends the first staged trial of each key that the study lacks. Returns how many there were, by state."""
        self._drop_known_keys()
        staged, stamp = staged_trials.c, literal(revision, BigInteger)
        copied = ["study_id", *Packed.__annotations__]
        trial_id = func.row_number().over(order_by=staged.place) + last_id
        arrival = case((staged.state != pb.Trial.ABANDONED, stamp))
        rows = select(trial_id, stamp, arrival, *staged[*copied]).where(self._mine(staged_trials))
        self.db.execute(insert(trials).from_select(["id", "revision", "arrival", *copied], rows))
        self.discard()
        added = (trials.c.study_id == self.study_id) & (trials.c.id > last_id)
        counts = self.db.execute(select(trials.c.state, func.count()).where(added).group_by(trials.c.state))
        return {state: count for state, count in counts}  # noqa: C416 (dict() would take the result for a mapping)

    def _drop_known_keys(self) -> None:
        # The staged rows are never joined to themselves: PostgreSQL takes them for few, and would compare every pair.
        staged, mine = staged_trials.c, self._mine(staged_trials)
        is_known = exists().where(trials.c.study_id == self.study_id, trials.c.key == staged.key)
        self.db.execute(delete(staged_trials).where(mine, is_known))
        rank = func.row_number().over(partition_by=staged.key, order_by=staged.place)
        ranked = select(staged.place, rank.label("rank")).where(mine).subquery()
        if repeats := self.db.scalars(select(ranked.c.place).where(ranked.c.rank > 1)).all():
            drop = delete(staged_trials).where(mine, staged.place == bindparam("repeat"))
            self.db.execute(drop, [{"repeat": place} for place in repeats])

    def discard(self) -> None:
        for table in (staged_trials, staged_chunks):
            self.db.execute(delete(table).where(self._mine(table)))


def discard_stale(db: Connection, study_id: str, before: float) -> None:
    """Forgets the study's uploads that have had no chunk since `before`."""
    c = staged_chunks.c
    stale = select(c.request_id).where(c.study_id == study_id).group_by(c.request_id)
    for request_id in db.scalars(stale.having(func.max(c.create_time) < before)).all():
        Upload(db, study_id, request_id).discard()
