"""What can show a change: the readings of a metric, and the falls. Cheap tests say where; the evidence decides."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from surefoot_engine import gp
from surefoot_engine.gp import Array

from .archive import Account, Archive
from .covariance import feasibility_hyper, metric_hyper
from .learning import Learner
from .metric import MetricModel, measured, observations
from .outliers import Bulk
from .runs import PRESENT, Runs
from .steps import FEWEST, SHORTEST, Places, peak, steps


class Witness(Protocol):
    price: float
    """The gain in log evidence that one more change must bring."""

    def evidence(self, account: Account) -> float: ...

    def amendments(self, account: Account, anywhere: bool) -> list[Account]:
        """Other accounts that are worth weighing. New changes lie after the latest one, or `anywhere`."""


class Readings:
    price = 6.0
    _SUSPICION = 2.5

    def __init__(self, archive: Archive, rows: NDArray[np.intp], metric: int) -> None:
        self._archive, self._metric = archive, metric
        runs = measured(archive.own(rows), metric)
        self._rows = runs.rows[~_is_glitch(runs.values[:, metric])]
        self._fitted = cache(self._fit)
        # A lesser glitch only stands out from what the other runs predict.
        if len(self._rows) >= SHORTEST and (lesser := _is_glitch(self._errors())).any():
            self._rows = self._rows[~lesser]
            self._fitted.cache_clear()

    def evidence(self, account: Account) -> float:
        runs, model = self._fitted(account)
        return model.log_evidence(runs)

    def amendments(self, account: Account, anywhere: bool) -> list[Account]:
        if len(self._rows) < SHORTEST:
            return []
        archive, (runs, model) = self._archive.told(account), self._fitted(account)
        fitted, data = model.members[0].posterior, observations(runs, self._metric, model.warp)
        # A fitted model can hide a change in short length scales, so the smooth one that fits start from looks too.
        smooth = gp.Regression.of(metric_hyper(archive.problem, archive.tasks), data).posterior
        stretches = _stretches(runs, anywhere)
        suspects = [at for each in stretches for seen in (fitted, smooth) for at in steps(seen, each, self._SUSPICION)]
        # The factor is triangular, so these are the errors in predicting each reading from those before it.
        errors = np.abs(fitted.factor @ (data.y - fitted.prior_mean))
        suspects += [at for each in _stretches(runs, False) for at in peak(errors[each], each, self._SUSPICION)]
        # Wear looks like a step to the cheap tests.
        wear = [Account(account.changes, wears=True)] if suspects and not account.wears else []
        return [*_with_steps(account, runs, suspects), *wear, *self._corrections(account)]

    def _errors(self) -> Array:
        """How many standard deviations each reading lies from what the others predict, if nothing has changed."""
        runs, model = self._fitted(Account())
        mean, variance = model.leave_one_out(runs)
        return np.asarray((model.warp(runs.values[:, self._metric]) - mean) / np.sqrt(variance))[runs.own]

    def _corrections(self, account: Account) -> Iterator[Account]:
        """A change that is off by a run or two leaves readings on the wrong side, and they pass for another change."""
        _, model = self._fitted(account)

        def evidence(other: Account) -> float:
            data = observations(self._archive.told(other).with_borrowed(self._rows), self._metric, model.warp)
            return gp.Regression.of(model.members[0].hyper, data).log_evidence

        for change, place in zip(account.changes, np.searchsorted(self._rows, account.changes), strict=True):
            moved = (account.without(change).with_more([int(row)]) for row in self._rows[max(place - 2, 0) : place + 3])
            yield max([account, *filter(self._is_spaced, moved)], key=evidence)

    def _is_spaced(self, account: Account) -> bool:
        """Else a glitch could be given a stretch of its own."""
        places = np.searchsorted(self._rows, account.changes)
        return bool(np.diff(places, prepend=0, append=len(self._rows)).min() >= FEWEST)

    def _fit(self, account: Account) -> tuple[Runs, MetricModel]:
        """A model that sets nothing aside, since the first readings after a change look wild."""
        archive = self._archive.told(account)
        runs = measured(archive.with_borrowed(self._rows), self._metric)
        model = Learner(replace(archive.problem, noisy=False), archive.tasks, quick=True).metric(runs, self._metric)
        assert model, "the rows have readings"
        return runs, model


class Falls:
    price = 3.5
    """Lower than for readings: the search keeps away from falls, so it gathers few, and a missed change is costly."""
    _SUSPICION = 2.0

    def __init__(self, archive: Archive, rows: NDArray[np.intp]) -> None:
        self._archive, self._rows = archive, rows
        self._classified = cache(self._classify)

    def evidence(self, account: Account) -> float:
        return self._classified(account)[1].log_evidence

    def amendments(self, account: Account, anywhere: bool) -> list[Account]:
        if self._archive.history.feasible[self._rows].all():
            return []
        runs, classifier = self._classified(account)
        seen = classifier.posterior
        suspects = (at for each in _stretches(runs, anywhere) for at in steps(seen, each, self._SUSPICION))
        return _with_steps(account, runs, suspects)

    def _classify(self, account: Account) -> tuple[Runs, gp.Classifier]:
        """A classifier that is sure of itself. A fitted one would put the first falls after a change down to chance."""
        archive = self._archive.told(account)
        runs, hyper = archive.own(self._rows), feasibility_hyper(replace(archive.problem, drift=False), archive.tasks)
        return runs, gp.Classifier.of(hyper, runs.labels, tolerance=0.05)


def _stretches(runs: Runs, anywhere: bool) -> list[NDArray[np.intp]]:
    """The runs between one change and the next, where there are enough to tell a step."""
    tasks = np.unique(runs.tasks[runs.own]) if anywhere else [PRESENT]
    return [stretch for task in tasks if len(stretch := np.flatnonzero(runs.tasks == task)) >= SHORTEST]


def _with_steps(account: Account, runs: Runs, suspects: Iterable[Places]) -> list[Account]:
    return [account.with_more(runs.rows[list(places)].tolist()) for places in suspects]


def _is_glitch(y: Array) -> NDArray[np.bool_]:
    """A far value is no change, unless another on the same side comes within two runs of it."""
    bulk = Bulk.of(y)
    side = np.pad(np.sign(y - bulk.low) * bulk.is_far(y), 2)
    own, *around = (side[shift : shift + len(y)] for shift in (2, 0, 1, 3, 4))
    return np.asarray((own != 0) & (own != around).all(axis=0))
