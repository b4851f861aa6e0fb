"""What the models say about the study as a whole: what matters, how it has gone, and how far to trust them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from surefoot_engine import gp
from surefoot_engine.gp import Array

from .beliefs import Beliefs
from .prediction import Z90, NoRecommendation, predict
from .runs import PRESENT
from .tasks import Tasks


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """The arrays describe some results, each predicted from the others, with bounds that include the noise."""

    regression: str
    classifier: str
    noise: float
    log_evidence: float
    coverage: float
    left_out_ids: NDArray[np.int64]
    measured: Array
    predicted: Array
    low: Array
    high: Array
    outlier_ids: NDArray[np.int64]
    changed_at: int | None
    changes_gradually: bool
    source_agreement: tuple[float, ...]


def relevance(beliefs: Beliefs) -> Array:
    """Sobol's total effects: how much the prediction for a tried setting moves when one parameter is drawn afresh."""
    space, objective = beliefs.problem.space, beliefs.overall.metrics[0]
    effects = np.zeros(len(space))
    if objective and len(beliefs.history):
        rng = np.random.default_rng(0)
        runs = beliefs.archive.own(rng.integers(len(beliefs.history), size=200)).in_tasks(PRESENT)
        # A run outside a narrowed range would make it seem that the range still reached that far.
        inside = space.features(np.where(space.periodic, runs.points, np.clip(runs.points, 0, 1)))
        runs.x[:, : inside.shape[1]] = inside
        redrawn, before = space.features(rng.random(runs.points.shape)), objective.mean(runs.x)
        for parameter in range(len(space)):
            x, columns = runs.x.copy(), np.flatnonzero(space.groups == parameter)
            x[:, columns] = redrawn[:, columns]
            effects[parameter] = np.mean((objective.mean(x) - before) ** 2)
    return effects / effects.sum() if effects.sum() > 1e-20 else np.full(len(space), 1 / len(space))


def progress(beliefs: Beliefs) -> tuple[NDArray[np.int64], Array]:
    """The trials at which the best estimate within the limits rose, and those estimates."""
    history, sign = beliefs.history, beliefs.problem.signs[0]
    rows = np.flatnonzero(history.feasible)
    if not len(rows):
        return np.zeros(0, dtype=np.int64), np.zeros(0)
    if beliefs.sparse:
        records = rows[_records(sign * history.metrics[rows, 0])]
        rows = np.unique(np.concatenate([rows[gp.some_rows(len(rows), 500)], records[-500:], beliefs.contenders.rows]))
    rows = rows[np.argsort(history.trial_ids[rows], kind="stable")]
    expected = predict(beliefs, beliefs.archive.own(rows).x)
    estimates = np.where(expected.p_within_limits >= 0.5, sign * expected.mean[:, 0], -np.inf)
    steps = _records(estimates)
    return history.trial_ids[rows[steps]], sign * estimates[steps]


def diagnostics(beliefs: Beliefs) -> Diagnostics:
    problem, history, objective = beliefs.problem, beliefs.history, beliefs.overall.metrics[0]
    if not objective:
        raise NoRecommendation("no trial has given a feasible result yet, so there is no model: run more trials")
    model, warp, sign = objective.members[0], objective.warp, problem.signs[0]
    is_sparse = isinstance(model, gp.SparseRegression)
    runs = objective.trusted(beliefs.archive.own(gp.some_rows(len(history), 500)) if is_sparse else beliefs.runs)
    mean, variance = (moment[runs.own][-500:] for moment in objective.leave_one_out(runs))
    rows = runs.rows[runs.own][-500:]
    predicted, low, high = sign * warp.inverse(mean + np.outer([0, -sign, sign], Z90 * np.sqrt(variance)))
    readings = history.metrics[rows, 0]
    near_best = warp.inverse(np.quantile(mean, [0.9])) if len(rows) else np.array([warp.top])
    classifier, kernel = beliefs.overall.classifier, model.hyper.kernel
    assert isinstance(kernel, Tasks)
    changes = beliefs.archive.changes
    return Diagnostics(
        regression="sparse" if is_sparse else "exact",
        classifier="none" if not classifier else "sparse" if isinstance(classifier, gp.SparseClassifier) else "exact",
        noise=float(np.sqrt(objective.noise) / warp.slope(near_best)[0]),
        log_evidence=model.log_evidence,
        coverage=float(((low <= readings) & (readings <= high)).sum() / max(len(rows), 1)),
        left_out_ids=history.trial_ids[rows],
        measured=readings,
        predicted=predicted,
        low=low,
        high=high,
        outlier_ids=np.unique(history.trial_ids[objective.aside]),
        changed_at=int(history.trial_ids[changes[-1]]) if changes else None,
        changes_gradually=beliefs.archive.clock is not None,
        source_agreement=tuple((beliefs.archive.borrows * kernel.agreement[: len(problem.sources)]).tolist()),
    )


def _records(values: Array) -> NDArray[np.intp]:
    """Where a value is higher than all before it."""
    return np.flatnonzero(values > np.maximum.accumulate(np.append(-np.inf, values[:-1])))
