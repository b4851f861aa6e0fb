"""A study as one page sees it. Each question is put to the service once, and only if the page asks it."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar

import surefoot
from surefoot_apps.dashboard.dimensions import Dimension, dimensions, labelled
from surefoot_apps.files.values import read_value

_CONTEXT_PREFIX = "context."
_Answer = TypeVar("_Answer")


class Subject:
    def __init__(self, study: surefoot.Study, query: Mapping[str, str]) -> None:
        self.study = study
        self.query = query
        self.path = f"/studies/{study.id}"
        self.definition = study.definition
        self.maximize = self.definition.maximize is not None
        self.objective_label = labelled(self.definition.objective, self.definition.unit)
        self.parameters = dimensions(self.definition.parameters)
        self.conditions = dimensions(self.definition.context)
        self.finished = study.counts.completed + study.counts.infeasible
        self.context_query = {key: text for key, text in query.items() if key.startswith(_CONTEXT_PREFIX)}
        self.refusal = ""
        """Why the models gave no answer, if they were asked and did not."""

    @cached_property
    def metrics(self) -> list[str]:
        """The objective, the limited metrics, and any other that a result has held."""
        return list(dict.fromkeys([*self.definition.required_metrics, *self.study.metrics]))

    @cached_property
    def context(self) -> dict[str, Any] | None:
        """As given in the address; else as in the latest trial; else the middle of each range."""
        if not self.conditions:
            return None
        latest = self.study.trials(descending=True, limit=1)

        def value(dimension: Dimension) -> Any:
            if text := self.query.get(_CONTEXT_PREFIX + dimension.name):
                return read_value(dimension.name, text, dimension.parameter)
            return latest[0].context[dimension.name] if latest else dimension.grid(3)[:2][-1]

        return {name: value(dimension) for name, dimension in self.conditions.items()}

    @cached_property
    def best(self) -> surefoot.Best | None:
        return self._ask(lambda: self.study.best(context=self.context))

    @cached_property
    def relevance(self) -> dict[str, float]:
        return self._ask(self.study.relevance) or {}

    @cached_property
    def diagnostics(self) -> surefoot.Diagnostics | None:
        return self._ask(self.study.diagnostics)

    @cached_property
    def centre(self) -> dict[str, Any] | None:
        """The settings that slices pass through: the recommendation or, while there is none, the best reading."""
        if self.best:
            return self.best.params
        top = self.study.trials("completed", order_by="value", descending=self.maximize, limit=1)
        return top[0].params if top else None

    def predict_around_centre(self, changes: list[dict[str, Any]]) -> list[surefoot.Prediction]:
        if (centre := self.centre) is None:
            return []
        return self._ask(lambda: self.study.predict([centre | each for each in changes], context=self.context)) or []

    def _ask(self, question: Callable[[], _Answer]) -> _Answer | None:
        try:
            return question() if self.study.counts.completed else None
        except surefoot.FailedPrecondition as error:
            self.refusal = self.refusal or str(error)
            return None
