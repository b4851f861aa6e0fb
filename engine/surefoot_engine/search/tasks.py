"""A kernel that shares what is known between related tasks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from surefoot_engine import gp
from surefoot_engine.gp import Array, Gram

LIKELY_AGREEMENT = 0.9


@dataclass(frozen=True, eq=False)
class Tasks(gp.Kernel):
    """The last input is a task t. Task 0 is a function f, and each other task is a f + sqrt(1 - a^2) g + a constant.

    f and each task's g are independent, with the kernel `within`, so the task's `agreement` a is its correlation with
    task 0. The constant has variance 1. Theta is the theta of `within`, and then the logit of each agreement.
    """

    within: gp.Kernel
    agreement: Array

    @property
    def theta(self) -> Array:
        return np.concatenate([self.within.theta, logit(self.agreement)])

    def with_theta(self, theta: Array) -> Self:
        split = len(theta) - len(self.agreement)
        return replace(self, within=self.within.with_theta(theta[:split]), agreement=expit(theta[split:]))

    def against(self, z: Array) -> Callable[[Array], Gram]:
        within = self.within.against(z[:, :-1])
        return lambda x: self._coupled(within(x[:, :-1]), x[:, -1, None], z[None, :, -1])

    def diagonal(self, x: Array) -> Gram:
        return self._coupled(self.within.diagonal(x[:, :-1]), x[:, -1], x[:, -1])

    def prior(self, inputs: int) -> gp.LogDensity:
        within = (len(self.within.theta), self.within.prior(inputs - 1))
        return gp.independent([within, (len(self.agreement), gp.student(logit(LIKELY_AGREEMENT), 1.5))])

    @property
    def bounds(self) -> Array:
        return np.array([*self.within.bounds, *[(-4.0, 7.0)] * len(self.agreement)])

    def rescaled(self, lengths: Array, variance: float) -> Self:
        return replace(self, within=self.within.rescaled(lengths[:-1], variance))

    def _coupled(self, within: Gram, left_tasks: Array, right_tasks: Array) -> Gram:
        def padded(gradient: Array) -> Array:
            return np.concatenate([gradient, np.zeros((len(gradient), 1))], axis=1)

        if not len(self.agreement):
            return within._replace(input_gradient=lambda weights: padded(within.input_gradient(weights)))
        shares = np.append(1.0, self.agreement)
        count = len(shares)
        pairs = count * _index(left_tasks, count) + _index(right_tasks, count)
        coupling = (np.outer(shares, shares) + np.diag(1 - shares**2)).ravel()[pairs]
        offsets = np.diag(np.arange(count) > 0).ravel()[pairs]

        def theta_gradient(weights: Array) -> Array:
            by_pair = np.bincount(pairs.ravel(), (weights * within.matrix).ravel(), count**2).reshape(count, count)
            np.fill_diagonal(by_pair, 0)
            in_logits = (by_pair + by_pair.T) @ shares * shares * (1 - shares)
            return np.concatenate([within.theta_gradient(weights * coupling), in_logits[1:]])

        return Gram(
            within.matrix * coupling + offsets,
            theta_gradient,
            lambda weights: padded(within.input_gradient(weights * coupling)),
        )


def _index(tasks: Array, count: int) -> NDArray[np.intp]:
    return np.clip(np.rint(tasks), 0, count - 1).astype(np.intp)
