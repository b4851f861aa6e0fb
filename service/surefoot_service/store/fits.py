"""Statements about each study's latest fit."""

from dataclasses import asdict, dataclass, fields

from sqlalchemy import Connection, bindparam, delete, insert, select

from surefoot_service.store import studies
from surefoot_service.store.tables import fits


@dataclass(frozen=True)
class FitRow:
    basis: int
    """The study's basis, and below the state of its sources: the fit is valid only while both hold."""
    sources: str
    runs: int
    thorough: bool
    """False for the quick fit that stands in while Ray is starting, behind or gone."""
    fit_time: float
    revision: int
    fitted_on: str
    numbers: str

    @property
    def recency(self) -> tuple[int, int, bool, float]:
        return self.basis, self.runs, self.thorough, self.fit_time


_of_study = fits.c.study_id == bindparam("study")
_GET = select(*(fits.c[field.name] for field in fields(FitRow))).where(_of_study)
_DELETE = delete(fits).where(_of_study)


def get(db: Connection, study_id: str) -> FitRow | None:
    row = db.execute(_GET, {"study": study_id}).first()
    return None if row is None else FitRow(*row)


def save(db: Connection, study_id: str, fit: FitRow) -> None:
    """Stores the fit, unless another server has stored a more recent one, or the study has been purged."""
    if studies.get(db, study_id, lock=True) is None:
        return
    stored = get(db, study_id)
    if stored is None or stored.recency < fit.recency:
        db.execute(_DELETE, {"study": study_id})
        db.execute(insert(fits), {"study_id": study_id, **asdict(fit)})
