"""Expectation propagation: each label's likelihood is stood in for by a Gaussian site, and all are refined at once."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np

from .algebra import Array
from .likelihoods import Tilted


class Sites(NamedTuple):
    """One factor exp(shift f - precision f^2 / 2) for each label."""

    precision: Array
    shift: Array

    @classmethod
    def matching(cls, tilted: Tilted, mean: Array, variance: Array) -> Self:
        """The sites that move N(mean, variance) to the mean and variance that the true likelihood gives."""
        kept = 1 - tilted.curvature * variance
        return cls(tilted.curvature / kept, (tilted.slope + tilted.curvature * mean) / kept)

    def padded(self, count: int) -> Self:
        """These sites followed by blank ones, for labels that came later."""
        if len(self.precision) > count:
            raise ValueError(f"there are {len(self.precision)} sites for {count} labels: pass those of these labels")
        blank = np.zeros(count - len(self.precision))
        return type(self)(np.concatenate([self.precision, blank]), np.concatenate([self.shift, blank]))

    def toward(self, other: Self, step: float) -> Self:
        return type(self)(*(mine + step * (theirs - mine) for mine, theirs in zip(self, other, strict=True)))

    def log_at(self, f: Array | float) -> Array:
        return (self.shift - self.precision * f / 2) * f


NO_SITES = Sites(np.zeros(0), np.zeros(0))


class Belief(Protocol):
    """The prior times the sites: its marginals at the data, and the log of its integral."""

    @property
    def sites(self) -> Sites: ...
    @property
    def mean(self) -> Array: ...
    @property
    def variance(self) -> Array: ...
    @property
    def log_mass(self) -> float: ...


B = TypeVar("B", bound=Belief)

_SMALLEST_STEP = 1e-3


def cavity(belief: Belief) -> tuple[Array, Array]:
    """The mean and variance at each point with its own site left out."""
    kept = 1 - belief.sites.precision * belief.variance
    if not ((kept > 0).all() and (belief.variance >= 0).all()):
        raise np.linalg.LinAlgError("the labels contradict the likelihood: use one that allows for noise")
    return (belief.mean - belief.variance * belief.sites.shift) / kept, belief.variance / kept


def propagate(
    believe: Callable[[Sites], B], tilt: Callable[[Array, Array], Tilted], sites: Sites, tolerance: float, sweeps: int
) -> tuple[B, Tilted, float]:
    """The belief at EP's fixed point, the tilted moments there, and the log evidence.

    It stops when no site would move its own marginal by more than `tolerance` standard deviations, or after `sweeps`.
    """
    try:
        belief = believe(sites)
        mean, variance = cavity(belief)
    except np.linalg.LinAlgError:
        # Negative precisions found under other hyperparameters need not give a proper belief under these.
        belief = believe(NO_SITES.padded(len(sites.shift)))
        mean, variance = cavity(belief)
    tilted = tilt(mean, variance)
    step, previous = 0.8, np.zeros(len(mean))
    for _ in range(sweeps):
        target = Sites.matching(tilted, mean, variance)
        rescaling = (target.precision - belief.sites.precision) * belief.variance
        move = (mean + variance * tilted.slope - belief.mean) / np.sqrt(belief.variance + 1e-300)
        if max(np.abs(move).max(initial=0), np.abs(rescaling).max(initial=0)) < tolerance:
            break
        # Sites that say the same thing overshoot together, which shows as a move that undoes the one before.
        overshot = move @ previous < -0.5 * (previous @ previous)
        step, previous = (step * 0.6 if overshot else min(step * 1.1, 0.9)), move
        while step > _SMALLEST_STEP:
            try:
                trial = believe(belief.sites.toward(target, step))
                belief, (mean, variance) = trial, cavity(trial)
                break
            except np.linalg.LinAlgError:
                step /= 2
        else:
            break
        tilted = tilt(mean, variance)

    # Each site is scaled to give its cavity the same mass as the true likelihood does.
    precision, shift = belief.sites
    gain = 1 + precision * variance
    site_mass = belief.sites.log_at(mean) + ((shift - precision * mean) ** 2 * variance / gain - np.log(gain)) / 2
    return belief, tilted, belief.log_mass + float((tilted.log_probability - site_mass).sum())
