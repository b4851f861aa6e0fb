"""What the models say: the recommendation, predictions, relevance, progress and diagnostics."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_engine.search import Model, NoRecommendation, Prediction
from surefoot_service.store import Store, trials
from surefoot_service.studies import packing
from surefoot_service.studies.blueprint import Blueprint
from surefoot_service.studies.checks import MAX_PAGE_BYTES, MAX_PREDICTIONS, check_count, check_not_negative
from surefoot_service.studies.errors import WrongState, shown
from surefoot_service.studies.ledger import Integers
from surefoot_service.studies.owner import View
from surefoot_service.studies.owners import Owners

_DEFAULT_PROGRESS_TRIALS = 1_000
_MOST_PROGRESS_TRIALS = 5_000


@dataclass(frozen=True)
class Insight:
    store: Store
    owners: Owners

    def best(self, request: pb.GetBestRequest) -> pb.Best:
        view = self.owners.view(request.study_id)
        blueprint = view.blueprint
        context = np.array(blueprint.context.row("context", request.context))
        with _consulting(view) as model:
            chosen, outlook = model.recommend(context), model.outlook(context)
        with self.store.reading() as db:
            highest = trials.get(db, view.study.id, _highest_reading(view))
        return pb.Best(
            params=blueprint.params.settings(chosen.setting.tolist()),
            prediction=_predictions(blueprint, chosen.prediction)[0],
            trial_id=chosen.trial_id,
            runs=chosen.runs,
            infeasible_runs=chosen.infeasible_runs,
            highest_reading=highest,
            untried_optimum=blueprint.params.settings(outlook.setting.tolist()),
            untried_prediction=_predictions(blueprint, outlook.prediction)[0],
            expected_gain=outlook.expected_gain,
        )

    def predict(self, request: pb.PredictRequest) -> pb.PredictResponse:
        view = self.owners.view(request.study_id)
        blueprint = view.blueprint
        each_bytes = 64 + sum(len(name.encode()) + 40 for name in blueprint.limits)
        check_count("params", len(request.params), min(MAX_PREDICTIONS, MAX_PAGE_BYTES // each_bytes), "settings")
        context = np.array(blueprint.context.row("context", request.context))
        rows = [blueprint.params.row(f"params[{place}]", settings) for place, settings in enumerate(request.params)]
        if not rows:
            return pb.PredictResponse()
        with _consulting(view) as model:
            return pb.PredictResponse(predictions=_predictions(blueprint, model.predict(np.array(rows), context)))

    def relevance(self, request: pb.StudyRequest) -> pb.Relevance:
        view = self.owners.view(request.study_id)
        with _consulting(view) as model:
            return pb.Relevance(shares=dict(zip(view.blueprint.params.names, model.relevance().tolist(), strict=True)))

    def progress(self, request: pb.GetProgressRequest) -> pb.Progress:
        check_not_negative("max_trials", request.max_trials)
        view = self.owners.view(request.study_id)
        params, context = view.blueprint.params, view.blueprint.context
        fitting = MAX_PAGE_BYTES // (params.largest_bytes + context.largest_bytes + 64)
        most = min(request.max_trials or _DEFAULT_PROGRESS_TRIALS, _MOST_PROGRESS_TRIALS, fitting)
        progress = pb.Progress()
        steps = np.empty(0, np.int64)
        if view.history.feasible.any():
            steps, estimates = view.model().progress()
            for place in _evenly(np.arange(len(steps)), _MOST_PROGRESS_TRIALS):
                progress.steps.add(trial_id=steps[place], estimate=estimates[place])
        states = view.ledger.facts[: view.study.trial_count, packing.STATE]
        ids = np.flatnonzero((states == pb.Trial.COMPLETED) | (states == pb.Trial.INFEASIBLE)) + 1
        if len(ids) > most:
            steps = _evenly(steps, (most + 1) // 2)
            ids = np.union1d(steps, _evenly(ids, most - len(steps)))
        for trial_id, facts in zip(ids.tolist(), view.ledger.facts[ids - 1].tolist(), strict=True):
            trial = progress.trials.add(id=trial_id, state=int(facts[packing.STATE]))
            trial.excluded = bool(facts[packing.EXCLUDED])
            if trial.state == pb.Trial.COMPLETED:
                trial.value = facts[packing.VALUE]
            point = facts[packing.POINT :]
            params.write(point[: len(params)], trial.result.params)
            context.write(point[len(params) :], trial.result.context)
        return progress

    def diagnostics(self, request: pb.StudyRequest) -> pb.Diagnostics:
        view = self.owners.view(request.study_id)
        with _consulting(view) as model:
            return _diagnostics(view, model)

    def refit(self, request: pb.StudyRequest) -> pb.Diagnostics:
        self.owners.view(request.study_id)
        view = self.owners.owner(request.study_id).refit()
        return _diagnostics(view, view.model()) if view.history.feasible.any() else _fit_in_use(view)


@contextmanager
def _consulting(view: View) -> Iterator[Model]:
    name = shown(view.study.summary.name)
    if not view.history.feasible.any():
        fell = "every run so far was infeasible" if len(view.history) else "it has no result to learn from"
        raise WrongState(f"the study {name} has no model yet, as {fell}; report a feasible result first")
    try:
        yield view.model()
    except NoRecommendation as reason:
        limits = view.blueprint.definition.limits
        raise WrongState(
            f"the study {name}: {reason}" + (f" (limits: {', '.join(limits)})" if limits else "")
        ) from None


def _highest_reading(view: View) -> int:
    facts = view.ledger.facts[: view.study.trial_count]
    values = facts[:, packing.VALUE] if view.blueprint.problem.maximize else -facts[:, packing.VALUE]
    return int(np.nanargmax(np.where(facts[:, packing.EXCLUDED] == 0, values, np.nan))) + 1


def _evenly(values: Integers, most: int) -> Integers:
    """At most `most` of the values, spread evenly and ending with the last."""
    if len(values) <= most:
        return values
    return values.take(np.linspace(len(values) - 1, 0, most).round().astype(int)[::-1])


def _predictions(blueprint: Blueprint, predicted: Prediction) -> list[pb.Prediction]:
    bounds = np.stack([predicted.mean, predicted.low, predicted.high], axis=-1).tolist()
    chances = zip(predicted.p_feasible.tolist(), predicted.p_within_limits.tolist(), strict=True)
    messages = []
    for row, (p_feasible, p_within_limits) in zip(bounds, chances, strict=True):
        objective, *others = (pb.Estimate(mean=mean, low=low, high=high) for mean, low, high in row)
        metrics = dict(zip(blueprint.limits, others, strict=True))
        messages.append(
            pb.Prediction(objective=objective, metrics=metrics, p_feasible=p_feasible, p_within_limits=p_within_limits)
        )
    return messages


def _fit_in_use(view: View) -> pb.Diagnostics:
    fit = view.models.fit
    if fit is None:
        return pb.Diagnostics()
    return pb.Diagnostics(
        fit_time=fit.fit_time, fitted_on=fit.fitted_on, fitted_runs=fit.runs, fitted_revision=fit.revision
    )


def _diagnostics(view: View, model: Model) -> pb.Diagnostics:
    found = model.diagnostics()
    sources = zip(view.blueprint.definition.learn_from, found.source_agreement, model.problem.sources, strict=True)
    diagnostics = pb.Diagnostics(
        regression=found.regression,
        classifier=found.classifier,
        noise=found.noise,
        log_evidence=found.log_evidence,
        coverage=found.coverage,
        outlier_trial_ids=np.asarray(found.outlier_ids).tolist(),
        changed_at_trial_id=found.changed_at,
        changes_gradually=found.changes_gradually,
        source_agreement={name: share for name, share, results in sources if len(results)},
    )
    left_out = found.left_out_ids, found.measured, found.predicted, found.low, found.high
    for trial_id, measured, mean, low, high in zip(*(column.tolist() for column in left_out), strict=True):
        diagnostics.left_out.add(
            trial_id=trial_id, measured=measured, predicted=pb.Estimate(mean=mean, low=low, high=high)
        )
    diagnostics.MergeFrom(_fit_in_use(view))
    return diagnostics
