"""What a kernel is, and the kernels that do not depend on distance."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from .algebra import Array, chunks
from .priors import LogDensity, independent, student

LOG_VARIANCE_BOUNDS = (-50.0, 50.0)


class Gram(NamedTuple):
    """Kernel values, and the gradients of sum(weights * matrix) for any weights of the matrix's shape.

    `theta_gradient` is in the kernel's theta. `input_gradient` is in x, the first argument of k(x, z), and has its
    shape. Callers must not write to `matrix`.
    """

    matrix: Array
    theta_gradient: Callable[[Array], Array]
    input_gradient: Callable[[Array], Array]


class Kernel(ABC):
    """An immutable covariance function. A new kernel implements the four abstract members."""

    @property
    @abstractmethod
    def theta(self) -> Array:
        """The hyperparameters as one unconstrained vector."""

    @abstractmethod
    def with_theta(self, theta: Array) -> Self:
        """The same kind of kernel with other hyperparameters."""

    @abstractmethod
    def against(self, z: Array) -> Callable[[Array], Gram]:
        """The function x -> k(x, z), with a row for each row of x. Work on z alone is done once, here."""

    @abstractmethod
    def diagonal(self, x: Array) -> Gram:
        """k(x_i, x_i) for each row, as a vector. Its input gradient moves both arguments."""

    def gram(self, x: Array, z: Array | None = None) -> Gram:
        """k(x, z), or k(x, x)."""
        return self.against(x if z is None else z)(x)

    def matrix(self, x: Array) -> Array:
        """k(x, x) alone, in a fraction of the memory that `gram` holds on to for its gradients."""
        matrix, cross = np.empty((len(x), len(x))), self.against(x)
        for rows in chunks(len(x), len(x)):
            matrix[rows] = cross(x[rows]).matrix
        return matrix

    def prior(self, inputs: int) -> LogDensity:
        """The default prior on theta, for that many inputs in the unit box and targets of unit variance."""
        return student(0.0, 1.5)

    @property
    def bounds(self) -> Array:
        """A row (lowest, highest) for each entry of theta."""
        return np.tile(LOG_VARIANCE_BOUNDS, (len(self.theta), 1))

    def rescaled(self, lengths: Array, variance: float) -> Self:
        """A start for fitting: a kernel of about that variance, which varies over `lengths` (one for each input)."""
        return self

    def __add__(self, other: "Kernel") -> "Sum":
        return Sum(self, other)


def require_positive(name: str, value: Array | float) -> None:
    if not all(0 < entry < math.inf for entry in np.ravel(value).tolist()):
        raise ValueError(f"{name} is {value}: it must be positive and finite")


@dataclass(frozen=True, eq=False)
class Scaled(Kernel):
    """A kernel with a variance in front, whose log is the first entry of theta."""

    variance: float = 1.0

    def __post_init__(self) -> None:
        require_positive("variance", self.variance)

    @property
    def theta(self) -> Array:
        return np.array([math.log(self.variance)])

    def with_theta(self, theta: Array) -> Self:
        return replace(self, variance=math.exp(theta[0]))

    def diagonal(self, x: Array) -> Gram:
        def theta_gradient(weights: Array) -> Array:
            gradient = np.zeros(len(self.theta))
            gradient[0] = self.variance * weights.sum()
            return gradient

        return Gram(np.full(len(x), self.variance), theta_gradient, lambda _: np.zeros(x.shape))

    def rescaled(self, lengths: Array, variance: float) -> Self:
        return replace(self, variance=variance)


class Bias(Scaled):
    """k = variance: an unknown constant."""

    def against(self, z: Array) -> Callable[[Array], Gram]:
        return lambda x: self.diagonal(x)._replace(matrix=np.full((len(x), len(z)), self.variance))


class Linear(Scaled):
    """k = variance x'z: a plane through the origin."""

    def against(self, z: Array) -> Callable[[Array], Gram]:
        scaled = self.variance * z

        def gram(x: Array) -> Gram:
            matrix = x @ scaled.T
            return Gram(matrix, lambda weights: np.array([np.vdot(weights, matrix)]), lambda weights: weights @ scaled)

        return gram

    def diagonal(self, x: Array) -> Gram:
        scaled = self.variance * x
        values = (scaled * x).sum(axis=1)
        return Gram(values, lambda weights: np.array([weights @ values]), lambda weights: 2 * weights[:, None] * scaled)

    def rescaled(self, lengths: Array, variance: float) -> Self:
        return replace(self, variance=variance / float(lengths @ lengths))


@dataclass(frozen=True, eq=False)
class Sum(Kernel):
    """k = left + right. Theta is the left kernel's, then the right's."""

    left: Kernel
    right: Kernel

    @property
    def theta(self) -> Array:
        return np.concatenate([self.left.theta, self.right.theta])

    def with_theta(self, theta: Array) -> Self:
        split = len(self.left.theta)
        return replace(self, left=self.left.with_theta(theta[:split]), right=self.right.with_theta(theta[split:]))

    def against(self, z: Array) -> Callable[[Array], Gram]:
        left, right = self.left.against(z), self.right.against(z)
        return lambda x: _added(left(x), right(x))

    def diagonal(self, x: Array) -> Gram:
        return _added(self.left.diagonal(x), self.right.diagonal(x))

    def prior(self, inputs: int) -> LogDensity:
        return independent([(len(term.theta), term.prior(inputs)) for term in (self.left, self.right)])

    @property
    def bounds(self) -> Array:
        return np.concatenate([self.left.bounds, self.right.bounds])

    def rescaled(self, lengths: Array, variance: float) -> Self:
        # Unequal shares, or two terms of one kind would get equal gradients and never part.
        left, right = self.left.rescaled(lengths, 0.8 * variance), self.right.rescaled(lengths, 0.2 * variance)
        return replace(self, left=left, right=right)


def _added(left: Gram, right: Gram) -> Gram:
    return Gram(
        left.matrix + right.matrix,
        lambda weights: np.concatenate([left.theta_gradient(weights), right.theta_gradient(weights)]),
        lambda weights: left.input_gradient(weights) + right.input_gradient(weights),
    )
