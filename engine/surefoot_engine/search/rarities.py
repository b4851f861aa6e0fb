"""Groups of runs that are too few to shape what is usual, and whose readings may be unlike all others.

They are those in a rare context, such as a new floor, and the first to leave the one setting of a long log.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from surefoot_engine.gp import Array

from .clump import clump
from .history import History
from .outliers import Bulk
from .problem import Problem
from .runs import Runs

_OF_ALL, _OF_LARGEST = 1 / 8, 1 / 4
"""The most runs that a rare group has, as a share of all, and of the largest group of its kind."""
_OUT_OF_LINE = 10
_REFITS = np.array([0, 1, 3, 7, 15])
"""The places, within a group, of the runs that may call for a fit."""
_LOOKBACK = 2000


def rare_groups(problem: Problem, runs: Runs, before: float = np.inf) -> list[NDArray[np.intp]]:
    """The positions of each group's runs. Rarity is judged on the study's own rows `before` that one."""
    groups, counted = [], runs.own & (runs.rows < before)
    for kinds in _partitions(problem, runs):
        _, kind = np.unique(kinds, return_inverse=True)
        sizes = np.bincount(kind, counted)
        rare = np.flatnonzero(sizes <= min(_OF_ALL * counted.sum(), _OF_LARGEST * sizes.max()))
        groups += [np.flatnonzero(runs.own & (kind == each)) for each in rare]
    return [rows for rows in groups if len(rows)]


def is_excused(problem: Problem, runs: Runs, metric: int) -> NDArray[np.bool_]:
    """Runs in a rare group whose readings are not out of line with the rest of it."""
    excused, readings = np.zeros(len(runs), dtype=bool), runs.values[:, metric]
    for rows in rare_groups(problem, runs):
        y = readings[rows]
        departures = np.abs(y - np.median(readings))
        is_in_line = departures <= _OUT_OF_LINE * np.quantile(departures, 0.5, method="lower")
        excused[rows] |= is_in_line & ~Bulk.of(y).is_far(y)
    return excused


def after_surprises(problem: Problem, history: History, known: int) -> int:
    """How many runs a fit must see, beyond those `known`, to learn that a rare group's far readings are real."""
    since = max(known - _LOOKBACK, 0)
    if known == len(history) or not (len(problem.context) or history.added[since:].any()):
        return known
    is_far = np.zeros(len(history), dtype=bool)
    for old, new in zip(history.metrics[since:known].T, history.metrics[known:].T, strict=True):
        is_far[known:] |= Bulk.of(old[~np.isnan(old)]).is_far(new)
    if not is_far.any():
        return known
    runs = Runs.of(problem, history, np.arange(since, len(history)))
    groups = rare_groups(problem, runs, before=known)
    rows = [row for rare in groups for row in runs.rows[rare[_REFITS[len(rare) > _REFITS]]]]
    return int(max((row + 1 for row in rows if is_far[row]), default=known))


def _partitions(problem: Problem, runs: Runs) -> Iterator[Array]:
    """Labels that tell runs apart: as within a clump or not, and by each context's option or quarter of its range."""
    if 2 * (is_clumped := clump(problem.space, runs)).sum() > runs.own.sum():
        yield is_clumped.astype(float)
    context, features = problem.context, runs.x[:, len(problem.space.groups) : -1]
    for variable in range(len(context)):
        columns = context.groups == variable
        part = features[:, columns]
        # The signs of its features tell the options of a choice apart, and the quarters of a circle.
        coarse = np.where(context.has_ends[columns], np.floor(np.clip(4 * part, -2, 1)), np.sign(part))
        yield coarse @ 2.0 ** np.arange(columns.sum())
