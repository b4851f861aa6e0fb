"""Surefoot's search, driven as the service drives it with Ray off, but with no server in between."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from benchmarks.suite.problem import Choice, Float, Int, Params, Problem, Reading
from surefoot_engine import search


class Surefoot:
    """Options are those of `search.Problem`. Like the peers, it is not told whether the problem is noisy."""

    def __init__(self, problem: Problem, seed: int, **options: Any) -> None:
        self._parameters, self._limited = problem.parameters, list(problem.limits)
        self._queued = [] if problem.first_is_start else [self._row(problem.first)]
        self.problem = search.Problem(
            search.Space(tuple(map(_dimension, problem.parameters.values()))),
            seed=seed,
            start=tuple(self._row(problem.first)) if problem.first_is_start else None,
            limits=tuple(search.Limit(high=most) for most in problem.limits.values()),
            **options,
        )
        self.context = np.zeros(len(self.problem.context))
        self._asked = 0
        self._running: dict[int, np.ndarray] = {}
        self._results: list[tuple[int, np.ndarray, list[float]]] = []
        self._model: search.Model | None = None

    def ask(self) -> Params:
        width = len(self._parameters) + len(self.context)
        running = np.reshape(list(self._running.values()), (-1, width))
        setting = self._queued.pop() if self._queued else self.model.suggest(1, self.context, running, running[:0])[0]
        self._running[self._asked] = np.concatenate([setting, self.context])
        self._asked += 1
        return self._params(setting)

    def tell(self, trial: int, reading: Reading | None) -> None:
        metrics = [reading.value, *(reading.metrics[name] for name in self._limited)] if reading else []
        self._results.append((trial + 1, self._running.pop(trial), metrics or [np.nan] * (1 + len(self._limited))))

    def recommend(self) -> Params | None:
        try:
            return self._params(self.model.recommend(self.context).setting)
        except search.NoRecommendation:
            return None

    def predict(self, params: Params) -> search.Prediction:
        return self.model.predict(self._row(params)[None], self.context)

    @property
    def model(self) -> search.Model:
        if self._model and len(self._model.history) == len(self._results):
            return self._model
        history = self.history
        seen = history[: search.due_size(self.problem, history)]
        if self._model is None or self._model.fit.count < len(seen):
            fits = (search.fit(self.problem, seen, restart) for restart in range(search.restarts(len(seen))))
            self._model = search.Model(self.problem, history, max(fits, key=lambda fit: fit.score))
        else:
            self._model = self._model.extended(history)
        return self._model

    @property
    def history(self) -> search.History:
        ids, rows, readings = zip(*self._results, strict=True) if self._results else ((), (), ())
        count = len(self._parameters)
        inputs = np.reshape(rows, (-1, count + len(self.context)))
        metrics = np.reshape(readings, (-1, 1 + len(self._limited)))
        feasible, unstated = ~np.isnan(metrics[:, 0]), np.full(metrics.shape, np.nan)
        settings, context, added = inputs[:, :count], inputs[:, count:], np.zeros(len(ids), bool)
        return search.History(np.array(ids, int), settings, context, feasible, metrics, unstated, added)

    def _row(self, params: Mapping[str, Any]) -> np.ndarray:
        return np.array(
            [
                each.options.index(params[name]) if isinstance(each, Choice) else params[name]
                for name, each in self._parameters.items()
            ],
            dtype=float,
        )

    def _params(self, setting: np.ndarray) -> Params:
        return {
            name: each.options[int(value)]
            if isinstance(each, Choice)
            else int(value)
            if isinstance(each, Int)
            else value
            for (name, each), value in zip(self._parameters.items(), setting.tolist(), strict=True)
        }


def _dimension(parameter: Float | Int | Choice) -> search.Range | search.Categories:
    match parameter:
        case Float(low, high, log, periodic):
            return search.Range(low, high, log=log, periodic=periodic)
        case Int(low, high, step):
            return search.Range(low, high, step=step)
        case Choice(options):
            return search.Categories(len(options))
