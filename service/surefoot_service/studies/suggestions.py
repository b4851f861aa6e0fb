"""Answers asks for trials, a batch at a time. Settings are chosen outside any transaction."""

import numpy as np

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.store import Store, queue
from surefoot_service.studies import checks
from surefoot_service.studies.batching import Batcher, Waiting
from surefoot_service.studies.change import changing
from surefoot_service.studies.errors import Invalid, Refusal, WrongState
from surefoot_service.studies.handout import (
    Ask,
    Outdated,
    Request,
    Response,
    check_unanswered,
    chosen_points,
    earlier_response,
    hand_out,
    room_for_trials,
    still_running,
)
from surefoot_service.studies.owner import View
from surefoot_service.studies.owners import Owners
from surefoot_service.studies.packing import ASKED_AGAIN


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
            checks.check_lease(request.lease_seconds)
        if request.unfinished not in Request.Unfinished.values():
            raise Invalid(f"unfinished is {request.unfinished}; use ABANDON, RESUME or INFEASIBLE")
        return self._batcher.ask(request.study_id, request)

    def _serve(self, study_id: str, line: list[Waiting[Request, Response]]) -> None:
        view = self._owners.view(study_id)
        asks = _admit(view, line)
        while asks:
            try:
                self._close_unfinished(view, asks)
                taken = self._choose(view, asks)
                with changing(self._store, study_id) as change:
                    responses = hand_out(change, view, asks, taken)
            except Outdated:
                asks = self._answer_repeats(study_id, asks)
                view = self._owners.view(study_id)
            else:
                for ask, response in zip(asks, responses, strict=True):
                    ask.waiting.answer.set_result(response)
                return

    def _answer_repeats(self, study_id: str, asks: list[Ask]) -> list[Ask]:
        """Gives a request that was answered before the same trials again, and returns the other asks."""
        with self._store.reading() as db:
            for ask in asks:
                if (response := earlier_response(db, ask.request)) is not None:
                    ask.waiting.answer.set_result(response)
        return [ask for ask in asks if not ask.waiting.answer.done()]

    def _close_unfinished(self, view: View, asks: list[Ask]) -> None:
        """Ends any trials that the asking workers still hold, and then raises `Outdated`, so that the search knows."""
        holders = [
            (ask, held) for ask in asks if ask.request.unfinished != Request.RESUME and (held := _held(view, ask))
        ]
        if not holders:
            return
        with changing(self._store, view.study.id) as change:
            check_unanswered(change, asks)
            for ask, held in holders:
                for trial in still_running(change, held):
                    if ask.request.unfinished == Request.INFEASIBLE:
                        change.finish(trial, pb.Result(runs=[pb.Run(infeasible="its worker did not finish it")]))
                    else:
                        change.abandon(trial, ASKED_AGAIN)
                    ask.closed.append(trial.id)
        raise Outdated

    def _choose(self, view: View, asks: list[Ask]) -> list[int]:
        """Gives each ask its settings: held trials, then the queue, then the search. Returns what the queue gave."""
        paused = view.study.summary.state == pb.Study.PAUSED
        room = room_for_trials(view.study, view.blueprint)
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
                running = np.vstack([view.ledger.points(list(view.running)), *chosen_points(asks)])
                lost, abandoned = view.ledger.points(view.lost), view.study.summary.counts.abandoned
                chosen = view.model().suggest(count, np.array(context), running, lost, abandoned, view.replaced)
                _deal(alike, chosen.tolist())
        return list(queued)


def _admit(view: View, line: list[Waiting[Request, Response]]) -> list[Ask]:
    """The asks of this batch. One that depends on the answer to an earlier one waits for the next batch."""
    blueprint = view.blueprint
    fitting = checks.MAX_PAGE_BYTES // (2 * blueprint.params.largest_bytes + blueprint.context.largest_bytes + 1000)
    asks: list[Ask] = []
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
            asks.append(Ask(request, waiting, blueprint.context.row("context", request.context)))
        except Refusal as refusal:
            waiting.answer.set_exception(refusal)
        else:
            seen |= marks
            total += asks[-1].count
    return asks


def _held(view: View, ask: Ask) -> list[int]:
    worker = ask.request.worker
    return sorted(trial_id for trial_id, holder in view.running.items() if holder == worker) if worker else []


def _deal(asks: list[Ask], rows: list[list[float]]) -> None:
    for ask in asks:
        lacking = ask.allowed - len(ask.settings)
        ask.settings += rows[:lacking]
        rows = rows[lacking:]
