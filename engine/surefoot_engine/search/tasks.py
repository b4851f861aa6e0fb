"""A kernel that shares what is known between related tasks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from surefoot_engine import gp
from surefoot_engine.gp import Array, Gram


@dataclass(frozen=True, eq=False)
class Tasks(gp.Kernel):
    """The last input is a task t. Task 0 is a function f, and each other task is share_t f + own_t g_t + a constant.

    f and the g_t are independent, with the kernel `within`. Theta is its theta, then the shares, then the log `own`s.
    """

    within: gp.Kernel
    shares: Array
    own: Array

    _OFFSET_VARIANCE = 1.0

    @property
    def theta(self) -> Array:
        return np.concatenate([self.within.theta, self.shares, np.log(self.own)])

    def with_theta(self, theta: Array) -> Self:
        inner, shares, own = np.split(theta, len(theta) - len(self.shares) * np.array([2, 1]))
        return replace(self, within=self.within.with_theta(inner), shares=shares, own=np.exp(own))

    @property
    def agreement(self) -> Array:
        """The correlation of each other task with task 0."""
        return np.asarray(self.shares / np.hypot(self.shares, self.own))

    def against(self, z: Array) -> Callable[[Array], Gram]:
        within = self.within.against(z[:, :-1])
        return lambda x: self._coupled(within(x[:, :-1]), x[:, -1, None], z[None, :, -1])

    def diagonal(self, x: Array) -> Gram:
        return self._coupled(self.within.diagonal(x[:, :-1]), x[:, -1], x[:, -1])

    def prior(self, inputs: int) -> gp.LogDensity:
        others = len(self.shares)
        within = (len(self.within.theta), self.within.prior(inputs - 1))
        return gp.independent([within, (others, gp.student(0.9, 0.3)), (others, gp.student(-1.0, 0.7))])

    @property
    def bounds(self) -> Array:
        others = len(self.shares)
        return np.array([*self.within.bounds, *[(-5.0, 5.0)] * others, *[(-4.0, 3.0)] * others])

    def rescaled(self, lengths: Array, variance: float) -> Self:
        return replace(self, within=self.within.rescaled(lengths[:-1], variance))

    def _coupled(self, within: Gram, left_tasks: Array, right_tasks: Array) -> Gram:
        def padded(gradient: Array) -> Array:
            return np.concatenate([gradient, np.zeros((len(gradient), 1))], axis=1)

        if not len(self.shares):
            return within._replace(input_gradient=lambda weights: padded(within.input_gradient(weights)))
        shares, own = np.append(1.0, self.shares), np.append(0.0, self.own)
        count = len(shares)
        pairs = count * _index(left_tasks, count) + _index(right_tasks, count)
        coupling = (np.outer(shares, shares) + np.diag(own**2)).ravel()[pairs]
        offsets = np.diag(self._OFFSET_VARIANCE * (own > 0)).ravel()[pairs]

        def theta_gradient(weights: Array) -> Array:
            by_pair = np.bincount(pairs.ravel(), (weights * within.matrix).ravel(), count**2).reshape(count, count)
            in_shares, in_own = (by_pair + by_pair.T) @ shares, 2 * by_pair.diagonal() * own**2
            return np.concatenate([within.theta_gradient(weights * coupling), in_shares[1:], in_own[1:]])

        return Gram(
            within.matrix * coupling + offsets,
            theta_gradient,
            lambda weights: padded(within.input_gradient(weights * coupling)),
        )


def _index(tasks: Array, count: int) -> NDArray[np.intp]:
    return np.clip(np.rint(tasks), 0, count - 1).astype(np.intp)
