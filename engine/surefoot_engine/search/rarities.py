"""Groups of runs that are too few to shape what is usual, and whose readings may be unlike all others.

They are those in a rare context, such as a new floor, and the first to leave the one setting of a long log.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from .crowd import crowd
from .history import History
from .outliers import Bulk
from .problem import Problem
from .runs import Runs

_RAREST_USUAL = 1 / 8
_REFITS = np.array([0, 1, 3, 7, 15])
"""The places, within a group, of the runs that may call for a fit."""
_LOOKBACK = 2000


def rare_groups(problem: Problem, runs: Runs) -> list[NDArray[np.intp]]:
    """The positions of each group's runs. A source's runs belong to none."""
    own = np.flatnonzero(runs.own)
    groups = [own[is_member[own]] for is_member in _kinds(problem, runs)]
    return [rows for rows in groups if 0 < len(rows) <= _RAREST_USUAL * len(own)]


def is_excused(problem: Problem, runs: Runs, metric: int) -> NDArray[np.bool_]:
    """Runs in a rare group whose readings are ordinary there, as far as it has enough of them to tell."""
    excused = np.zeros(len(runs), dtype=bool)
    for rows in rare_groups(problem, runs):
        y = runs.values[rows, metric]
        excused[rows] |= ~Bulk.of(y).is_far(y)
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
    rows = [row for rare in rare_groups(problem, runs) for row in runs.rows[rare[_REFITS[len(rare) > _REFITS]]]]
    return int(max((row + 1 for row in rows if is_far[row]), default=known))


def _kinds(problem: Problem, runs: Runs) -> Iterator[NDArray[np.bool_]]:
    """The runs outside a crowd, and those in each option of a context, or quarter of its range."""
    yield ~crowd(problem.space, runs)
    context, features = problem.context, runs.x[:, len(problem.space.groups) : -1]
    for variable in range(len(context)):
        columns = context.groups == variable
        part = features[:, columns]
        # The signs of its features tell the options of a choice apart, and the quarters of a circle.
        coarse = np.where(context.has_ends[columns], np.floor(np.clip(4 * part, -2, 1)), np.sign(part))
        cells = coarse @ 2.0 ** np.arange(columns.sum())
        yield from (cells == cell for cell in np.unique(cells))
