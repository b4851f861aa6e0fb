"""What is believed about some runs: a model of each metric, and one of feasibility."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from surefoot_engine import gp
from surefoot_engine.gp import Array

from .covariance import feasibility_hyper, metric_hyper
from .lapses import lapse_of, likelihood_with
from .learning import Learner
from .metric import MetricModel
from .problem import Problem
from .records import Record, summary_from, summary_record
from .runs import Runs
from .sparse_learning import sparse_feasibility, sparse_metric


@dataclass(frozen=True, eq=False)
class Surrogate:
    """A metric has no model until it has been measured, and there is no classifier until something has fallen."""

    metrics: tuple[MetricModel | None, ...]
    classifier: gp.Classifier | gp.SparseClassifier | None

    @classmethod
    def exact(cls, learner: Learner, runs: Runs, known: "Surrogate | None" = None) -> Self:
        """Learn the models that the runs call for, except those that are already `known`."""
        known = known or cls((None,) * runs.values.shape[1], None)
        metrics = tuple(model or learner.metric(runs, metric) for metric, model in enumerate(known.metrics))
        return cls(metrics, known.classifier or (None if runs.feasible.all() else learner.feasibility(runs)))

    @classmethod
    def sparse(cls, learner: Learner, runs: Runs) -> Self:
        metrics = tuple(sparse_metric(learner, runs, metric) for metric in range(runs.values.shape[1]))
        return cls(metrics, None if runs.feasible.all() else sparse_feasibility(learner, runs))

    @classmethod
    def restore(cls, record: Record, problem: Problem, tasks: int, runs: Runs) -> Self:
        """Exact models are conditioned on the runs; sparse ones are whole in the record."""
        like = metric_hyper(problem, tasks)
        metrics = tuple(
            MetricModel.restore(each, like, metric, runs) if each else None
            for metric, each in enumerate(record["metrics"])
        )
        if not (stored := record["classifier"]):
            return cls(metrics, None)
        hyper = feasibility_hyper(problem, tasks).with_theta(np.array(stored["theta"]))
        likelihood = likelihood_with(stored["lapse"])
        if "summary" in stored:
            return cls(metrics, gp.SparseClassifier.restore(hyper, summary_from(stored["summary"]), likelihood))
        labels, sites = runs.about_falls.labels, gp.Sites(*np.array(stored["sites"]))
        return cls(metrics, gp.Classifier.of(hyper, labels, likelihood=likelihood, sites=sites, sweeps=0))

    @property
    def record(self) -> Record:
        classifier: Record | None = None
        if self.classifier:
            classifier = {"theta": self.classifier.hyper.theta.tolist(), "lapse": lapse_of(self.classifier)}
            if isinstance(self.classifier, gp.SparseClassifier):
                classifier["summary"] = summary_record(self.classifier.summary)
            else:
                classifier["sites"] = np.array(self.classifier.sites).tolist()
        return {"metrics": [model.record if model else None for model in self.metrics], "classifier": classifier}

    def extended(self, runs: Runs) -> Self:
        metrics = tuple(model.extended(runs) if model else None for model in self.metrics)
        return type(self)(metrics, self.classifier.add(runs.labels) if self.classifier else None)

    def moved_to(self, runs: Runs, since: int) -> Self:
        """Exact models of other runs, with the same hyperparameters. The fit had seen the rows before `since`."""
        metrics = tuple(model.moved_to(runs, since) if model else None for model in self.metrics)
        if not (old := self.classifier):
            return type(self)(metrics, None)
        labels = runs.about_falls.labels
        return type(self)(metrics, gp.Classifier.of(old.hyper, labels, likelihood=old.likelihood, tolerance=0.05))

    def p_feasible(self, x: Array) -> Array:
        return self.classifier.probability(x) if self.classifier else np.ones(len(x))
