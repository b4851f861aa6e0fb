"""Noticing that the thing being tuned has changed."""

import numpy as np

from surefoot_engine import gp
from surefoot_engine.gp import Array

from .metric import measured, observations
from .runs import PRESENT, Runs
from .surrogate import Surrogate

_THRESHOLD = 4.0


def find_change(surrogate: Surrogate, runs: Runs) -> int | None:
    """The row of the history from which readings or falls are at a level that earlier ones do not explain, if any."""
    scores = [(0.0, 0)]
    if objective := surrogate.metrics[0]:
        # With the readings that were set aside, since the first ones after a change look wild.
        upright = measured(runs, 0)
        data = observations(upright, 0, objective.warp)
        scores.append(_largest_step(gp.Regression.of(objective.members[0].hyper, data).posterior, upright))
    if surrogate.classifier:
        scores.append(_largest_step(surrogate.classifier.posterior, runs))
    score, row = max(scores)
    return row if score > _THRESHOLD else None


def _largest_step(posterior: gp.Posterior, runs: Runs) -> tuple[float, int]:
    """The score test for a step s, 1 from some run on: s' inverse(C) r / sqrt(s' inverse(C) s) is standard normal.

    A step needs three runs on each side, or one wild reading would pass for a change.
    """
    present = np.flatnonzero(runs.tasks == PRESENT)
    if len(present) < 6:
        return 0.0, 0
    spreads = np.sqrt(posterior.signs @ _sums_from(posterior.factor[:, present]) ** 2)
    scores = (np.abs(_sums_from(posterior.weights[present])) / spreads)[3:-2]
    return float(scores.max()), int(runs.rows[present[3 + scores.argmax()]])


def _sums_from(terms: Array) -> Array:
    return np.cumsum(terms[..., ::-1], axis=-1)[..., ::-1]
