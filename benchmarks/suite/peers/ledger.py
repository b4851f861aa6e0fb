"""What a careful user does for an optimiser that knows nothing of falls."""

from benchmarks.suite.problem import Params, Problem, Reading


class Ledger:
    """Keeps the best reading within the limits, and turns a fall into the worst reading so far."""

    def __init__(self, problem: Problem) -> None:
        self.best: Params | None = None
        self._problem = problem
        self._best_value = float("-inf")
        self._worst: Reading | None = None

    def enter(self, params: Params, reading: Reading | None) -> Reading:
        """Note a result, and return what to tell the optimiser."""
        limits = self._problem.limits
        if reading is None:
            return self._worst or Reading(self._problem.floor, limits)
        if reading.value > self._best_value and self._problem.within_limits(reading):
            self.best, self._best_value = params, reading.value
        worst = self._worst or reading
        self._worst = Reading(
            min(worst.value, reading.value), {name: max(worst.metrics[name], reading.metrics[name]) for name in limits}
        )
        return reading
