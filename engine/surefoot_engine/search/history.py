"""The results of a study, as arrays."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surefoot_engine.gp import Array


@dataclass(frozen=True, eq=False)
class History:
    """One row per run, in the order that the results arrived.

    `metrics` holds the objective and then each limited metric, and `stderr` their stated errors. NaN means unknown.
    An `added` run was made elsewhere, and not at the study's suggestion.
    """

    trial_ids: NDArray[np.int64]
    settings: Array
    context: Array
    feasible: NDArray[np.bool_]
    metrics: Array
    stderr: Array
    added: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.trial_ids)

    @cached_property
    def firsts(self) -> NDArray[np.intp]:
        """The first row of each trial. The runs of one trial stand together."""
        return np.flatnonzero(np.diff(self.trial_ids, prepend=-1))

    @cached_property
    def shares(self) -> Array:
        """Each run's share of a suggested trial."""
        sizes = np.diff(self.firsts, append=len(self))
        return np.asarray(np.repeat(1 / sizes, sizes) * ~self.added)

    @cached_property
    def tally(self) -> tuple[int, float]:
        """How many suggested trials have finished, and how many fell. One with several runs may have fallen in part."""
        return int(np.count_nonzero(~self.added[self.firsts])), float(self.shares @ ~self.feasible)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "History":
        return History(*(getattr(self, field.name)[rows] for field in fields(self)))


def rows_of(settings: Array, setting: Array) -> NDArray[np.intp]:
    """Where a setting stands among many. One column rules out nearly all of them."""
    rows = np.flatnonzero(settings[:, 0] == setting[0])
    return np.asarray(rows[(settings[rows] == setting).all(axis=1)])
