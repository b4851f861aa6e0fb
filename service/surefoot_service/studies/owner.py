"""A study's owner in memory. It holds nothing that cannot be read again, so it can be dropped at any time."""

import threading
from dataclasses import dataclass
from itertools import islice

from surefoot_engine.search import History, Model
from surefoot_service.store import Store, trials
from surefoot_service.store.studies import StudyRow
from surefoot_service.studies.blueprint import Blueprint, blueprint_of
from surefoot_service.studies.change import reading
from surefoot_service.studies.ledger import Floats, Ledger
from surefoot_service.studies.models import Fitting, Models

_OVERHEAD_BYTES = 100_000
_REMEMBERED_LOSSES = 1_000


@dataclass(frozen=True)
class View:
    """A study at one revision."""

    study: StudyRow
    blueprint: Blueprint
    ledger: Ledger
    history: History
    running: dict[int, str]
    lost: list[int]
    replaced: Floats
    models: Models

    def model(self) -> Model:
        """A model of at least these results. It is immutable, so using it delays nobody."""
        return self.models.model(self.study, self.history)


class Owner:
    def __init__(self, study_id: str, store: Store, fitting: Fitting) -> None:
        self.study_id = study_id
        self.latest: View | None = None
        self._store = store
        self._fitting = fitting
        self._catching_up = threading.Lock()
        self._in_flight = threading.Lock()

    @property
    def nbytes(self) -> int:
        """About how much memory dropping the owner would free."""
        view = self.latest
        return _OVERHEAD_BYTES + (view.ledger.nbytes + view.models.nbytes if view else 0)

    def view(self) -> View:
        """The study as it is now. This server's changes arrive here the same way as any other server's."""
        with self._catching_up:
            old = self.latest
            with reading(self._store, self.study_id) as (db, study):
                if old and old.study.summary.revision == study.summary.revision:
                    return old
                # A revision that went back means that the database was restored from a backup.
                if old and (old.study.basis != study.basis or old.study.summary.revision > study.summary.revision):
                    old = None
                changed = trials.changed_since(db, study.id, old.study.summary.revision if old else 0)
            blueprint = blueprint_of(study.definition)
            ledger = old.ledger if old else Ledger(blueprint, blueprint.modelled)
            ledger.absorb(changed)
            models = old.models if old else Models(self._store, self._fitting)
            lost = list(islice(reversed(ledger.lost), _REMEMBERED_LOSSES))[::-1]
            self.latest = View(
                study, blueprint, ledger, ledger.history, dict(ledger.running), lost, ledger.replaced, models
            )
            return self.latest

    def keep_fit_on_schedule(self) -> None:
        """Fits on Ray if the schedule calls for it, and waits for that. Raises `WorkersLost` if Ray is away."""
        with self._in_flight:
            view = self.view()
            view.models.fit_on_schedule(view.study, view.history)

    def refit(self) -> View:
        with self._in_flight:
            view = self.view()
            view.models.fit_everything(view.study, view.history)
        view.models.save(self.study_id)
        return view
