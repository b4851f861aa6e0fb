"""Time as one more context, for a thing that changes gradually. It is counted in runs, and callers never see it."""

from dataclasses import dataclass, replace

import numpy as np

from surefoot_engine.gp import Array

from .dimensions import Range
from .history import History
from .problem import Problem
from .space import Space


@dataclass(frozen=True)
class Clock:
    """It reads 0 at the first run and 1 after `span` runs, and goes on from there."""

    span: int

    def problem(self, problem: Problem) -> Problem:
        context = Space((*problem.context.dimensions, Range(0.0, 1.0)))
        sources = tuple(replace(each, context=_beside(each.context, np.nan)) for each in problem.sources)
        return replace(problem, context=context, sources=sources)

    def history(self, history: History) -> History:
        return replace(history, context=_beside(history.context, np.arange(len(history))[:, None] / self.span))

    def stamped(self, rows: Array, runs: int) -> Array:
        """A context, or rows that end in one, at the time after so many runs."""
        return _beside(rows, runs / self.span)


def _beside(rows: Array, time: Array | float) -> Array:
    return np.concatenate([rows, np.broadcast_to(time, (*rows.shape[:-1], 1))], axis=-1)
