"""A log of one setting, such as today's gait. However long it is, it says little more of the space than one trial."""

import numpy as np
from numpy.typing import NDArray

from .runs import Runs
from .space import Space

_CLOSE = 0.05
"""The root mean square distance, in shares of a range, within which settings count as one."""


def clump(space: Space, runs: Runs) -> NDArray[np.bool_]:
    """The study's added runs that lie in one place, if most of them do."""
    added = runs.own & runs.added
    if not added.any():
        return added
    offsets = space.offsets(runs.points, np.median(runs.points[added], axis=0))
    close = added & ((offsets**2).mean(axis=1) < _CLOSE**2)
    return np.asarray(close & (2 * close.sum() > added.sum()))
