"""The part of a large study that is modelled exactly: the runs around its best settings.

A sparse model spreads a few hundred pseudo-inputs over the whole space, and cannot see the fine detail that the last
gains lie in. An exact model of a few hundred nearby runs can, at a cost that does not grow with the study.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from surefoot_engine import gp
from surefoot_engine.gp import Array

from .covariance import local_part, metric_prior
from .learning import Learner, metric_bounds
from .metric import MetricModel
from .problem import Problem
from .runs import PRESENT, Runs
from .surrogate import Surrogate

_NEAREST = 180
_LATEST = 20
_CONTENDERS = 16
_NEIGHBOURS = 5
_CLEAR_GAIN = 5.0


def input_scales(problem: Problem, objective: MetricModel) -> Array:
    """How far each input must move to matter."""
    lengths = local_part(objective.members[0].hyper.kernel).scales
    # The trend can explain an input whose length scale is long, so none is ignored altogether.
    return np.append(np.minimum(lengths, 5 * lengths.min())[problem.groups], 1.0)


@dataclass(frozen=True, eq=False)
class Focus:
    """The ball of inputs x with |(x - centre) / scales| <= radius."""

    centre: Array
    scales: Array
    radius: float

    @classmethod
    def on(cls, problem: Problem, runs: Runs, admissible: NDArray[np.bool_], overall: Surrogate) -> Self:
        """Centred on the best of the admissible runs, as judged with its neighbours so that luck does not decide."""
        objective, centre = overall.metrics[0], runs.x[-1]
        good = runs[admissible & runs.feasible & (runs.tasks == PRESENT)]
        scales = input_scales(problem, objective) if objective else np.ones(len(centre))
        if objective and len(good := objective.trusted(good)):
            z, believed = objective.warp(good.values[:, 0]), objective.mean(good.x)
            contenders = np.concatenate([np.argsort(-z)[:_CONTENDERS], np.argsort(-believed)[:_CONTENDERS]])
            distances = cdist(good.x[contenders] / scales, good.x / scales, "sqeuclidean")
            count = min(_NEIGHBOURS, len(good))
            neighbours = np.argpartition(distances, count - 1, axis=1)[:, :count]
            centre = good.x[contenders[np.argmax(z[neighbours].mean(axis=1))]]
        reach = np.sort(cls(centre, scales, 0.0).distances(runs.x))[:_NEAREST]
        return cls(centre, scales, float(reach[-1]))

    def distances(self, x: Array) -> Array:
        return np.asarray(np.linalg.norm((x - self.centre) / self.scales, axis=1))

    def holds(self, x: Array) -> NDArray[np.bool_]:
        return self.distances(x) <= self.radius

    def rows(self, runs: Runs) -> NDArray[np.intp]:
        """The rows of the history to model exactly: the nearest, and the latest wherever they are."""
        nearest = np.argsort(self.distances(runs.x), kind="stable")[:_NEAREST]
        return np.union1d(runs.rows[nearest], runs.rows[-_LATEST:])

    def learn(self, learner: Learner, nearby: Runs) -> Surrogate:
        """Exact models of the runs in focus."""
        near = Surrogate.exact(learner, nearby)
        objective, *others = near.metrics
        return replace(near, metrics=(objective and self._magnified(learner, objective), *others))

    def _magnified(self, learner: Learner, objective: MetricModel) -> MetricModel:
        """A fit that starts at the scale of the whole space takes fine detail for noise, so try one that does not."""
        coarse = objective.members[0]
        assert isinstance(coarse, gp.Regression)
        hyper, data = coarse.hyper, coarse.data
        spacing = np.sort(self.distances(data.x))[: 4 * _NEIGHBOURS][-1]
        if not 0 < spacing < self.radius / 3:
            return objective
        kernel = hyper.kernel.rescaled(spacing * self.scales, 10 * hyper.noise)
        prior, bounds = metric_prior(hyper, len(learner.problem.groups)), metric_bounds(hyper)
        start = replace(hyper, kernel=kernel)
        # The short scales are held at first, so that the trend takes over the broad shape before they can grow back.
        held = np.where((start.theta != hyper.theta)[:, None], start.theta[:, None], bounds)
        for limits in (held, bounds):
            fine = gp.fit_regression(start, data, prior=prior, bounds=limits, iterations=15, restarts=0)
            start = fine.hyper
        gain = fine.log_evidence + prior(fine.hyper.theta)[0] - coarse.log_evidence - prior(hyper.theta)[0]
        if gain < _CLEAR_GAIN:
            return objective
        return MetricModel.of(objective.metric, objective.warp, objective.bulk, objective.aside, fine)
