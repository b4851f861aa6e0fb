"""Deciding whether earlier studies are worth learning from."""

from dataclasses import replace

import numpy as np

from surefoot_engine import gp

from .archive import Archive
from .learning import Learner

_FEWEST = 5
# A model of a few runs alone fits its hyperparameters to them, which flatters it by about this much.
_FLATTERY = 4.0
_ACCURATE = 0.3


def is_worth_borrowing(archive: Archive) -> bool:
    """Whether this study's readings are more probable given the sources' than without them.

    The task kernel can already give a source little weight. But even then the source sets the length scales and the
    warp, and a misleading one should set nothing.
    """
    rows = np.flatnonzero(archive.history.feasible)
    rows = rows[gp.some_rows(len(rows), 100)]
    if len(rows) < _FEWEST:
        return True
    learner = Learner(replace(archive.problem, noisy=False), archive.tasks, quick=True)
    own, pooled = archive.own(rows), archive.with_borrowed(rows)
    alone, together = learner.metric(own, 0), learner.metric(pooled, 0)
    assert alone and together, "the rows have readings"
    # The factor is triangular and our rows come last, so its last rows predict ours from the sources' and each other.
    posterior, y = together.members[0].posterior, together.trusted(pooled).values[:, 0]
    z, ours, precisions = together.warp(y), slice(-len(rows), None), posterior.factor.diagonal()
    errors = posterior.factor @ (z - posterior.prior_mean)
    misses = np.abs(y - together.warp.inverse(z - errors / precisions))
    if np.median(y[ours]) > np.median(y) and np.median(misses[ours]) < _ACCURATE * y.std():
        # A good source bunches our runs at the optimum, where a model of them alone looks better than it is.
        return True
    densities = np.log(precisions * together.warp.slope(y) / np.sqrt(2 * np.pi)) - errors**2 / 2
    return bool(densities[ours].sum() > alone.log_evidence(own) - _FLATTERY)
