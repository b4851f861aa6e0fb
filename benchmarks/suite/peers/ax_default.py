"""Ax with its default generation strategy and its own model-based recommendation, for problems of floats."""

import logging

from ax.api.client import Client
from ax.api.configs import RangeParameterConfig
from ax.utils.common.logger import set_ax_logger_levels

from benchmarks.suite.peers.ledger import Ledger
from benchmarks.suite.problem import Float, Params, Problem, Reading


class Ax:
    def __init__(self, problem: Problem, seed: int) -> None:
        set_ax_logger_levels(logging.ERROR)
        ranges = []
        for name, parameter in problem.parameters.items():
            if not isinstance(parameter, Float):
                raise TypeError(f"{name} is not a float, and this adapter handles nothing else")
            bounds = (parameter.low, parameter.high)
            ranges.append(RangeParameterConfig(name, bounds, "float", scaling="log" if parameter.log else "linear"))
        self._client = Client(random_seed=seed)
        self._client.configure_experiment(ranges)
        self._client.configure_optimization("reward")
        self._first = problem.first
        self._ledger = Ledger(problem)
        self._asked: list[Params] = []

    def ask(self) -> Params:
        if self._asked:
            (params,) = self._client.get_next_trials(1).values()
        else:
            params = self._first
            self._client.attach_trial(params)
        self._asked.append(dict(params))
        return self._asked[-1]

    def tell(self, trial: int, reading: Reading | None) -> None:
        self._client.complete_trial(trial, {"reward": self._ledger.enter(self._asked[trial], reading).value})

    def recommend(self) -> Params | None:
        return dict(self._client.get_best_parameterization()[0])
