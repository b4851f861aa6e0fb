"""Noticing that the thing being tuned has changed."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from surefoot_engine import gp
from surefoot_engine.gp import Array

from .archive import Archive
from .covariance import metric_hyper
from .learning import Learner
from .metric import MetricModel, measured, observations
from .outliers import Bulk
from .runs import PRESENT, Runs

_MOST_CHANGES = 4
_SHORTEST = 3
_SUSPICION = 2.5
_EVIDENCE = 6.0
_FALLS = 4.0


def split_at_changes(archive: Archive) -> Archive:
    """The archive with the changes that its results show. All but the latest few are merged into one."""
    count = len(archive.history)
    rows = np.union1d(gp.some_rows(count, 150), np.arange(count)[-150:])
    for _ in range(2 * _MOST_CHANGES):
        change = _change_in_readings(archive, rows) or _change_in_falls(archive, rows)
        if not change:
            break
        archive = _split(archive, change)
    return archive


def _split(archive: Archive, change: int) -> Archive:
    return replace(archive, changes=(*archive.changes, change)[-_MOST_CHANGES:])


def _change_in_readings(archive: Archive, rows: NDArray[np.intp]) -> int | None:
    """Cheap tests say where a change could be. It is accepted if a model with it has far higher evidence."""
    rows = _without_glitches(measured(archive.own(rows), 0)).rows
    runs = measured(archive.with_borrowed(rows), 0)
    present = np.flatnonzero(runs.tasks == PRESENT)
    if len(present) < 3 * _SHORTEST:
        return None
    unchanged = _objective(archive, rows)
    posterior = unchanged.members[0].posterior
    # The factor is triangular, so these are the errors in predicting each reading from those before it.
    errors = (posterior.factor @ (unchanged.warp(runs.values[:, 0]) - posterior.prior_mean))[present]
    # A fitted model can hide a change in short length scales, so the smooth one that fits start from looks too.
    smooth = gp.Regression.of(metric_hyper(archive.problem, archive.tasks), observations(runs, 0, unchanged.warp))
    tests = (_step_scores(posterior, present), _step_scores(smooth.posterior, present), np.abs(errors))
    places = {_peak(scores) for scores in tests if scores[_peak(scores)] > _SUSPICION}
    evidence = {
        change: _objective(_split(archive, change), rows).log_evidence(runs)
        for change in runs.rows[present[sorted(places)]].tolist()
    }
    best = max(evidence, key=evidence.__getitem__, default=None)
    return best if best and evidence[best] > unchanged.log_evidence(runs) + _EVIDENCE else None


def _change_in_falls(archive: Archive, rows: NDArray[np.intp]) -> int | None:
    runs = archive.with_borrowed(rows)
    present = np.flatnonzero(runs.tasks == PRESENT)
    if len(present) < 3 * _SHORTEST or runs.feasible.all():
        return None
    scores = _step_scores(Learner(archive.problem, archive.tasks, quick=True).feasibility(runs).posterior, present)
    return int(runs.rows[present[_peak(scores)]]) if scores[_peak(scores)] > _FALLS else None


def _objective(archive: Archive, rows: NDArray[np.intp]) -> MetricModel:
    """A model that sets nothing aside, since the first readings after a change look wild."""
    learner = Learner(replace(archive.problem, noisy=False), archive.tasks, quick=True)
    model = learner.metric(archive.with_borrowed(rows), 0)
    assert model, "the rows have readings"
    return model


def _without_glitches(runs: Runs) -> Runs:
    """A far reading is no change, unless another on the same side comes within two runs of it."""
    y = runs.values[:, 0]
    bulk = Bulk.of(y)
    side = np.pad(np.sign(y - bulk.low) * bulk.is_far(y), 2)
    own, *around = (side[shift : shift + len(y)] for shift in (2, 0, 1, 3, 4))
    return runs[(own == 0) | (own == around).any(axis=0)]


def _step_scores(posterior: gp.Posterior, present: NDArray[np.intp]) -> Array:
    """The score test for a step s, 1 from each run on: s' inverse(C) r / sqrt(s' inverse(C) s) is standard normal."""
    spreads = np.sqrt(posterior.signs @ _sums_from(posterior.factor[:, present]) ** 2)
    return np.asarray(np.abs(_sums_from(posterior.weights[present])) / spreads)


def _peak(scores: Array) -> int:
    """The place of the highest score that leaves enough runs on both sides."""
    return 2 * _SHORTEST + int(scores[2 * _SHORTEST : 1 - _SHORTEST].argmax())


def _sums_from(terms: Array) -> Array:
    return np.cumsum(terms[..., ::-1], axis=-1)[..., ::-1]
