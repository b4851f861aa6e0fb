"""Uniform random search, recommending its highest reading."""

import numpy as np

from benchmarks.suite.peers.ledger import Ledger
from benchmarks.suite.problem import Params, Problem, Reading, sample


class RandomSearch:
    def __init__(self, problem: Problem, seed: int) -> None:
        self._problem = problem
        self._rng = np.random.default_rng(seed)
        self._ledger = Ledger(problem)
        self._asked: list[Params] = []

    def ask(self) -> Params:
        self._asked.append(sample(self._problem.parameters, self._rng) if self._asked else self._problem.first)
        return self._asked[-1]

    def tell(self, trial: int, reading: Reading | None) -> None:
        self._ledger.enter(self._asked[trial], reading)

    def recommend(self) -> Params | None:
        return self._ledger.best
