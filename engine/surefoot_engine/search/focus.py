"""The part of a large study that is modelled exactly: the runs around its best settings.

A sparse model spreads a few hundred pseudo-inputs over the whole space, and cannot see the fine detail that the last
gains lie in. An exact model of a few hundred nearby runs can, at a cost that does not grow with the study.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from surefoot_engine.gp import Array

from .covariance import local_part
from .problem import Problem
from .runs import PRESENT, Runs
from .surrogate import Surrogate

_NEAREST = 180
_LATEST = 20
_CONTENDERS = 16
_NEIGHBOURS = 5


@dataclass(frozen=True, eq=False)
class Focus:
    """The ball of inputs x with |(x - centre) / scales| <= radius."""

    centre: Array
    scales: Array
    radius: float

    @classmethod
    def on(cls, problem: Problem, runs: Runs, admissible: NDArray[np.bool_], overall: Surrogate) -> Self:
        """Centred on the best of the admissible runs, as judged with its neighbours so that luck does not decide."""
        scales, centre = np.ones(runs.x.shape[1]), runs.x[-1]
        objective = overall.metrics[0]
        good = runs[admissible & runs.feasible & (runs.tasks == PRESENT)]
        if objective and len(good := objective.trusted(good)):
            lengths = local_part(objective.members[0].hyper.kernel).scales
            # The trend can explain an input whose length scale is long, so none is ignored altogether.
            scales[:-1] = np.minimum(lengths, 5 * lengths.min())[problem.groups]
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
