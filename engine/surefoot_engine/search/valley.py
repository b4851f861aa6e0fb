"""A full quadratic through a study's best readings.

Kernels with a length scale per parameter are slow to follow a narrow valley that runs across the axes. A quadratic
sees along the whole valley at once.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from surefoot_engine.gp import Array

from .archive import Archive
from .bowl import Bowl
from .problem import Problem
from .runs import Runs

_FEWEST = 30
_MOST = 160
_HOPELESS = 0.8


class Valley(NamedTuple):
    """A bowl around the best run, which is at `centre` and in `row`. Its point u lies at centre + axes u."""

    row: int
    centre: Array
    axes: Array
    bowl: Bowl

    @classmethod
    def through(cls, problem: Problem, runs: Runs) -> Self | None:
        """None if most of the runs have the best one's setting or reading."""
        best, moving = np.argmax(runs.values[:, 0]), _moving(problem)
        centre, gaps = runs.points[best], runs.values[best, 0] - runs.values[:, 0]
        offsets = problem.space.offsets(runs.points, centre)[:, moving]
        variances, directions = np.linalg.eigh(offsets.T @ offsets / len(offsets))
        # The runs spread along the valley, but partly by chance. So the coordinates even out only half of their spread.
        spreads = np.maximum(variances, 1e-16) ** 0.25
        u = offsets @ directions / spreads
        distance, depth = np.median(np.linalg.norm(u, axis=1)), np.median(gaps)
        if not (distance and depth):
            return None
        axes = np.zeros((len(centre), len(spreads)))
        axes[moving] = directions * spreads * distance
        return cls(int(runs.rows[best]), centre, axes, Bowl.fitted(u / distance, gaps / depth))

    def step(self, reach: float) -> Array:
        """The point towards the summit, at up to `reach` times the runs' typical distance from the best."""
        return self.centre + self.axes @ self.bowl.descent(reach)


def best_runs(archive: Archive, scores: Array, breadth: float) -> Runs | None:
    """The runs to fit a valley to, if there are enough: the fewest that will do at breadth 0, and more up to 1.

    They share the best one's options, since another option may lie in another valley.
    """
    problem, size = archive.problem, int(_moving(archive.problem).sum())
    if not problem.may_roam or len(problem.context) or size < 2 or len(scores) < _FEWEST:
        return None
    options = archive.history.settings[:, problem.space.categorical]
    rows = np.flatnonzero(np.isfinite(scores) & (options == options[scores.argmax()]).all(axis=1))
    if min(len(rows), _MOST) < max(2 * size + 4, _FEWEST):
        return None
    unknowns = (size + 1) * (size + 2) // 2
    count = min(int(unknowns * 1.5 * 8**breadth) + 5, len(rows), _MOST)
    return archive.own(rows[np.argpartition(-scores[rows], count - 1)[:count]])


def may_have_valley(archive: Archive, scores: Array) -> bool:
    """Whether the narrowest or the broadest valley comes near to explaining its readings."""
    by_size = {len(runs): runs for breadth in (0, 1) if (runs := best_runs(archive, scores, breadth))}
    valleys = (Valley.through(archive.problem, runs) for runs in by_size.values())
    return any(valley and valley.bowl.unexplained < _HOPELESS for valley in valleys)


def _moving(problem: Problem) -> NDArray[np.bool_]:
    return problem.space.free & ~problem.space.categorical
