"""Results in the form that models learn from."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from surefoot_engine.gp import Array, Labels

from .history import History
from .problem import Problem

PRESENT = 0
"""The task that predictions are about. Other tasks are earlier studies, and this one before each change."""


def inputs(problem: Problem, points: Array, context: Array) -> Array:
    """The models' inputs for the present task: features of the points, features of the context, and the task."""
    features = problem.space.features(points)
    x = np.zeros((len(points), len(problem.groups) + 1))
    x[:, : features.shape[1]] = features
    if len(problem.context):
        x[:, features.shape[1] : -1] = problem.context.features(
            np.nan_to_num(problem.context.points(np.atleast_2d(context)), nan=0.5)
        )
    return x


@dataclass(frozen=True, eq=False)
class Runs:
    """A row per run. More of each of `values` is better. `rows` places it in the history; a source's is -1."""

    rows: NDArray[np.intp]
    points: Array
    x: Array
    feasible: NDArray[np.bool_]
    values: Array
    stderr: Array
    added: NDArray[np.bool_]

    @classmethod
    def of(cls, problem: Problem, history: History, rows: NDArray[np.intp]) -> Self:
        part = history[rows]
        points = problem.space.points(part.settings)
        # What a source did not vary is taken to have been at home.
        points = np.where(np.isnan(points), problem.home, points)
        values = np.where(part.feasible[:, None], part.metrics * problem.signs, np.nan)
        x = inputs(problem, points, part.context)
        return cls(rows, points, x, part.feasible, values, np.nan_to_num(part.stderr), part.added)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, other: Self) -> Self:
        return type(self)(*(np.concatenate([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self)))

    @property
    def tasks(self) -> NDArray[np.intp]:
        return self.x[:, -1].astype(np.intp)

    @property
    def own(self) -> NDArray[np.bool_]:
        return self.rows >= 0

    @property
    def about_falls(self) -> Self:
        """Without any source that never fell. It may be a simulator that cannot, so it vouches for nothing."""
        return self[self.own | np.isin(self.tasks, self.tasks[~self.feasible])]

    @property
    def labels(self) -> Labels:
        return Labels(self.x, self.feasible)

    @cached_property
    def repeats(self) -> NDArray[np.intp]:
        """For each run, the first one with the same settings, context and task."""
        # A projection on irrational weights tells rows apart as surely as comparing them would, and sorts far faster.
        keys = (self.x * np.sin(np.arange(1, self.x.shape[1] + 1))).sum(axis=1)
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        return first[group]

    @property
    def is_repeated(self) -> NDArray[np.bool_]:
        return np.asarray(np.bincount(self.repeats, minlength=len(self))[self.repeats] > 1)

    def in_tasks(self, tasks: NDArray[np.intp] | int) -> Self:
        x = self.x.copy()
        x[:, -1] = tasks
        return replace(self, x=x)
