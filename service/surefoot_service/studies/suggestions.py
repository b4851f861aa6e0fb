"""Hands out trials. Settings are chosen outside any transaction, and checked against the study again at commit."""

import secrets
from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import Connection

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.store import Store, queue, receipts, trials
from surefoot_service.store.studies import StudyRow
from surefoot_service.studies import checks
from surefoot_service.studies.batching import Batcher, Waiting
from surefoot_service.studies.blueprint import Blueprint
from surefoot_service.studies.change import Change, changing
from surefoot_service.studies.columns import range_of
from surefoot_service.studies.errors import Invalid, Refusal, WrongState, shown
from surefoot_service.studies.owner import View
from surefoot_service.studies.owners import Owners
from surefoot_service.studies.packing import ASKED_AGAIN, POINT, unpack

Request = pb.SuggestTrialsRequest
Response = pb.SuggestTrialsResponse

DEFAULT_LEASE_SECONDS = 3600.0
_LONGEST_LEASE_SECONDS = 366 * 24 * 3600
_SAME_POINT = 1e-3
"""Settings this close in every range, as a share of its width, are not worth handing out from two servers at once."""


def check_lease(seconds: float) -> None:
    if not 0 < seconds <= _LONGEST_LEASE_SECONDS:
        raise Invalid(f"lease_seconds is {shown(seconds)}; give more than 0 seconds, and at most a year")


class _Outdated(Exception):
    """The study changed, while settings were being chosen, in a way that bears on them."""


@dataclass
class _Ask:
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


class Suggestions:
    def __init__(self, store: Store, owners: Owners) -> None:
        self._store = store
        self._owners = owners
        self._batcher = Batcher(self._serve)

    def suggest(self, request: Request) -> Response:
        checks.check_label("request_id", request.request_id)
        checks.check_label("worker", request.worker)
        if request.count < 0:
            raise Invalid(f"count is {request.count}; ask for 1 to {checks.MAX_SUGGESTIONS} trials")
        checks.check_count("count", request.count, checks.MAX_SUGGESTIONS, "suggestions in one call")
        if request.HasField("lease_seconds"):
            check_lease(request.lease_seconds)
        if request.unfinished not in Request.Unfinished.values():
            raise Invalid(f"unfinished is {request.unfinished}; use ABANDON, RESUME or INFEASIBLE")
        return self._batcher.ask(request.study_id, request)

    def _serve(self, study_id: str, line: list[Waiting[Request, Response]]) -> None:
        view = self._owners.view(study_id)
        asks = _admit(view, line)
        while asks := self._answer_repeats(study_id, asks):
            if not self._close_unfinished(view, asks):
                taken = self._choose(view, asks)
                try:
                    with changing(self._store, study_id) as change:
                        responses = _commit(change, view, asks, taken)
                except _Outdated:
                    pass
                else:
                    for ask, response in zip(asks, responses, strict=True):
                        ask.waiting.answer.set_result(response)
                    return
            view = self._owners.view(study_id)

    def _answer_repeats(self, study_id: str, asks: list[_Ask]) -> list[_Ask]:
        """Gives a request that was answered before the same trials again, and returns the other asks."""
        if any(ask.request.request_id for ask in asks):
            with self._store.reading() as db:
                for ask in asks:
                    if (response := _earlier_response(db, ask.request)) is not None:
                        ask.waiting.answer.set_result(response)
        return [ask for ask in asks if not ask.waiting.answer.done()]

    def _close_unfinished(self, view: View, asks: list[_Ask]) -> bool:
        """Ends the trials that the asking workers still hold, so that the search knows of them. True if any did."""
        holders = [
            (ask, held) for ask in asks if ask.request.unfinished != Request.RESUME and (held := _held(view, ask))
        ]
        if not holders:
            return False
        with changing(self._store, view.study.id) as change:
            for ask, held in holders:
                for trial in _still_running(change, held):
                    if ask.request.unfinished == Request.INFEASIBLE:
                        change.finish(trial, pb.Result(runs=[pb.Run(infeasible="its worker did not finish it")]))
                    else:
                        change.abandon(trial, ASKED_AGAIN)
                    ask.closed.append(trial.id)
        return True

    def _choose(self, view: View, asks: list[_Ask]) -> list[int]:
        """Gives each ask its settings: held trials, then the queue, then the search. Returns what the queue gave."""
        paused = view.study.summary.state == pb.Study.PAUSED
        room = _room(view.study, view.blueprint)
        for ask in asks:
            ask.resumed = [] if paused else _held(view, ask)[: ask.count]
            ask.allowed, ask.settings = min(ask.count - len(ask.resumed), room), []
            room -= ask.allowed
        queued = {}
        if view.study.summary.queued:
            with self._store.reading() as db:
                wanted = sum(ask.allowed for ask in asks)
                queued = queue.first(db, view.study.id, wanted, up_to=view.study.summary.revision)
        _deal(asks, [view.blueprint.params.values(settings) for settings in queued.values()])
        for context in dict.fromkeys(tuple(ask.context) for ask in asks):
            alike = [ask for ask in asks if tuple(ask.context) == context]
            if count := sum(ask.allowed - len(ask.settings) for ask in alike):
                running = np.vstack([view.ledger.points(list(view.running)), *_points(asks)])
                lost = view.ledger.points(view.lost)
                _deal(alike, view.model().suggest(count, np.array(context), running, lost).tolist())
        return list(queued)


