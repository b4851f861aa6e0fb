"""Keeps a study's model in step with its results, and decides when and where its hyperparameters are fitted."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from surefoot_engine.search import Fit, History, Model, Problem, due_size, is_outgrown
from surefoot_service.fitting import LARGE_RUNS, Fitted, Workers, WorkersLost, fit_here
from surefoot_service.store import Store, fits
from surefoot_service.store.fits import FitRow
from surefoot_service.store.studies import StudyRow
from surefoot_service.studies import sources
from surefoot_service.studies.blueprint import blueprint_of
from surefoot_service.studies.sources import Sources

_LARGEST_MATRIX = 600
"""For estimates of memory: past about this many runs, a model's matrices stop growing."""
_RAY_START_SECONDS = 60
"""How long a large refit waits for a Ray that is starting. In process, it would slow every robot's calls."""


@dataclass(frozen=True)
class Fitting:
    """Where thorough fits come from. With no `workers`, they are made in process when they are needed."""

    workers: Workers | None
    request: Callable[[str], None]
    """Asks for a study's fit to be brought up to schedule in the background."""


@dataclass(frozen=True)
class _Fit:
    row: FitRow
    numbers: Fit
    sources: Sources

    def problem(self, study: StudyRow) -> Problem:
        return _problem(study, self.sources)

    def covers(self, runs: int) -> bool:
        return self.row.thorough and self.row.runs >= runs


@dataclass(frozen=True)
class _Conditioned:
    fit: _Fit
    definition: bytes
    runs: int
    model: Model


def _problem(study: StudyRow, learned_from: Sources) -> Problem:
    return replace(blueprint_of(study.definition).problem, sources=learned_from.histories)


class Models:
    """The models of one study from one basis on. A correction or an edit starts a new `Models`."""

    def __init__(self, store: Store, fitting: Fitting) -> None:
        self._store = store
        self._fitting = fitting
        self._lock = threading.Lock()
        self._sources = Sources()
        self._fit: _Fit | None = None
        self._saved: FitRow | None = None
        self._conditioned: _Conditioned | None = None
        self._longest: History | None = None

    @property
    def fit(self) -> FitRow | None:
        return self._fit.row if self._fit else None

    @property
    def nbytes(self) -> int:
        conditioned = self._conditioned
        learned = sum(history.settings.nbytes for history in self._sources.histories)
        runs = conditioned.runs + sum(map(len, self._sources.histories)) if conditioned else 0
        return 2 * learned + 32 * min(runs, _LARGEST_MATRIX) ** 2 + 500 * runs

    def model(self, study: StudyRow, history: History) -> Model:
        """A model that has taken in all of `history`, under the latest fit."""
        with self._lock:
            history = self._extend(history)
            fit = self._usable_fit(study, history)
            old = self._conditioned
            if old and old.fit is fit and old.definition == study.definition:
                if old.runs >= len(history):
                    return old.model
                model = old.model.extended(history)
            else:
                model = Model(fit.problem(study), history, fit.numbers)
            self._conditioned = _Conditioned(fit, study.definition, len(history), model)
            return model

    def _extend(self, history: History) -> History:
        """The longest history seen. A caller may have waited while another thread went on to fit later results."""
        if self._longest is None or len(history) > len(self._longest):
            self._longest = history
        return self._longest

    def _usable_fit(self, study: StudyRow, history: History) -> _Fit:
        runs, on_ray = due_size(blueprint_of(study.definition).problem, history), self._fitting.workers is not None
        fit = self._fit or self._stored_fit(study, history)
        if fit is None or (is_outgrown(fit.numbers, len(history), runs) if on_ray else not fit.covers(runs)):
            fit = self._make(study, history[:runs], lambda p, h: fit_here(p, h, quick=on_ray), thorough=not on_ray)
        if on_ray and not fit.covers(runs):
            self._fitting.request(study.id)
        self._fit = fit
        return fit

    def fit_on_schedule(self, study: StudyRow, history: History) -> None:
        """A fit that is due takes in every run, so that a refit just after a bulk add finds its work done."""
        runs = due_size(blueprint_of(study.definition).problem, history)
        if (self._fit and self._fit.covers(runs)) or not (runs or study.source_ids):
            return
        fit = self._stored_fit(study, history, at_least=runs)  # Another server may have made it.
        if fit is None or not fit.covers(runs):
            fit = self._make(study, history, lambda p, h: self._fit_on_ray(study, p, h), thorough=True)
        self._adopt(study, history, fit)

    def fit_everything(self, study: StudyRow, history: History) -> None:
        def anywhere(problem: Problem, history: History) -> Fitted:
            if self._fitting.workers is not None and len(history) > LARGE_RUNS:
                self._fitting.workers.wait_while_starting(_RAY_START_SECONDS)
            try:
                return self._fit_on_ray(study, problem, history)
            except WorkersLost:
                return fit_here(problem, history)

        fit = self._fit or self._stored_fit(study, history)
        if not (fit and fit.covers(len(history)) and fit.sources is self._current_sources(study)):
            fit = self._make(study, history, anywhere, thorough=True)
        self._adopt(study, history, fit)

    def save(self, study_id: str) -> None:
        """Stores the fit in use, if it is new. Fits can be made again, so no call waits for this."""
        row = self.fit
        if row is not None and row is not self._saved:
            with self._store.writing() as db:
                fits.save(db, study_id, row)
            self._saved = row

    def _fit_on_ray(self, study: StudyRow, problem: Problem, history: History) -> Fitted:
        if self._fitting.workers is None:
            raise WorkersLost("Ray is off")
        return self._fitting.workers.submit(study.id, problem, history).result()

    def _current_sources(self, study: StudyRow) -> Sources:
        self._sources = sources.load(self._store, study, self._sources)
        return self._sources

    def _make(
        self, study: StudyRow, history: History, fit: Callable[[Problem, History], Fitted], *, thorough: bool
    ) -> _Fit:
        learned_from = self._current_sources(study)
        fitted = fit(_problem(study, learned_from), history)
        row = FitRow(
            basis=study.basis,
            sources=learned_from.stamp,
            runs=len(history),
            thorough=thorough,
            fit_time=time.time(),
            revision=study.summary.revision,
            fitted_on=fitted.where,
            numbers=fitted.fit.to_json(),
        )
        return _Fit(row, fitted.fit, learned_from)

    def _stored_fit(self, study: StudyRow, history: History, at_least: int = 0) -> _Fit | None:
        with self._store.reading() as db:
            row = fits.get(db, study.id)
        if row is None or row.basis != study.basis or not at_least <= row.runs <= len(history):
            return None
        numbers, learned_from = Fit.from_json(row.numbers), self._current_sources(study)
        if numbers is None or row.sources != learned_from.stamp:
            return None
        self._saved = row
        return _Fit(row, numbers, learned_from)

    def _adopt(self, study: StudyRow, history: History, fit: _Fit) -> None:
        """Puts a fit to use, unless a more recent one is. The model is built first, so that no robot waits for it."""
        if fit is self._fit:
            return
        model = Model(fit.problem(study), history, fit.numbers)
        with self._lock:
            if self._fit is None or self._fit.row.recency < fit.row.recency:
                self._extend(history)
                self._fit, self._conditioned = fit, _Conditioned(fit, study.definition, len(history), model)
