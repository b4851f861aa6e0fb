"""What the runner asks of an optimiser, and the optimisers by name."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Protocol

from benchmarks.suite.problem import Params, Reading


class Optimiser(Protocol):
    """Made from `(problem, seed)`. It may read the problem's description, but not call `measure` or `truth`."""

    def ask(self) -> Params:
        """The settings of the next trial, `problem.first` the first time. Trials are numbered from 0, as asked."""

    def tell(self, trial: int, reading: Reading | None) -> None:
        """The result of a trial; None is a fall."""

    def recommend(self) -> Params | None:
        """The settings that a user who stopped now would be given, if any."""


# Imported only on use, so that one optimiser runs without the packages of the others.
OPTIMISERS = {
    "surefoot": "benchmarks.suite.ours:Surefoot",
    "optuna_gp": "benchmarks.suite.peers.optuna_samplers:gp",
    "optuna_tpe": "benchmarks.suite.peers.optuna_samplers:tpe",
    "optuna_cmaes": "benchmarks.suite.peers.optuna_samplers:cmaes",
    "ax": "benchmarks.suite.peers.ax_default:Ax",
    "random": "benchmarks.suite.peers.random_search:RandomSearch",
}


def find(name: str) -> Callable[..., Optimiser]:
    """The maker of an optimiser, by its name above or as `module:attribute`."""
    maker: Callable[..., Optimiser] = resolve_name(OPTIMISERS.get(name, name))
    return maker
