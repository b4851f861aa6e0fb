"""The calls that change one trial: report, abandon, renew and correct."""

from dataclasses import dataclass

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.store import Store, receipts
from surefoot_service.studies.change import Change, changing
from surefoot_service.studies.checks import check_label, check_lease, check_text
from surefoot_service.studies.errors import Conflict, Invalid, NotFound, WrongState, shown
from surefoot_service.studies.owners import Owners
from surefoot_service.studies.packing import is_lost
from surefoot_service.studies.results import Names, check_result, overlay, settle


@dataclass(frozen=True)
class Reports:
    store: Store
    owners: Owners

    def report(self, request: pb.ReportResultRequest) -> pb.Trial:
        if not request.result.runs:
            raise Invalid("result.runs is empty; report at least one run, with its metrics or as infeasible")
        with changing(self.store, request.study_id) as change:
            trial = _meant(change, request)
            if trial.result.runs:
                _check_repeat(change, trial, request.result)
                return trial
            _check(change, request.result)
            change.finish(trial, request.result)
        self.owners.request_fit(request.study_id)
        return trial

    def abandon(self, request: pb.AbandonTrialRequest) -> pb.Trial:
        check_text("reason", request.reason)
        with changing(self.store, request.study_id) as change:
            trial = _meant(change, request)
            if trial.result.runs:
                raise WrongState(f"trial {trial.id} already has a result; to set that aside, exclude the trial")
            # A lost trial counts against its settings until someone says, as here, that they were not at fault.
            if trial.state == pb.Trial.RUNNING or (is_lost(trial) and request.reason != trial.abandon_reason):
                change.abandon(trial, request.reason)
            return trial

    def renew(self, request: pb.RenewLeaseRequest) -> pb.Trial:
        if request.HasField("lease_seconds"):
            check_lease(request.lease_seconds)
        with changing(self.store, request.study_id) as change:
            trial = change.trial(request.trial_id)
            if trial.state == pb.Trial.RUNNING:
                change.lease(trial, request.lease_seconds or trial.lease_seconds)
                change.save(trial, was=pb.Trial.RUNNING)
            return trial

    def correct(self, request: pb.CorrectTrialRequest) -> pb.Trial:
        check_label("request_id", request.request_id)
        check_text("reason", request.reason)
        with changing(self.store, request.study_id) as change:
            trial = change.trial(request.trial_id)
            if receipts.find(change.db, request.study_id, "correct", request.request_id) is not None:
                return trial
            if not trial.result.runs:
                raise WrongState(f"trial {trial.id} has no result to correct; report one")
            _check(change, request.result)
            old = pb.Correction(
                result=trial.result, excluded=trial.excluded, reason=request.reason, correct_time=change.now
            )
            overlay(trial.result, request.result)
            if request.HasField("excluded"):
                trial.excluded = request.excluded
            if (trial.result, trial.excluded) != (old.result, old.excluded):
                was = trial.state
                trial.corrections.append(old)
                settle(change.blueprint, trial)
                change.save(trial, was=was)
                change.invalidate_models()
            receipts.keep(change.db, request.study_id, "correct", request.request_id)
        self.owners.request_fit(request.study_id)
        return trial


def _meant(change: Change, request: pb.ReportResultRequest | pb.AbandonTrialRequest) -> pb.Trial:
    trial = change.trial(request.trial_id)
    if request.trial_key and request.trial_key != trial.key:
        raise NotFound(
            f"trial {trial.id} is not the one that was run, as happens after a backup is restored; "
            "add the result with its settings instead"
        )
    return trial


def _check(change: Change, result: pb.Result) -> None:
    change.blueprint.params.given("params", result.params)
    change.blueprint.context.given("context", result.context)
    names: Names = dict.fromkeys(change.study.summary.metrics)
    check_result(result, change.blueprint.modelled, names)
    change.add_metrics(names)


def _check_repeat(change: Change, trial: pb.Trial, reported: pb.Result) -> None:
    """Passes a report that the trial holds, or held before a correction. Only its time may differ."""
    for held in (trial.result, *(correction.result for correction in trial.corrections)):
        again = pb.Result(params=trial.suggested if trial.HasField("suggested") else held.params, context=held.context)
        overlay(again, reported)
        if all(getattr(again, field) == getattr(held, field) for field in ("params", "context", "runs", "notes")):
            return
    outcome = f"{change.blueprint.objective} = {shown(trial.value)}" if trial.HasField("value") else "infeasible"
    raise Conflict(f"trial {trial.id} already has another result ({outcome}); to replace it, correct the trial")
