"""The model of one metric: Gaussian processes on its warped readings, with the wild ones set aside."""

from dataclasses import astuple, dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from surefoot_engine import gp
from surefoot_engine.gp import Array

from .outliers import Bulk
from .records import Record, summary_from, summary_record
from .runs import Runs
from .warp import Warp

_AS_IT_IS = gp.Recalibration()


@dataclass(frozen=True, eq=False)
class MetricModel:
    """`members` is one regression, or one per sample of the hyperparameters. `aside` holds rows of the history."""

    metric: int
    warp: Warp
    bulk: Bulk
    aside: NDArray[np.intp]
    members: tuple[gp.Regression | gp.SparseRegression, ...]
    as_fitted: gp.Posterior
    recalibration: gp.Recalibration = _AS_IT_IS

    @classmethod
    def of(
        cls, metric: int, warp: Warp, bulk: Bulk, aside: NDArray[np.intp], *members: gp.Regression | gp.SparseRegression
    ) -> Self:
        return cls(metric, warp, bulk, aside, members, members[0].posterior)

    @classmethod
    def restore(cls, record: Record, like: gp.Hyperparameters, metric: int, runs: Runs) -> Self:
        warp, aside = Warp(*record["warp"]), np.array(record["aside"], dtype=np.intp)
        hypers = [like.with_theta(np.array(theta)) for theta in record["thetas"]]
        members: list[gp.Regression | gp.SparseRegression]
        if record["summary"]:
            members = [gp.SparseRegression.restore(hypers[0], summary_from(record["summary"]))]
        else:
            data = observations(measured(runs[~np.isin(runs.rows, aside)], metric), metric, warp)
            members = [gp.Regression.of(hyper, data) for hyper in hypers]
        model = cls.of(metric, warp, Bulk(*record["bulk"]), aside, *members)
        return replace(model, recalibration=gp.Recalibration(*record["recalibration"]))

    @property
    def record(self) -> Record:
        first = self.members[0]
        return {
            "warp": astuple(self.warp),
            "bulk": tuple(self.bulk),
            "recalibration": tuple(self.recalibration),
            "aside": self.aside.tolist(),
            "thetas": [member.hyper.theta.tolist() for member in self.members],
            "summary": summary_record(first.summary) if isinstance(first, gp.SparseRegression) else None,
        }

    def extended(self, runs: Runs) -> Self:
        runs = measured(runs, self.metric)
        wild = self.is_wild(runs)
        model = replace(self, aside=np.append(self.aside, runs.rows[wild]))
        if wild.all():
            return model
        data = observations(runs[~wild], self.metric, self.warp)
        return replace(model, members=tuple(member.add(data) for member in self.members))

    def moved_to(self, runs: Runs, since: int) -> Self:
        """The exact model of other runs, with the same hyperparameters. The fit had seen the rows before `since`."""
        unseen = measured(runs[runs.rows >= since], self.metric)
        model = replace(self, aside=np.union1d(self.aside, unseen.rows[self.is_wild(unseen)]))
        data = observations(model.trusted(runs), self.metric, self.warp)
        return replace(model, members=tuple(gp.Regression.of(member.hyper, data) for member in self.members))

    def is_wild(self, runs: Runs) -> NDArray[np.bool_]:
        """Judged by the model as it was fitted, so that it makes no difference how results are batched."""
        y = runs.values[:, self.metric]
        mean, variance = self.as_fitted.predict(runs.x)
        surprise = (self.warp(y) - mean) / np.sqrt(variance + self.noise)
        return self.bulk.is_wild(y, self.warp.inverse(mean), surprise) & runs.own

    @property
    def posteriors(self) -> list[gp.Posterior]:
        return [member.posterior for member in self.members]

    @property
    def noise(self) -> float:
        """The variance of a reading, on the warped scale."""
        return sum(member.hyper.noise for member in self.members) / len(self.members)

    def mean(self, x: Array) -> Array:
        return sum((posterior.mean(x) for posterior in self.posteriors), np.zeros(len(x))) / len(self.members)

    def predict(self, x: Array) -> gp.Prediction:
        """The moments of the members' mixture, on the warped scale."""
        means, variances = np.stack([posterior.predict(x) for posterior in self.posteriors], axis=1)
        return gp.Prediction(means.mean(axis=0), self.recalibration(variances.mean(axis=0)) + means.var(axis=0))

    def residuals(self, runs: Runs, mean: Array) -> Array:
        """How far above `mean` each reading lies on the warped scale, or 0 if it was set aside."""
        return np.where(np.isin(runs.rows, self.aside), 0.0, self.warp(runs.values[:, self.metric]) - mean)

    def leave_one_out(self, runs: Runs) -> gp.Prediction:
        """Each run as the others predict it, noise included. An exact model must be given just the runs it trusts."""
        first = self.members[0]
        if isinstance(first, gp.SparseRegression):
            data = observations(runs, self.metric, self.warp)
            (mean, variance), noise = first.leave_one_out(data), data.noise(self.noise)
            return gp.Prediction(mean, self.recalibration(variance - noise) + noise)
        return first.leave_one_out()

    def log_evidence(self, runs: Runs) -> float:
        """Of the runs that it was fitted to, in the readings' own units so that models with other warps compare."""
        y = self.trusted(runs).values[:, self.metric]
        return self.members[0].log_evidence + float(np.log(self.warp.slope(y)).sum())

    def trusted(self, runs: Runs) -> Runs:
        return measured(runs[~np.isin(runs.rows, self.aside)], self.metric)


def measured(runs: Runs, metric: int) -> Runs:
    return runs[~np.isnan(runs.values[:, metric])]


def observations(runs: Runs, metric: int, warp: Warp) -> gp.Observations:
    return warp.observations(runs.x, runs.values[:, metric], runs.stderr[:, metric])
