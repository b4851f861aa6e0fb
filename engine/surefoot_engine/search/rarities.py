"""Contexts with too few runs to shape what is usual, such as a new floor. Their readings may be unlike all others."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from surefoot_engine.gp import Array

from .history import History
from .outliers import Bulk
from .problem import Problem
from .runs import Runs

_RAREST_USUAL = 1 / 8
_REFITS = np.array([0, 1, 3, 7, 15])
"""The places, among a rare context's runs, of those that call for a fit."""


def rare_contexts(problem: Problem, runs: Runs) -> list[NDArray[np.intp]]:
    """For each option of a context, or quarter of its range, that has few of the study's runs: their positions."""
    own = np.flatnonzero(runs.own)
    return [own[rows] for rows in _rare(problem, runs.x[own, len(problem.space.groups) : -1])]


def is_excused(problem: Problem, runs: Runs, metric: int) -> NDArray[np.bool_]:
    """Runs in a rare context whose readings are ordinary there, as far as it has enough of them to tell."""
    excused = np.zeros(len(runs), dtype=bool)
    for rows in rare_contexts(problem, runs):
        y = runs.values[rows, metric]
        excused[rows] |= ~Bulk.of(y).is_far(y)
    return excused


def after_surprises(problem: Problem, history: History, known: int) -> int:
    """How many runs a fit must see, beyond those `known`, to learn that a rare context's far readings are real."""
    if not len(problem.context) or known == len(history):
        return known
    is_far = np.zeros(len(history), dtype=bool)
    for y in history.metrics.T:
        is_far[known:] |= Bulk.of(y[:known][~np.isnan(y[:known])]).is_far(y[known:])
    if not is_far.any():
        return known
    features = problem.context.features(problem.context.points(history.context))
    rows = [row for rare in _rare(problem, features) for row in rare[_REFITS[len(rare) > _REFITS]]]
    return int(max((row + 1 for row in rows if is_far[row]), default=known))


def _rare(problem: Problem, features: Array) -> Iterator[NDArray[np.intp]]:
    context = problem.context
    # The signs of its features tell the options of a choice apart, and the quarters of a circle.
    coarse = np.where(context.has_ends, np.floor(np.clip(4 * features, -2, 1)), np.sign(features))
    for variable in range(len(context)):
        columns = coarse[:, context.groups == variable]
        _, cells, sizes = np.unique(
            columns @ 2.0 ** np.arange(columns.shape[1]), return_inverse=True, return_counts=True
        )
        yield from (np.flatnonzero(cells == cell) for cell in np.flatnonzero(sizes <= _RAREST_USUAL * len(cells)))
