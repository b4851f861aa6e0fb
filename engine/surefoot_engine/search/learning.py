"""Learning the models' hyperparameters, and the warp with them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from surefoot_engine import gp
from surefoot_engine.gp import Array

from .covariance import feasibility_hyper, feasibility_prior, metric_hyper, metric_prior
from .hunt import quarry
from .lapses import apparent_lapse, is_credible
from .metric import MetricModel, measured, observations
from .outliers import Bulk
from .problem import Problem
from .rarities import is_excused, rare_groups
from .runs import Runs
from .warp import Warp, is_coarse

_UNBENT = 8.0
_LOG_KNEES = (-6.0, _UNBENT)
_KNEE_PRIOR = gp.student(1.0, 2.0)
_SAMPLES = 6
_ITERATIONS = 20
_LAPSE_EVIDENCE = 1.0
_PERILOUS = 1 / 3
_FINE = 0.1
_NONE = np.zeros(0, np.intp)


@dataclass(frozen=True)
class Learner:
    """A quick learner stops its climbs early. Restarts after the first set out from other length scales."""

    problem: Problem
    tasks: int
    restart: int = 0
    quick: bool = False
    is_large: bool = False

    def metric(self, runs: Runs, metric: int, vouched: NDArray[np.intp] = _NONE) -> MetricModel | None:
        """The exact model, if the metric has been measured. The `vouched` rows are known not to be wild."""
        runs = measured(runs, metric)
        if not len(runs):
            return None
        y = runs.values[:, metric]
        bulk = Bulk.of(y) if self.problem.noisy else Bulk()
        may_be_wild = runs.own & ~is_excused(self.problem, runs, metric) & ~np.isin(runs.rows, vouched)
        far = bulk.is_alone_far(runs.x, y, runs.is_repeated) & may_be_wild
        hyper, warp = self._climb(metric_hyper(self.problem, self.tasks, self.restart), runs[~far], metric)
        model = gp.Regression.of(hyper, observations(runs[~far], metric, warp))
        wild = _wild(model, warp, bulk, runs, metric, far, may_be_wild)
        if (wild != far).any():
            hyper, warp = self._climb(hyper, runs[~wild], metric)
            model = gp.Regression.of(hyper, observations(runs[~wild], metric, warp))
        members = [model]
        if self.problem.mcmc and not self.quick:
            prior = metric_prior(hyper, len(self.problem.groups))
            members = gp.sample_regressions(
                model, self.rng, _SAMPLES, prior=prior, bounds=metric_bounds(hyper), warmup=8
            )
        return MetricModel.of(metric, warp, bulk, runs.rows[wild], *members)

    def feasibility(self, runs: Runs) -> gp.Classifier:
        """A probit classifier, or one that allows for lapses if that is clearly more probable."""
        runs = runs.about_falls
        labels = runs.labels
        if runs.feasible.all() or not runs.feasible.any():
            # With one kind of label, the evidence would only push the mean to infinity.
            return gp.Classifier.of(feasibility_hyper(self.problem, self.tasks), labels, tolerance=0.05)
        plain, plain_density = self._classifier(labels, gp.Probit())
        own = runs.feasible[runs.own]
        # A source's favourite bunches the first runs just as a start does.
        has_foothold = self.problem.start is not None or bool(self.problem.sources) or quarry(own) is not None
        if (has_foothold and np.mean(~runs.feasible) > _PERILOUS) or (self.is_large and not self.quick):
            # A fit that sets out at the scale of the whole space takes a narrow safe region for the toss of a coin.
            # It does the same with the edge that a large study has closed in on.
            fine, density = self._classifier(labels, gp.Probit(), _FINE)
            if density > plain_density:
                plain, plain_density = fine, density
        # In careful mode no fall is put down to chance.
        if self.quick or self.problem.is_careful:
            return plain
        if not is_credible(lapse := apparent_lapse(plain), len(own), has_foothold):
            return plain
        lapsing, density = self._classifier(labels, gp.LapsingProbit(lapse))
        return lapsing if density > plain_density + _LAPSE_EVIDENCE else plain

    def _classifier(
        self, labels: gp.Labels, likelihood: gp.Likelihood, stretch: float = 1.0
    ) -> tuple[gp.Classifier, float]:
        """The model with the most probable hyperparameters, and their log density."""
        start = feasibility_hyper(self.problem, self.tasks, stretch)
        sites = gp.Classifier.of(start, labels, likelihood=likelihood, tolerance=0.05).sites

        def evidence(theta: Array) -> tuple[float, Array]:
            nonlocal sites
            value, gradient, sites = gp.classifier_evidence(
                start.with_theta(theta), labels, likelihood=likelihood, sites=sites, tolerance=0.05
            )
            return value, gradient

        density = gp.log_posterior(evidence, feasibility_prior(start, self.problem))
        best = gp.maximize(density, start.theta, feasibility_bounds(start), 4 if self.quick else 10, 0.03)
        hyper = start.with_theta(best.theta)
        return gp.Classifier.of(hyper, labels, likelihood=likelihood, sites=sites, tolerance=0.02), best.value

    def _climb(self, start: gp.Hyperparameters, runs: Runs, metric: int) -> tuple[gp.Hyperparameters, Warp]:
        """The most probable hyperparameters and warp."""
        y = runs.values[:, metric]
        bests = [y[rows].max() for rows in rare_groups(self.problem, runs)]
        anchor = Warp.anchored(y, min(bests, default=np.inf))
        evidence = warped_evidence(start, anchor, runs.x, y, runs.stderr[:, metric])
        prior = metric_prior(start, len(self.problem.groups))
        density = gp.log_posterior(evidence, gp.independent([(len(start.theta), prior), (1, _KNEE_PRIOR)]))
        iterations = 12 if self.quick and len(runs) > 100 else _ITERATIONS if len(runs) < 500 else 60
        # Ties at the top would bend the warp without end, and put every prediction at the top too.
        knees = (_UNBENT, _UNBENT) if is_coarse(y) else _LOG_KNEES
        best = gp.maximize(
            density, np.append(start.theta, 0), np.vstack([metric_bounds(start), knees]), iterations, 1e-2
        )
        return start.with_theta(best.theta[:-1]), anchor.bent(math.exp(best.theta[-1]), y)

    @property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng([self.problem.seed % 2**64, self.restart])


def warped_evidence(like: gp.Hyperparameters, anchor: Warp, x: Array, y: Array, stderr: Array) -> gp.LogDensity:
    """The log evidence of the readings as they came: that of their warped values, times the warp's Jacobian.

    Its unknowns are the hyperparameters, and then the log of the warp's knee.
    """
    nudge = 1e-5

    def evidence(theta: Array) -> tuple[float, Array]:
        warp, nudged = (anchor.bent(math.exp(theta[-1] + change), y) for change in (0, nudge))
        data, slope = warp.observations(x, y, stderr), warp.slope(y)
        found = gp.regression_evidence(like.with_theta(theta[:-1]), data)
        growth = np.log(nudged.slope(y) / slope)
        gain = found.y_gradient @ (nudged(y) - data.y) + (2 * found.variance_gradient * data.variance + 1) @ growth
        return found.value + float(np.log(slope * anchor.scale).sum()), np.append(found.gradient, gain / nudge)

    return evidence


def _wild(
    model: gp.Regression,
    warp: Warp,
    bulk: Bulk,
    runs: Runs,
    metric: int,
    far: NDArray[np.bool_],
    may_be_wild: NDArray[np.bool_],
) -> NDArray[np.bool_]:
    """Which runs are wild, by a model that has seen all but the far ones."""
    y, (mean, variance) = runs.values[:, metric], np.empty((2, len(runs)))
    mean[~far], variance[~far] = model.leave_one_out()
    mean[far], variance[far] = model.posterior.predict(runs.x[far])
    surprise = np.abs(warp(y) - mean) / np.sqrt(variance + far * model.hyper.noise)
    wild = bulk.is_wild(y, warp.inverse(mean), surprise) & may_be_wild
    # A wild reading that the model has seen makes its neighbours look wild too, so only the worst is blamed.
    return np.asarray(wild & (far | (surprise == surprise[wild & ~far].max(initial=0))))


def feasibility_bounds(hyper: gp.Hyperparameters) -> Array:
    """Labels that can be separated draw the variance up without end, to where expectation propagation breaks down."""
    return np.clip(hyper.bounds(), -7.0, 7.0)


def metric_bounds(hyper: gp.Hyperparameters) -> Array:
    """Readings have variance 1, so noise outside these bounds is only a waste of precision."""
    return np.vstack([hyper.bounds()[:-1], [-16.0, 1.0]])
