"""Telling a study that had to hunt for its first successes, because most of its space falls."""

import numpy as np
from numpy.typing import NDArray

ENOUGH = 3
"""How many successes a model needs to go on."""
_MOST_FALLS = 6
"""With any fewer, studies whose trials merely fall at random would often pass for hunts."""


def quarry(feasible: NDArray[np.bool_]) -> int | None:
    """The run to step out from, if many fell before there were enough successes.

    It is the latest of the successes before that, since an earlier one may have led nowhere.
    """
    early = np.flatnonzero(feasible)[:ENOUGH]
    hunted = feasible[: early[-1]] if len(early) == ENOUGH else feasible
    return int(early[: ENOUGH - 1][-1]) if len(early) and np.count_nonzero(~hunted) > _MOST_FALLS else None
