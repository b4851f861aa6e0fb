"""Learning the sparse models of a large study. The effort grows with the study, up to a bound."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from surefoot_engine import gp
from surefoot_engine.gp import Array

from .covariance import feasibility_prior
from .learning import Learner, feasibility_bounds
from .metric import MetricModel, measured, observations
from .outliers import is_borne_out
from .rarities import is_excused, rare_groups
from .runs import Runs

_MOST_SUSPECTS = 500
_MOST_ADDED = 48


def sparse_metric(learner: Learner, runs: Runs, metric: int) -> MetricModel | None:
    """An exact model of a sample settles the hyperparameters and the warp; the pseudo-inputs are then learned."""
    runs = measured(runs, metric)
    once = replace(learner, problem=replace(learner.problem, mcmc=False))
    sampled = gp.some_rows(len(runs), 150 if learner.quick else _share(len(runs), 1 / 5, 400, 1000))
    # A sample would miss the first runs of a rare group.
    rarest = sorted(rare_groups(learner.problem, runs), key=len)[:4]
    sampled = np.unique(np.concatenate([sampled, *(rows[-8:] for rows in rarest)]))
    if not (pilot := once.metric(runs[sampled], metric)):
        return None
    is_real = is_excused(learner.problem, runs, metric)
    if len(borne_out := _borne_out(pilot, runs)):
        # The sample has missed something, and the hyperparameters must allow for it.
        is_real[borne_out] = True
        sampled = np.union1d(sampled, borne_out[-_MOST_ADDED:])
        pilot = once.metric(runs[sampled], metric, vouched=runs.rows[is_real]) or pilot
    hyper, wild = pilot.members[0].hyper, (pilot.is_wild(runs) | np.isin(runs.rows, pilot.aside)) & ~is_real
    data = observations(runs[~wild], metric, pilot.warp)
    model, recalibration = _checked_regression(learner, hyper, data)
    return replace(MetricModel.of(metric, pilot.warp, pilot.bulk, runs.rows[wild], model), recalibration=recalibration)


def _borne_out(pilot: MetricModel, runs: Runs) -> NDArray[np.intp]:
    """The positions of runs that look wild to a model of a sample, but that their nearest neighbours agree with.

    Of the objective's, only discoveries count. The far worse runs of a study's past would set the model's scale.
    """
    y = runs.values[:, pilot.metric]
    matters = (pilot.metric > 0) | (y > pilot.bulk.high)
    suspects = np.flatnonzero(pilot.is_wild(runs) & matters)[-_MOST_SUSPECTS:]
    expected = pilot.warp.inverse(pilot.mean(runs.x[suspects]))
    return suspects[is_borne_out(runs.x, y, suspects, expected)]


def _checked_regression(
    learner: Learner, hyper: gp.Hyperparameters, data: gp.Observations
) -> tuple[gp.SparseRegression, gp.Recalibration]:
    """Errors are measured at rows that are kept from the pseudo-inputs, which would fit them too well."""
    count, shuffled = len(data), data[learner.rng.permutation(len(data))]
    held = min(count // 3, 200 if learner.quick else 2000)
    checks, rest = shuffled[:held], shuffled[held:]
    z = _pseudo_inputs(learner, hyper, rest.x, 200)
    if not learner.quick:
        z = gp.fit_pseudo_inputs(hyper, z, rest[:15_000], iterations=_share(count, 1 / 150, 15, 50))
    model = gp.SparseRegression.of(hyper, z, data)
    return model, gp.recalibration(
        model, checks, rest[: 300 if learner.quick else 1000]
    ) if held else gp.Recalibration()


def sparse_feasibility(learner: Learner, runs: Runs) -> gp.SparseClassifier:
    """Labels say so little that a sample cannot settle the hyperparameters: the largest studies go on learning them."""
    pilot = learner.feasibility(_sample(runs, 150 if learner.quick else _share(len(runs), 1 / 7, 200, 500)))
    hyper, likelihood = pilot.hyper, pilot.likelihood
    z, labels = _pseudo_inputs(learner, hyper, runs.x, 128), runs.about_falls.labels
    if learner.quick or len(runs) < 2500:
        return gp.SparseClassifier.of(hyper, z, labels, likelihood=likelihood, tolerance=0.05)
    prior, bounds = feasibility_prior(hyper, learner.problem), feasibility_bounds(hyper)
    return gp.fit_sparse_classifier(
        hyper, z, labels, likelihood=likelihood, prior=prior, bounds=bounds, iterations=15, rows=10_000
    )


def _share(count: int, share: float, least: int, most: int) -> int:
    return int(np.clip(share * count, least, most))


def _sample(runs: Runs, count: int) -> Runs:
    return runs[gp.some_rows(len(runs), count)]


def _pseudo_inputs(learner: Learner, hyper: gp.Hyperparameters, x: Array, most: int) -> Array:
    count = 48 if learner.quick else _share(len(x), 1 / 8, 100, most)
    return gp.choose_pseudo_inputs(hyper.kernel, x, count, learner.rng)
