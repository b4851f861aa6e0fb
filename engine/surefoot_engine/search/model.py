"""The search as its callers see it."""

import copy
from typing import Self

import numpy as np
from numpy.typing import NDArray

from surefoot_engine.gp import Array

from . import insight
from .beliefs import Beliefs
from .fitting import Fit
from .history import History
from .outlook import Outlook, outlook
from .prediction import NoRecommendation, Prediction, predict
from .problem import Problem
from .recommendation import Recommendation, recommend
from .runs import inputs
from .suggestion import suggest


class Model:
    """A study's results under a fit of the first of them. Immutable, and safe to share between threads."""

    def __init__(self, problem: Problem, history: History, fit: Fit) -> None:
        self.problem, self.history, self.fit = problem, history, fit
        self._beliefs = Beliefs.of(problem, history, fit)

    def extended(self, history: History) -> Self:
        """The model of a history that has grown, at a cost that does not depend on its length."""
        model = copy.copy(self)
        model.history, model._beliefs = history, self._beliefs.extended(history)
        return model

    def suggest(
        self, count: int, context: Array, running: Array, lost: Array, abandoned: int = 0, replaced: Array | None = None
    ) -> Array:
        """Settings to try next, a row each. There are fewer only if none are left, or a careful study is stranded.

        `running` and `lost` hold the settings and then the context of trials that are under way, and of those that
        never reported back, oldest first. `replaced` holds suggestions in whose place other settings ran. The count of
        `abandoned` trials only varies the random draws.
        """
        now = self._beliefs.archive.now
        replaced = lost[:0] if replaced is None else replaced
        return suggest(self._beliefs, count, now(context), now(running), now(lost), now(replaced), abandoned)

    def recommend(self, context: Array) -> Recommendation:
        return recommend(self._beliefs, self._beliefs.archive.now(context))

    def outlook(self, context: Array) -> Outlook:
        return outlook(self._beliefs, self._beliefs.archive.now(context))

    def predict(self, settings: Array, context: Array) -> Prediction:
        if not self._beliefs.overall.metrics[0]:
            raise NoRecommendation("no trial has given a feasible result yet, so there is nothing to predict from")
        archive, points = self._beliefs.archive, self.problem.space.points(settings)
        return predict(self._beliefs, inputs(archive.problem, points, archive.now(context)))

    def relevance(self) -> Array:
        """Each parameter's share of the variation in the objective."""
        return insight.relevance(self._beliefs)

    def progress(self) -> tuple[NDArray[np.int64], Array]:
        return insight.progress(self._beliefs)

    def diagnostics(self) -> insight.Diagnostics:
        return insight.diagnostics(self._beliefs)
