"""Learning the sparse models of a large study."""

from dataclasses import replace

import numpy as np

from surefoot_engine import gp
from surefoot_engine.gp import Array
from surefoot_engine.gp.data import some_rows

from .covariance import feasibility_prior, metric_prior
from .learning import Learner, metric_bounds
from .metric import MetricModel, measured, observations
from .runs import Runs


def sparse_metric(learner: Learner, runs: Runs, metric: int) -> MetricModel | None:
    """The sparse model. It starts from an exact one of a sample, which also settles the warp."""
    runs = measured(runs, metric)
    pilot = replace(learner: Learner, problem=replace(learner.problem, mcmc=False)).metric(_pilot(learner, runs), metric)
    if pilot is None:
        return None
    hyper, wild = pilot.members[0].hyper, pilot.is_wild(runs) | np.isin(runs.rows, pilot.aside)
    data = observations(runs[~wild], metric, pilot.warp)
    model = gp.fit_sparse_regression(
        hyper,
        _pseudo_inputs(learner, hyper, runs, 200),
        data,
        prior=metric_prior(hyper, len(learner.problem.groups)),
        bounds=metric_bounds(hyper),
        iterations=0 if learner.quick else int(np.clip(len(runs) / 100, 15, 60)),
        rows=10_000,
    )
    return MetricModel.of(metric, pilot.warp, pilot.bulk, runs.rows[wild], model)

def sparse_feasibility(learner: Learner, runs: Runs) -> gp.SparseClassifier:
    hyper = learner.feasibility(_pilot(learner, runs)).hyper
    z, labels = _pseudo_inputs(learner, hyper, runs, 100), gp.Labels(runs.x, runs.feasible)
    if learner.quick or len(runs) < 2000:
        return gp.SparseClassifier.of(hyper, z, labels, tolerance=0.05)
    prior = feasibility_prior(hyper, len(learner.problem.groups))
    return gp.fit_sparse_classifier(hyper, z, labels, prior=prior, iterations=10, rows=5000)

def _pilot(learner: Learner, runs: Runs) -> Runs:
    return runs[some_rows(len(runs), 150 if learner.quick else int(np.clip(len(runs) / 7, 200, 1000)))]

def _pseudo_inputs(learner: Learner, hyper: gp.Hyperparameters, runs: Runs, most: int) -> Array:
    count = 48 if learner.quick else int(np.clip(len(runs) / 12, 100, most))
    return gp.choose_pseudo_inputs(hyper.kernel, runs.x, count, learner.rng)

