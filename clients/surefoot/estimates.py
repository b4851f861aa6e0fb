"""What the models say. `low` and `high` bound the noise-free value with 90% probability, in the user's units."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from surefoot_api.v1 import surefoot_pb2 as pb

if TYPE_CHECKING:
    from surefoot.trial import Trial


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Prediction(Estimate):
    """The objective at `params`, if the run is feasible. `metrics` holds each limited metric."""

    params: dict[str, Any]
    p_feasible: float
    metrics: dict[str, Estimate]
    p_within_limits: float


@dataclass(frozen=True)
class Best(Prediction):
    """The model's choice among settings that were really tried: first in trial `trial_id`, and `runs` times in all."""

    trial_id: int
    runs: int
    infeasible_runs: int
    highest_reading: Trial
    """The trial with the best value. With noise, that is partly luck."""
    untried_optimum: Prediction | None
    """Where the model expects the best value, though nobody has tried it."""
    expected_gain: float
    """The expected improvement from the most promising next trial."""


@dataclass(frozen=True)
class Progress:
    """A sample of the finished trials, and the best estimate so far as (trial id, estimate) steps."""

    trials: list[Trial]
    steps: list[tuple[int, float]]


@dataclass(frozen=True)
class LeftOut(Estimate):
    """A result as predicted from the others. Here the bounds include the noise of a reading."""

    trial_id: int
    measured: float


@dataclass(frozen=True)
class Diagnostics:
    """The model in use. `coverage`, the share of `left_out` within its bounds, is near 0.9 if it is calibrated."""

    regression: str
    classifier: str
    noise: float
    log_evidence: float
    coverage: float
    fit_time: float
    fitted_on: str
    fitted_runs: int
    fitted_revision: int
    outlier_trial_ids: list[int]
    changed_at_trial_id: int | None
    changes_gradually: bool
    source_agreement: dict[str, float]
    left_out: list[LeftOut]


def decode_prediction(message: pb.Prediction, params: dict[str, Any]) -> Prediction:
    metrics = {name: Estimate(*_bounds(estimate)) for name, estimate in sorted(message.metrics.items())}
    return Prediction(*_bounds(message.objective), params, message.p_feasible, metrics, message.p_within_limits)


def decode_diagnostics(message: pb.Diagnostics) -> Diagnostics:
    return Diagnostics(
        regression=message.regression,
        classifier=message.classifier,
        noise=message.noise,
        log_evidence=message.log_evidence,
        coverage=message.coverage,
        fit_time=message.fit_time,
        fitted_on=message.fitted_on,
        fitted_runs=message.fitted_runs,
        fitted_revision=message.fitted_revision,
        outlier_trial_ids=list(message.outlier_trial_ids),
        changed_at_trial_id=message.changed_at_trial_id if message.HasField("changed_at_trial_id") else None,
        changes_gradually=message.changes_gradually,
        source_agreement=dict(message.source_agreement),
        left_out=[LeftOut(*_bounds(each.predicted), each.trial_id, each.measured) for each in message.left_out],
    )


def _bounds(estimate: pb.Estimate) -> tuple[float, float, float]:
    return estimate.mean, estimate.low, estimate.high
