"""All the results that a study can learn from, sorted into tasks: its own, and those that it borrows."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from surefoot_engine import gp
from surefoot_engine.gp import Array

from .clock import Clock
from .history import History
from .metric import MetricModel
from .problem import Problem
from .runs import PRESENT, Runs
from .warp import NEGLIGIBLE

_BORROWED = 160


class Account(NamedTuple):
    """How the thing being tuned has changed: the first row after each sudden change, and whether it wears too."""

    changes: tuple[int, ...] = ()
    wears: bool = False

    def with_more(self, changes: list[int]) -> Self:
        return self._replace(changes=tuple(sorted([*self.changes, *changes])))

    def without(self, change: int) -> Self:
        return self._replace(changes=tuple(each for each in self.changes if each != change))

    def includes(self, other: "Account") -> bool:
        return set(other.changes) <= set(self.changes) and other.wears <= self.wears


@dataclass(frozen=True, eq=False)
class Archive:
    """Sources are tasks 1, 2, ... Then comes a task for the stretch of history before each row in `changes`.

    With a `clock`, the problem and the history have time as their last context.
    """

    problem: Problem
    history: History
    changes: tuple[int, ...] = ()
    borrows: bool = True
    clock: Clock | None = None

    def told(self, account: Account) -> Self:
        """This archive, which has no changes yet, with those of an account."""
        archive = replace(self, changes=account.changes)
        if not account.wears:
            return archive
        clock = Clock(len(self.history))
        return replace(archive, problem=clock.problem(self.problem), history=clock.history(self.history), clock=clock)

    def grown(self, history: History) -> Self:
        return replace(self, history=self.clock.history(history) if self.clock else history)

    def now(self, rows: Array) -> Array:
        """The user's context, or rows that end in it, as the models take it today."""
        return self.clock.stamped(rows, len(self.history)) if self.clock else rows

    @property
    def tasks(self) -> int:
        return 1 + len(self.problem.sources) + len(self.changes)

    @property
    def latest_change(self) -> int:
        """The first row of the present task."""
        return max(self.changes, default=0)

    def own(self, rows: NDArray[np.intp]) -> Runs:
        runs = Runs.of(self.problem, self.history, rows)
        if not self.changes:
            return runs
        stretch = np.searchsorted(self.changes, rows, side="right")
        return runs.in_tasks(np.where(stretch == len(self.changes), PRESENT, 1 + len(self.problem.sources) + stretch))

    def with_borrowed(self, rows: NDArray[np.intp]) -> Runs:
        """The sources' runs come first."""
        return reduce(add, [*(self._borrowed if self.borrows else []), self.own(rows)])

    def scores(self, *objectives: MetricModel | None) -> Array:
        """Each row's reading, more being better, or -inf if it fell, broke a limit, was wild or preceded a change."""
        problem, history = self.problem, self.history
        counts = history.feasible & problem.is_within_limits(history.metrics)
        counts[: self.latest_change] = False
        for model in filter(None, objectives):
            counts[model.aside] = False
        return np.where(counts, problem.signs[0] * history.metrics[:, 0], -np.inf)

    @cached_property
    def _borrowed(self) -> list[Runs]:
        """From each source, its best runs and a sample of the others: enough for a map, and cheap to carry."""
        problem, borrowed = self.problem, []
        for task, source in enumerate(problem.sources, 1):
            share = max(_BORROWED // len(problem.sources), 8)
            ranking = np.argsort(-np.where(source.feasible, source.metrics[:, 0] * problem.signs[0], -np.inf))
            best, others = ranking[: share // 3], ranking[share // 3 :]
            rows = np.concatenate([best, others[gp.some_rows(len(others), share - len(best))]])
            runs = Runs.of(problem, source, np.sort(rows)).in_tasks(task)
            gain, offset = _conversion(
                runs.values[:, 0], self.history.metrics[self.history.feasible, 0] * problem.signs[0]
            )
            runs.values[:, 0] = gain * runs.values[:, 0] + offset
            runs.stderr[:, 0] *= gain
            borrowed.append(replace(runs, rows=np.full(len(runs), -1)))
        return borrowed


def _conversion(theirs: Array, ours: Array) -> tuple[float, float]:
    """The gain and offset that bring a source's readings to our units, if it is plain that they are in others."""
    theirs = theirs[~np.isnan(theirs)]
    if not len(theirs) or not len(ours):
        return 1.0, 0.0
    their_level, our_level = float(np.median(theirs)), float(np.median(ours))
    # Quantiles, so that a wild reading on either side changes nothing.
    their_width, our_width = (float(np.ptp(np.quantile(y, [0.1, 0.9], method="nearest"))) for y in (theirs, ours))
    their_size, our_size = abs(their_level) + their_width, abs(our_level) + our_width
    is_comparable = their_size < 20 * our_size < 400 * their_size and abs(our_level - their_level) < 5 * their_width
    if is_comparable or min(their_width, our_size) < NEGLIGIBLE:
        return 1.0, 0.0
    gain = (our_width or our_size) / their_width
    return gain, our_level - gain * their_level
