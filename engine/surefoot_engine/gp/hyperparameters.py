"""A model's hyperparameters as one vector, with their default prior and bounds."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from .algebra import Array
from .data import Labels, Observations
from .kernels import LOG_VARIANCE_BOUNDS, Kernel
from .priors import LogDensity, independent, student

Fixed = Collection[Literal["mean", "noise"]]


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    """A kernel, a constant prior mean and a noise variance.

    Theta is the kernel's theta, the mean, and the log noise. A noise of 0, as in a classifier, is left out of theta,
    and so stays 0.
    """

    kernel: Kernel
    mean: float = 0.0
    noise: float = 0.0

    def __post_init__(self) -> None:
        if not (math.isfinite(self.mean) and 0 <= self.noise < math.inf):
            raise ValueError(f"mean is {self.mean} and noise {self.noise}: both must be finite, and noise 0 or more")

    @property
    def theta(self) -> Array:
        return self.pack(self.kernel.theta, self.mean, math.log(self.noise or 1.0))

    def with_theta(self, theta: Array) -> Self:
        size = len(theta) - (2 if self.noise else 1)
        noise = math.exp(theta[-1]) if self.noise else 0.0
        return replace(self, kernel=self.kernel.with_theta(theta[:size]), mean=float(theta[size]), noise=noise)

    def pack(self, kernel: Array, mean: float, log_noise: float = 0.0) -> Array:
        """Values, such as a gradient's, laid out as theta is."""
        return np.concatenate([kernel, [mean, log_noise] if self.noise else [mean]])

    def prior(self, inputs: int) -> LogDensity:
        """The default prior on theta, for that many inputs in the unit box and targets of unit variance."""
        kernel = (len(self.kernel.theta), self.kernel.prior(inputs))
        return independent([kernel, (1, student(0.0, 1.5)), (int(self.noise > 0), student(math.log(0.02), 2.0))])

    def bounds(self, fixed: Fixed = ()) -> Array:
        """A row (lowest, highest) for each entry of theta. Both ends of a fixed entry are its present value."""
        if unknown := set(fixed) - {"mean", "noise"}:
            raise ValueError(f"fixed holds {sorted(unknown)}: give a list of 'mean' and 'noise', or use bounds")
        mean = (self.mean, self.mean) if "mean" in fixed else (-math.inf, math.inf)
        log_noise = (self.theta[-1], self.theta[-1]) if "noise" in fixed else LOG_VARIANCE_BOUNDS
        return np.concatenate([self.kernel.bounds, [mean, log_noise] if self.noise else [mean]])


def default_prior(hyper: Hyperparameters, data: Observations | Labels) -> LogDensity:
    """`hyper.prior`, refused for data so far from the scale that it assumes that it would mislead."""
    if len(data) and (span := np.ptp(data.x, axis=0).max(initial=0)) > 1000:
        raise ValueError(f"x spans {span:.3g}: scale it to the unit box for the default prior, or pass prior=flat")
    if len(data) and (spread := data.y.std()) > 1000:
        raise ValueError(f"y varies by {spread:.3g}: standardise y for the default prior, or pass prior=flat")
    return hyper.prior(data.x.shape[1])
