"""What a problem is, in terms that belong to no optimiser. Every problem is maximised."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

Params = dict[str, Any]


@dataclass(frozen=True)
class Float:
    low: float
    high: float
    log: bool = False
    periodic: bool = False

    def sample(self, rng: np.random.Generator) -> float:
        if self.log:
            return float(np.exp(rng.uniform(np.log(self.low), np.log(self.high))))
        return rng.uniform(self.low, self.high)


@dataclass(frozen=True)
class Int:
    low: int
    high: int
    step: int = 1

    def sample(self, rng: np.random.Generator) -> int:
        return int(rng.choice(range(self.low, self.high + 1, self.step)))


@dataclass(frozen=True)
class Choice:
    options: tuple[str, ...]

    def sample(self, rng: np.random.Generator) -> str:
        return str(rng.choice(self.options))


Parameters = Mapping[str, Float | Int | Choice]


@dataclass(frozen=True)
class Reading:
    value: float
    metrics: Mapping[str, float] = field(default_factory=dict)  # the others, which limits may name


@dataclass(frozen=True)
class Problem:
    """One instance of a problem, for one seed."""

    parameters: Parameters
    first: Params  # every optimiser's first trial
    first_is_start: bool  # known to be safe and sensible, rather than drawn at random
    noisy: bool
    measure: Callable[[Params, np.random.Generator], Reading | None]  # one trial; None is a fall
    truth: Callable[[Params], Reading]  # free of noise, with a fall counted as `floor`
    floor: float  # a bad reward
    limits: Mapping[str, float] = field(default_factory=dict)  # the most that each metric may be

    def within_limits(self, reading: Reading) -> bool:
        return all(reading.metrics.get(name, np.inf) <= most for name, most in self.limits.items())


def flaky(make: Callable[[int], Problem], rate: float, seed: int) -> Problem:
    """A problem in which a share of the trials fall whatever their settings. Its true values stay as they were."""
    problem = make(seed)

    def measure(params: Params, rng: np.random.Generator) -> Reading | None:
        reading = problem.measure(params, rng)
        return None if rng.random() < rate else reading

    return replace(problem, measure=measure)


def blind(make: Callable[[int], Problem], seed: int) -> Problem:
    """A problem whose start is not known. Its first trial is drawn at random."""
    problem = make(seed)
    return replace(problem, first=sample(problem.parameters, np.random.default_rng(seed)), first_is_start=False)


def sample(parameters: Parameters, rng: np.random.Generator) -> Params:
    return {name: parameter.sample(rng) for name, parameter in parameters.items()}


def sample_until(parameters: Parameters, rng: np.random.Generator, accept: Callable[[Params], bool]) -> Params:
    while not accept(params := sample(parameters, rng)):
        pass
    return params


def average(readings: Sequence[Reading | None], floor: float) -> Reading:
    """The mean value, with a fall counted as `floor`, and the mean metrics of the runs that did not fall."""
    upright = [reading.metrics for reading in readings if reading]
    metrics = {name: float(np.mean([each[name] for each in upright])) for name in (upright[0] if upright else ())}
    return Reading(float(np.mean([reading.value if reading else floor for reading in readings])), metrics)
