"""Statements about studies, and the definitions that they have had."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, insert, select, tuple_, update
from sqlalchemy.exc import IntegrityError

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.store.tables import past_definitions, studies


class NameTaken(Exception):
    """Another study that is not deleted has this name."""


@dataclass
class StudyRow:
    summary: pb.Study
    """The study without its definition. A deleted study keeps the state that it will be restored to."""
    definition: bytes
    source_ids: list[str]
    """The studies that `learn_from` named when this one was created."""
    deleted: bool = False
    basis: int = 1
    """The revision of the last correction or edit that made earlier models invalid."""
    next_lapse: float | None = None
    """No lease ends before this time."""

    @property
    def id(self) -> str:
        return self.summary.id

    @property
    def finished(self) -> int:
        return self.summary.counts.completed + self.summary.counts.infeasible

    @property
    def trial_count(self) -> int:
        return self.finished + self.summary.counts.running + self.summary.counts.abandoned

    def message(self) -> pb.Study:
        study = pb.Study()
        study.CopyFrom(self.summary)
        study.definition.ParseFromString(self.definition)
        if self.deleted:
            study.state = pb.Study.DELETED
        return study


_is_study = studies.c.id == bindparam("study")
_BY_ID = select(studies).where(_is_study)
_LOCK = _BY_ID.with_for_update(key_share=True)
_BY_NAME = select(studies).where(studies.c.live_name == bindparam("name"))
_UPDATE = update(studies).where(_is_study)


def _decode(row: Row[*tuple[Any, ...]]) -> StudyRow:
    _, _, live_name, basis, next_lapse, summary, source_ids, definition = row
    return StudyRow(pb.Study.FromString(summary), definition, source_ids.split(), live_name is None, basis, next_lapse)


def _changing_columns(study: StudyRow) -> dict[str, Any]:
    return {"summary": study.summary.SerializeToString(), "basis": study.basis, "next_lapse": study.next_lapse}


def get(db: Connection, study_id: str, *, lock: bool = False) -> StudyRow | None:
    """With `lock`, no other transaction changes the study or anything in it until this one ends."""
    row = db.execute(_LOCK if lock else _BY_ID, {"study": study_id}).first()
    return None if row is None else _decode(row)


def named(db: Connection, name: str) -> StudyRow | None:
    row = db.execute(_BY_NAME, {"name": name}).first()
    return None if row is None else _decode(row)


def names(db: Connection) -> list[str]:
    return list(db.scalars(select(studies.c.name).where(studies.c.live_name.is_not(None))))


def page(db: Connection, *, deleted: bool, after: tuple[str, str], size: int) -> list[StudyRow]:
    """Studies in order of (name, id), from just past `after`."""
    order = studies.c.name, studies.c.id
    kind = studies.c.live_name.is_(None) if deleted else studies.c.live_name.is_not(None)
    query = select(studies).where(kind, tuple_(*order) > after).order_by(*order).limit(size)
    return [_decode(row) for row in db.execute(query)]


def create(db: Connection, study: StudyRow) -> None:
    name = study.summary.name
    fixed = {"id": study.id, "name": name, "live_name": name, "source_ids": " ".join(study.source_ids)}
    try:
        db.execute(insert(studies), {**fixed, "definition": study.definition, **_changing_columns(study)})
    except IntegrityError:
        raise NameTaken from None


def save(db: Connection, study: StudyRow) -> None:
    db.execute(_UPDATE, {"study": study.id, **_changing_columns(study)})


def set_deleted(db: Connection, study: StudyRow, deleted: bool) -> None:
    try:
        db.execute(_UPDATE, {"study": study.id, "live_name": None if deleted else study.summary.name})
    except IntegrityError:
        raise NameTaken from None
    study.deleted = deleted


def redefine(db: Connection, study: StudyRow, definition: bytes) -> None:
    past = {"study_id": study.id, "revision": study.summary.revision, "definition": study.definition}
    db.execute(insert(past_definitions), past)
    db.execute(_UPDATE, {"study": study.id, "definition": definition})
    study.definition = definition


def earlier_definitions(db: Connection, study_id: str) -> list[bytes]:
    return list(db.scalars(select(past_definitions.c.definition).where(past_definitions.c.study_id == study_id)))


def purge(db: Connection, study_id: str) -> None:
    db.execute(delete(studies).where(studies.c.id == study_id))
