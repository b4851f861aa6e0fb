"""Fits: pure functions from results to small records of numbers, and the schedule on which they are made."""

import json
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from surefoot_engine import gp

from .archive import Archive
from .borrowing import is_worth_borrowing
from .drift import with_changes
from .focus import Focus
from .history import History
from .learning import Learner
from .problem import Problem
from .rarities import after_surprises
from .records import Record
from .runs import Runs
from .surrogate import Surrogate
from .valley import may_have_valley

_VERSION = 6
_MOST_EXACT = 400
_FITS_PER_DOUBLING = 10
_CURRENT = 50


@dataclass(frozen=True)
class Fit:
    """What was learned from the first `count` runs. Of several restarts, the one with the highest `score` is best."""

    count: int
    score: float
    record: Record

    def to_json(self) -> str:
        return json.dumps({"version": _VERSION} | vars(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Self | None:
        """None for a fit of another version, which is simply made again."""
        fields = json.loads(text)
        return cls(**fields) if fields.pop("version") == _VERSION else None


def fit_size(count: int) -> int:
    """How many of `count` runs the fit in use should have seen: all at first, and later all but a tenth at most."""
    stride = 1 << max((count // _FITS_PER_DOUBLING).bit_length() - 1, 0)
    return count - count % stride


def due_size(problem: Problem, history: History) -> int:
    """The same for a given history, in which the first surprises from a rare group of runs do not wait."""
    return after_surprises(problem, history, fit_size(len(history)))


def is_outgrown(fit: Fit, count: int, due: int) -> bool:
    """Whether a fit is too far behind to use while a better one is being made. One that missed a surprise is."""
    return count > 1.25 * fit.count + 1 or due > max(fit.count, fit_size(count))


def restarts(count: int) -> int:
    """How many independent restarts are worth their time."""
    return 1 if count < 4000 else 2


def fit(problem: Problem, history: History, restart: int = 0, quick: bool = False) -> Fit:
    """Learn from scratch, so that a fit depends on nothing but the results. A quick one has a bounded cost."""
    archive = Archive(problem, history)
    if problem.sources:
        archive = replace(archive, borrows=is_worth_borrowing(archive))
    if problem.drift:
        archive = with_changes(archive, quick)
        problem = archive.problem
    is_large, rows = len(history) > _MOST_EXACT, np.arange(len(history))
    learner = Learner(problem, archive.tasks, restart, quick, is_large=is_large)
    record: Record = {"changes": archive.changes, "borrows": archive.borrows, "wears": bool(archive.clock)}
    if not is_large:
        near = Surrogate.exact(learner, archive.with_borrowed(rows))
        record |= {"near": near.record, "may_have_valley": may_have_valley(archive, archive.scores(near.metrics[0]))}
        return Fit(len(history), 0.0, record)

    if quick:
        best = np.argsort(-np.nan_to_num(history.metrics[:, 0] * problem.signs[0], nan=-np.inf))[:500]
        rows = np.unique(np.concatenate([gp.some_rows(len(rows), 3000), best, rows[-500:]]))
    runs = archive.with_borrowed(rows)
    overall = Surrogate.sparse(learner, runs)
    runs = runs[runs.own]
    admissible = _admissible(problem, history, runs)
    # With wear, old readings cannot be had again, however good they were.
    is_current = runs.rows >= (len(history) - _CURRENT if archive.clock else 0)
    focus = Focus.on(problem, runs, admissible & is_current, overall)
    nearby = archive.with_borrowed(focus.rows(runs))
    near = focus.learn(learner, nearby)
    record |= {
        "overall": overall.record,
        "near": near.record,
        "rows": nearby.rows[nearby.own].tolist(),
        "focus": (focus.centre.tolist(), focus.scales.tolist(), focus.radius),
        "is_sharper": _is_sharper(near, overall, nearby, focus),
        "may_have_valley": may_have_valley(archive, archive.scores(near.metrics[0], overall.metrics[0])),
        "shortlist": _shortlist(problem, overall, runs[admissible & runs.feasible]),
    }
    return Fit(len(history), _score(overall, runs), record)


def _admissible(problem: Problem, history: History, runs: Runs) -> NDArray[np.bool_]:
    """The runs that are in today's space and were measured within the limits, as far as there are any."""
    inside = problem.space.covers(history.settings[runs.rows])
    within = inside & problem.is_within_limits(history.metrics[runs.rows])
    return within if within.any() else inside if inside.any() else np.ones(len(runs), dtype=bool)


def _is_sharper(near: Surrogate, overall: Surrogate, nearby: Runs, focus: Focus) -> bool:
    """Whether the exact model predicts the runs in focus better than the sparse one, each being left out in turn."""
    exact, sparse = near.metrics[0], overall.metrics[0]
    if not exact or not sparse:
        return False
    runs = exact.trusted(nearby)
    theirs = exact.warp(sparse.warp.inverse(sparse.leave_one_out(runs).mean))
    errors = (np.array([exact.leave_one_out(runs).mean, theirs]) - exact.warp(runs.values[:, 0])) ** 2
    exact_error, sparse_error = errors[:, focus.holds(runs.x)].sum(axis=1)
    return bool(exact_error < 0.9 * sparse_error)


def _shortlist(problem: Problem, overall: Surrogate, runs: Runs) -> list[int]:
    """Rows that could be recommended though they are out of focus. Which are best depends on the context."""
    if not (objective := overall.metrics[0]):
        return []
    best = runs.rows[np.argsort(-objective.mean(runs.x))[:48]]
    # A sparse model smooths a narrow peak away. Under noise the highest readings are mostly luck, unless repeated.
    highest = runs.rows[np.argsort(-runs.values[:, 0])[: 0 if problem.noisy else 8]]
    varied = runs.rows[gp.some_rows(len(runs), 600 if len(problem.context) else 16)]
    # Settings that were worth repeating stay in the running, with all their runs.
    repeated = runs.rows[runs.is_repeated][-200:]
    return [int(row) for row in np.unique(np.concatenate([best, highest, varied, repeated]))]


def _score(overall: Surrogate, runs: Runs) -> float:
    """The log evidence per reading, since restarts may set different readings aside."""
    objective = overall.metrics[0]
    return objective.log_evidence(runs) / max(len(objective.trusted(runs)), 1) if objective else 0.0
