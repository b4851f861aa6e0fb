"""The results of a study, as arrays."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surefoot_engine.gp import Array


@dataclass(frozen=True, eq=False)
class History:
    """One row per run, in the order that the results arrived.

    `metrics` holds the objective and then each limited metric, and `stderr` their stated errors. NaN means unknown.
    """

    trial_ids: NDArray[np.int64]
    settings: Array
    context: Array
    feasible: NDArray[np.bool_]
    metrics: Array
    stderr: Array

    def __len__(self) -> int:
        return len(self.trial_ids)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "History":
        return History(*(getattr(self, field.name)[rows] for field in fields(self)))
