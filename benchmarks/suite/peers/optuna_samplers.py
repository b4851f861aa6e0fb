"""Optuna's GP, TPE and CMA-ES samplers. Like `study.best_trial`, they recommend the highest reading within limits."""

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from benchmarks.suite.peers.ledger import Ledger
from benchmarks.suite.problem import Choice, Float, Int, Params, Problem, Reading


class Optuna:
    def __init__(self, problem: Problem, sampler: optuna.samplers.BaseSampler) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._limits = problem.limits
        self._distributions = {name: _distribution(parameter) for name, parameter in problem.parameters.items()}
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self._study.enqueue_trial(problem.first)
        self._ledger = Ledger(problem)
        self._trials: list[optuna.Trial] = []

    def ask(self) -> Params:
        self._trials.append(self._study.ask(self._distributions))
        return self._trials[-1].params

    def tell(self, trial: int, reading: Reading | None) -> None:
        asked = self._trials[trial]
        told = self._ledger.enter(asked.params, reading)
        for name, most in self._limits.items():
            asked.set_constraint(name, told.metrics[name] - most)
        self._study.tell(asked, told.value)

    def recommend(self) -> Params | None:
        return self._ledger.best


def gp(problem: Problem, seed: int) -> Optuna:
    return Optuna(problem, optuna.samplers.GPSampler(seed=seed))


def tpe(problem: Problem, seed: int) -> Optuna:
    return Optuna(problem, optuna.samplers.TPESampler(seed=seed))


def cmaes(problem: Problem, seed: int) -> Optuna:
    return Optuna(problem, optuna.samplers.CmaEsSampler(seed=seed))


def _distribution(parameter: Float | Int | Choice) -> BaseDistribution:
    match parameter:
        case Float():
            return FloatDistribution(parameter.low, parameter.high, log=parameter.log)
        case Int():
            return IntDistribution(parameter.low, parameter.high, step=parameter.step)
        case Choice():
            return CategoricalDistribution(parameter.options)
