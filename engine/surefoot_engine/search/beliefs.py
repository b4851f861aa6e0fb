"""A fit, brought up to date with the results that came after it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from surefoot_engine.gp import Array

from .archive import Account, Archive
from .fitting import Fit
from .focus import Focus
from .history import History
from .learning import Learner
from .problem import Limit, Problem
from .runs import PRESENT, Runs
from .surrogate import Surrogate

_REFOCUS_EVERY = 128


@dataclass(frozen=True, eq=False)
class Beliefs:
    """`near` is an exact model of `runs`. In a small study those are all the runs, and there is nothing else.

    A large study also has a `sparse` model of everything, and `runs` are those in its `focus` and the latest.
    """

    archive: Archive
    fit: Fit
    runs: Runs
    near: Surrogate
    sparse: Surrogate | None = None
    focus: Focus | None = None

    @classmethod
    def of(cls, problem: Problem, history: History, fit: Fit) -> Self:
        record = fit.record
        account = Account(tuple(record["changes"]), record["wears"])
        archive = Archive(problem, history[: fit.count], borrows=record["borrows"]).told(account)
        problem = archive.problem
        runs = archive.with_borrowed(np.array(record.get("rows", range(fit.count)), dtype=np.intp))
        beliefs = cls(archive, fit, runs, Surrogate.restore(record["near"], problem, archive.tasks, runs))
        if "overall" in record:
            centre, scales, radius = record["focus"]
            sparse = Surrogate.restore(record["overall"], problem, archive.tasks, runs)
            beliefs = replace(beliefs, sparse=sparse, focus=Focus(np.array(centre), np.array(scales), radius))
        return beliefs.extended(history)

    def extended(self, history: History) -> Self:
        """Exact models take results one by one, so that they come out the same however results are batched."""
        known = len(self.history)
        if len(history) == known:
            return self
        archive = self.archive.grown(history)
        new = archive.own(np.arange(known, len(history)))
        runs, near, focus = self.runs, self.near, self.focus
        sparse = self.sparse.extended(new) if self.sparse else None
        overflow = len(history) - (len(history) - self.fit.count) % _REFOCUS_EVERY - known
        if focus and overflow > 0:
            # Thousands of results can come between the fits of a large study, so the exact model sheds the far ones.
            pool = archive.own(np.append(self.fit.record["rows"], np.arange(self.fit.count, known + overflow)))
            runs = runs[~runs.own] + archive.own(focus.rows(pool))
            near, new = near.moved_to(runs, self.fit.count), new[overflow:]
        learner = Learner(self.problem, archive.tasks, quick=True)
        for row in range(len(new)):
            runs += new[row : row + 1]
            near = Surrogate.exact(learner, runs, known=near.extended(new[row : row + 1]))
        return replace(self, archive=archive, runs=runs, near=near, sparse=sparse)

    @property
    def problem(self) -> Problem:
        return self.archive.problem

    @property
    def history(self) -> History:
        return self.archive.history

    @cached_property
    def overall(self) -> Surrogate:
        """The models of the whole space. One that was first needed after the fit is only known exactly."""
        if not self.sparse:
            return self.near
        metrics = tuple(sparse or exact for sparse, exact in zip(self.sparse.metrics, self.near.metrics, strict=True))
        return Surrogate(metrics, self.sparse.classifier or self.near.classifier)

    def is_sharp_at(self, x: Array) -> NDArray[np.bool_]:
        """Where `near` knows better than `overall`."""
        return self.focus.holds(x) if self.focus and self.fit.record["is_sharper"] else np.zeros(len(x), dtype=bool)

    @cached_property
    def contenders(self) -> Runs:
        """The feasible runs of this study that could be its best."""
        runs = self.runs
        if self.sparse:
            runs = self.archive.own(np.union1d(runs.rows[runs.own], self.fit.record["shortlist"]).astype(np.intp))
        return runs[runs.own & runs.feasible]

    @cached_property
    def scores(self) -> Array:
        return self.archive.scores(self.near.metrics[0], self.overall.metrics[0])

    @cached_property
    def trial_scores(self) -> Array:
        """The mean score of each trial's runs."""
        firsts = self.history.firsts
        return np.asarray(np.add.reduceat(self.scores, firsts) / np.diff(firsts, append=len(self.history)))

    def trial_points(self, trials: NDArray[np.intp]) -> Array:
        return self.problem.space.points(self.history.settings[self.history.firsts[trials]])

    @cached_property
    def limits(self) -> list[Limit]:
        """As the models should take them."""
        readings = (self.runs.values * self.problem.signs).T[1:]
        return [limit.eased(y) for limit, y in zip(self.problem.limits, readings, strict=True)]

    @cached_property
    def is_repeat(self) -> NDArray[np.bool_]:
        """The contenders that ran an earlier one's settings again. An added one with its very reading may be a copy."""
        y, first = self.contenders.values[:, 0], self.contenders.repeats
        return np.asarray((first != np.arange(len(y))) & ~(self.contenders.added & (y == y[first])))

    @cached_property
    def is_exact(self) -> bool:
        """Whether readings are free of noise: the user says so, or most repeats have given the very same one."""
        y, first, again = self.contenders.values[:, 0], self.contenders.repeats, self.is_repeat
        # Readings on a coarse scale agree by chance.
        is_fine = len(np.unique(y)) > 0.7 * len(np.unique(first))
        return not self.problem.noisy or bool(is_fine and (y == y[first])[again].sum() > again.sum() / 2)

    @property
    def present(self) -> Runs:
        """The modelled runs since the latest change."""
        return self.runs[self.runs.tasks == PRESENT]