def _admit(view: View, line: list[Waiting[Request, Response]]) -> list[_Ask]:
    """The asks of this batch. One that depends on the answer to an earlier one waits for the next batch."""
    blueprint = view.blueprint
    fitting = checks.MAX_PAGE_BYTES // (2 * blueprint.params.largest_bytes + blueprint.context.largest_bytes + 1000)
    asks: list[_Ask] = []
    seen: set[tuple[str, str]] = set()
    total = 0
    for waiting in line:
        request = waiting.request
        marks = {mark for mark in (("worker", request.worker), ("request", request.request_id)) if mark[1]}
        if marks & seen or total + (request.count or 1) > checks.MAX_SUGGESTIONS:
            continue
        try:
            checks.check_count("count", request.count, fitting, "trials with names this long in one message")
            if view.study.trial_count >= checks.MAX_TRIALS:
                raise WrongState(f"the study is at its limit of {checks.MAX_TRIALS:,} trials; start another")
            asks.append(_Ask(request, waiting, blueprint.context.row("context", request.context)))
        except Refusal as refusal:
            waiting.answer.set_exception(refusal)
        else:
            seen |= marks
            total += asks[-1].count
    return asks


def _held(view: View, ask: _Ask) -> list[int]:
    worker = ask.request.worker
    return sorted(trial_id for trial_id, holder in view.running.items() if holder == worker) if worker else []


def _still_running(change: Change, trial_ids: list[int]) -> list[pb.Trial]:
    held = trials.get_many(change.db, change.study.id, trial_ids)
    return [trial for trial in held if trial.state == pb.Trial.RUNNING]


def _room(study: StudyRow, blueprint: Blueprint) -> int:
    """How many trials may start now. Running trials hold their share of the budget."""
    if study.summary.state == pb.Study.PAUSED:
        return 0
    budget = blueprint.problem.budget or checks.MAX_TRIALS
    return max(0, min(budget - study.finished - study.summary.counts.running, checks.MAX_TRIALS - study.trial_count))


def _deal(asks: list[_Ask], rows: list[list[float]]) -> None:
    for ask in asks:
        lacking = ask.allowed - len(ask.settings)
        ask.settings += rows[:lacking]
        rows = rows[lacking:]


def _points(asks: list[_Ask]) -> list[list[float]]:
    return [row + ask.context for ask in asks for row in ask.settings]


def _earlier_response(db: Connection, request: Request) -> Response | None:
    answer = receipts.find(db, request.study_id, "suggest", request.request_id)
    if answer is None:
        return None
    response = Response.FromString(answer)
    for bare, trial in zip(
        response.trials, trials.get_many(db, request.study_id, [bare.id for bare in response.trials]), strict=False
    ):
        bare.CopyFrom(trial)
    return response


def _commit(change: Change, view: View, asks: list[_Ask], taken: list[int]) -> list[Response]:
    study = change.study
    if study.summary.revision != view.study.summary.revision:
        _recheck(change, view, asks)
    if taken:
        if queue.remove(change.db, study.id, taken) < len(taken):
            raise _Outdated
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


def _recheck(change: Change, view: View, asks: list[_Ask]) -> None:
    """Results that arrived meanwhile do no harm. An edit, a pause, or another server's trials may."""
    now, then, points = change.study, view.study, _points(asks)
    room = _room(now, change.blueprint)
    if (now.definition, now.summary.state) != (then.definition, then.summary.state) or room < len(points):
        raise _Outdated
    if any(receipts.find(change.db, now.id, "suggest", ask.request.request_id) is not None for ask in asks):
        raise _Outdated
    if now.trial_count == then.trial_count:
        return
    if now.trial_count > then.trial_count + 4 * checks.MAX_SUGGESTIONS:  # A bulk add: quicker to begin again.
        raise _Outdated
    new = [row for row in trials.changed_since(change.db, now.id, then.summary.revision) if row.id > then.trial_count]
    if {row.worker for row in new} & {ask.request.worker for ask in asks if ask.request.worker}:
        raise _Outdated
    theirs = unpack([row.facts for row in new], POINT + view.blueprint.width)[:, POINT:]
    definition = view.blueprint.definition
    spans = [range_of(parameter) for parameter in (*definition.parameters, *definition.context)]
    tolerance = [0 if span.log else _SAME_POINT * (span.high - span.low) for span in spans]
    if any((np.abs(theirs - point) <= tolerance).all(axis=1).any() for point in points):
        raise _Outdated


def _response(change: Change, ask: _Ask) -> Response:
    request = ask.request
    response = Response(closed_trial_ids=ask.closed)
    resumed = _still_running(change, ask.resumed)
    if len(resumed) < len(ask.resumed):
        raise _Outdated
    for trial in resumed:
        change.lease(trial, request.lease_seconds or trial.lease_seconds)
        change.save(trial, was=pb.Trial.RUNNING)
        response.trials.append(trial)
    for row in ask.settings:
        trial = response.trials.add(state=pb.Trial.RUNNING, worker=request.worker, key=secrets.token_hex(12))
        change.blueprint.params.write(row, trial.suggested)
        trial.result.params.CopyFrom(trial.suggested)
        trial.result.context.MergeFrom(request.context)
        change.lease(trial, request.lease_seconds or DEFAULT_LEASE_SECONDS)
    return response


def _shortfall(change: Change, view: View, ask: _Ask) -> "Response.Shortfall.ValueType":
    study, budget = change.study, change.blueprint.problem.budget
    if budget is not None and study.finished >= budget:
        return Response.BUDGET_SPENT
    if study.summary.state == pb.Study.PAUSED:
        return Response.PAUSED
    # A trial that was running as the settings were chosen may since have been abandoned, and freed its place.
    if view.running or study.summary.counts.running or len(ask.settings) == ask.allowed:
        return Response.ALL_RUNNING
    return Response.SPACE_EXHAUSTED
