"""Everything that one suggestion is made from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from surefoot_engine.gp import Array

from .beliefs import Beliefs
from .history import rows_of
from .proposal import Explorer, Region
from .runs import inputs

_MOST_BUSY = 64
_CLEARANCE = 0.04


@dataclass(frozen=True, eq=False)
class Situation:
    """`running`, `lost` and `replaced` hold the settings and then the context of each trial."""

    beliefs: Beliefs
    context: Array
    running: Array
    lost: Array
    replaced: Array
    abandoned: int
    rng: np.random.Generator

    @property
    def started(self) -> int:
        return len(self.beliefs.history) + len(self.running) + len(self.lost)

    @cached_property
    def trials_left(self) -> float:
        budget = self.beliefs.problem.budget
        return np.inf if budget is None else budget - len(self.beliefs.history.firsts) - len(self.running)

    @property
    def has_room(self) -> bool:
        return self.beliefs.problem.space.size > len(self.beliefs.history) + len(self.running) + 1

    @cached_property
    def busy(self) -> Array:
        """The trials whose surroundings need no other just now: the running ones, and the last to be lost."""
        return np.concatenate([self.running[-_MOST_BUSY:], self.lost[-1:]])

    @property
    def clearance(self) -> float:
        """How far a trial should keep from the busy ones. It shrinks as the study closes in."""
        size = len(self.beliefs.problem.space)
        return float(_CLEARANCE * np.sqrt(size) * min(1, 3 * size / (self.started + 1)))

    @property
    def unreached(self) -> Array:
        """The inputs of the latest suggestions that nothing has run near, as when a robot clamps a setting."""
        x, settings = self.inputs_of(self.replaced[-_MOST_BUSY:]), slice(len(self.beliefs.problem.space.groups))
        gaps = cdist(x[:, settings], self.beliefs.runs.x[:, settings]).min(axis=1, initial=np.inf)
        return np.asarray(x[gaps > _CLEARANCE])

    def was_tried(self, setting: Array, anywhere: bool = False) -> bool:
        """Whether a setting has a result in this context (or any), is running or was replaced, or was just lost."""
        history, size = self.beliefs.history, len(setting)
        # In a small finite space, a lost setting must come round again before the space counts as exhausted.
        pending = np.concatenate([self.running, self.replaced, self.lost[-1:] if self.has_room else self.lost[:0]])
        contexts = np.concatenate(
            [history.context[rows_of(history.settings, setting)], pending[rows_of(pending[:, :size], setting), size:]]
        )
        return len(contexts) > 0 if anywhere else bool((contexts == self.context).all(axis=1).any())

    def explorer(self, region: Region, effort: float = 1.0) -> Explorer:
        """One that keeps clear of the busy trials."""
        busy = self.inputs_of(self.busy)
        return Explorer(self.beliefs.problem, self.context, region, self.rng, busy, self.clearance, effort)

    def inputs_of(self, trials: Array) -> Array:
        problem = self.beliefs.problem
        size = len(problem.space)
        return inputs(problem, problem.space.points(trials[:, :size]), trials[:, size:])
