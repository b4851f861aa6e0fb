"""Cheap tests of where, in a stretch of runs, the results step away from what a model expects of them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from surefoot_engine import gp
from surefoot_engine.gp import Array

FEWEST = 3
"""The fewest runs that can show a change."""
_BEFORE = 2 * FEWEST
SHORTEST = _BEFORE + FEWEST
"""The shortest stretch in which a step can be told."""

_SPELL_ALLOWANCE = 1.0
"""There are far more spells than steps, so the best of them scores higher by chance."""

Places = tuple[int, ...]
"""Where a step is, or where a spell begins and ends, as indices of the model's runs."""


def steps(posterior: gp.Posterior, stretch: NDArray[np.intp], least: float) -> Iterator[Places]:
    """The likeliest step, and the likeliest spell between a step and its undoing, if they score above `least`.

    For s that is 1 in the runs affected, the score s' inverse(C) r / sqrt(s' inverse(C) s) is standard normal.
    """
    sums, columns = _sums_from(posterior.weights[stretch]), _sums_from(posterior.factor[:, stretch])
    products = columns.T @ (posterior.signs[:, None] * columns)
    variances = products.diagonal()
    yield from peak(np.abs(sums) / np.sqrt(variances), stretch, least)

    begins, ends = _BEFORE + np.array(np.triu_indices(len(stretch) - SHORTEST + 1, FEWEST))
    spreads = np.sqrt(variances[begins] + variances[ends] - 2 * products[begins, ends])
    scores = np.abs(sums[begins] - sums[ends]) / spreads
    if scores.max(initial=0) > least + _SPELL_ALLOWANCE:
        yield int(stretch[begins[scores.argmax()]]), int(stretch[ends[scores.argmax()]])


def peak(scores: Array, stretch: NDArray[np.intp], least: float) -> Iterator[Places]:
    """The run with the highest score that leaves enough runs on both sides, if that is above `least`."""
    place = _BEFORE + int(scores[_BEFORE : 1 - FEWEST].argmax())
    if scores[place] > least:
        yield (int(stretch[place]),)


def _sums_from(terms: Array) -> Array:
    return np.cumsum(terms[..., ::-1], axis=-1)[..., ::-1]
