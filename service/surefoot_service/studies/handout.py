"""Turns a batch of asks, whose settings have been chosen, into running trials in one transaction."""

import secrets
from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import Connection

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.store import queue, receipts, trials
from surefoot_service.store.studies import StudyRow
from surefoot_service.studies import checks
from surefoot_service.studies.batching import Waiting
from surefoot_service.studies.blueprint import Blueprint
from surefoot_service.studies.change import Change
from surefoot_service.studies.columns import range_of
from surefoot_service.studies.owner import View
from surefoot_service.studies.packing import POINT, unpack_facts

Request = pb.SuggestTrialsRequest
Response = pb.SuggestTrialsResponse

_DEFAULT_LEASE_SECONDS = 3600.0
_SAME_POINT = 1e-3
"""Settings this close in every range, as a share of its width, are not worth handing out from two servers at once."""


class Outdated(Exception):
    """The batch must begin again: the study has changed in a way that bears on it, or one of its asks is a repeat."""


@dataclass
class Ask:
    request: Request
    waiting: Waiting[Request, Response]
    context: list[float]
    closed: list[int] = field(default_factory=list)
    resumed: list[int] = field(default_factory=list)
    allowed: int = 0
    """How many new trials the ask may have."""
    settings: list[list[float]] = field(default_factory=list)

    @property
    def count(self) -> int:
        return self.request.count or 1


def still_running(change: Change, trial_ids: list[int]) -> list[pb.Trial]:
    held = trials.get_many(change.db, change.study.id, trial_ids)
    return [trial for trial in held if trial.state == pb.Trial.RUNNING]


def room_for_trials(study: StudyRow, blueprint: Blueprint) -> int:
    """How many trials may start now. Running trials hold their share of the budget."""
    if study.summary.state == pb.Study.PAUSED:
        return 0
    budget = blueprint.problem.budget or checks.MAX_TRIALS
    return max(0, min(budget - study.finished - study.summary.counts.running, checks.MAX_TRIALS - study.trial_count))


def chosen_points(asks: list[Ask]) -> list[list[float]]:
    return [row + ask.context for ask in asks for row in ask.settings]


def check_unanswered(change: Change, asks: list[Ask]) -> None:
    """Repeats are rare, so they are looked for only here, where the lock makes the answer certain."""
    if any(receipts.find(change.db, change.study.id, "suggest", ask.request.request_id) is not None for ask in asks):
        raise Outdated


def earlier_response(db: Connection, request: Request) -> Response | None:
    answer = receipts.find(db, request.study_id, "suggest", request.request_id)
    if answer is None:
        return None
    response = Response.FromString(answer)
    for bare, trial in zip(
        response.trials, trials.get_many(db, request.study_id, [bare.id for bare in response.trials]), strict=False
    ):
        bare.CopyFrom(trial)
    return response


def hand_out(change: Change, view: View, asks: list[Ask], taken: list[int]) -> list[Response]:
    """`taken` names the queued settings that the asks were given. Raises `Outdated` if they must choose again."""
    study = change.study
    check_unanswered(change, asks)
    if study.summary.revision != view.study.summary.revision:
        _recheck(change, view, asks)
    if taken:
        if queue.remove(change.db, study.id, taken) < len(taken):
            raise Outdated
        study.summary.queued -= len(taken)
    responses = [_response(change, ask) for ask in asks]
    if started := [trial for response in responses for trial in response.trials if not trial.id]:
        change.start(started)
    for ask, response in zip(asks, responses, strict=True):
        if len(response.trials) < ask.count:
            response.shortfall = _shortfall(change, view, ask)
        if response.trials:
            ids = [pb.Trial(id=trial.id) for trial in response.trials]
            receipt = Response(trials=ids, shortfall=response.shortfall, closed_trial_ids=ask.closed)
            receipts.keep(change.db, study.id, "suggest", ask.request.request_id, receipt.SerializeToString())
    return responses


def _recheck(change: Change, view: View, asks: list[Ask]) -> None:
    """Results that arrived meanwhile do no harm. An edit, a pause, or another server's trials may."""
    now, then, points = change.study, view.study, chosen_points(asks)
    room = room_for_trials(now, change.blueprint)
    if (now.definition, now.summary.state) != (then.definition, then.summary.state) or room < len(points):
        raise Outdated
    if now.trial_count == then.trial_count:
        return
    if now.trial_count > then.trial_count + 4 * checks.MAX_SUGGESTIONS:  # A bulk add: quicker to begin again.
        raise Outdated
    new = [row for row in trials.changed_since(change.db, now.id, then.summary.revision) if row.id > then.trial_count]
    if {row.worker for row in new} & {ask.request.worker for ask in asks if ask.request.worker}:
        raise Outdated
    theirs = unpack_facts([row.facts for row in new], view.blueprint)[0][:, POINT:]
    definition = view.blueprint.definition
    spans = [range_of(parameter) for parameter in (*definition.parameters, *definition.context)]
    tolerance = [0 if span.log else _SAME_POINT * (span.high - span.low) for span in spans]
    if any((np.abs(theirs - point) <= tolerance).all(axis=1).any() for point in points):
        raise Outdated


def _response(change: Change, ask: Ask) -> Response:
    request = ask.request
    response = Response(closed_trial_ids=ask.closed)
    resumed = still_running(change, ask.resumed)
    if len(resumed) < len(ask.resumed):
        raise Outdated
    for trial in resumed:
        change.lease(trial, request.lease_seconds or trial.lease_seconds)
        change.save(trial, was=pb.Trial.RUNNING)
        response.trials.append(trial)
    for row in ask.settings:
        trial = response.trials.add(state=pb.Trial.RUNNING, worker=request.worker, key=secrets.token_hex(12))
        change.blueprint.params.write(row, trial.suggested)
        trial.result.params.CopyFrom(trial.suggested)
        trial.result.context.MergeFrom(request.context)
        change.lease(trial, request.lease_seconds or _DEFAULT_LEASE_SECONDS)
    return response


def _shortfall(change: Change, view: View, ask: Ask) -> "Response.Shortfall.ValueType":
    study, budget = change.study, change.blueprint.problem.budget
    if budget is not None and study.finished >= budget:
        return Response.BUDGET_SPENT
    if study.summary.state == pb.Study.PAUSED:
        return Response.PAUSED
    # A trial that was running as the settings were chosen may since have been abandoned, and freed its place.
    if view.running or study.summary.counts.running or len(ask.settings) == ask.allowed:
        return Response.ALL_RUNNING
    is_stranded = change.blueprint.problem.is_careful and not view.history.feasible.any()
    return Response.STRANDED if is_stranded else Response.SPACE_EXHAUSTED
