"""A model's hyperparameters as one vector, with their default prior and bounds."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from .algebra import Array
from .kernels import Kernel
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
        log_noise = (self.theta[-1], self.theta[-1]) if "noise" in fixed else (-25.0, 25.0)
        return np.concatenate([self.kernel.bounds, [mean, log_noise] if self.noise else [mean]])
