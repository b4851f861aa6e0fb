"""A search for the best settings of one thing."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from surefoot import _checks as check
from surefoot.bulk import Added, add_trials
from surefoot.connection import log
from surefoot.definition import Definition
from surefoot.errors import Error, Exhausted, FailedPrecondition, Paused, TryLater
from surefoot.estimates import Best, Diagnostics, Prediction, Progress, decode_diagnostics, decode_prediction
from surefoot.results import Result
from surefoot.space import Parameter, decode_settings, encode_parameters, encode_settings
from surefoot.trial import STATES, Trial
from surefoot_api.v1 import surefoot_pb2 as pb

if TYPE_CHECKING:
    from surefoot.client import Client

Settings = Mapping[str, Any]

_UNFINISHED = {name.lower(): number for name, number in pb.SuggestTrialsRequest.Unfinished.items()}
_SHORTFALLS: dict[int, tuple[type[Error], str]] = {
    pb.SuggestTrialsResponse.BUDGET_SPENT: (Exhausted, "has exhausted its budget; raise the budget to go on"),
    pb.SuggestTrialsResponse.SPACE_EXHAUSTED: (
        Exhausted,
        "is exhausted: every setting has been tried, except any that max_risk or max_step rules out",
    ),
    pb.SuggestTrialsResponse.ALL_RUNNING: (
        TryLater,
        "is exhausted for now: running trials hold what is left of its budget or space; ask again later",
    ),
    pb.SuggestTrialsResponse.STRANDED: (
        FailedPrecondition,
        "has had nothing but falls around its start, which careful mode does not leave; queue settings that work",
    ),
    pb.SuggestTrialsResponse.PAUSED: (Paused, "is paused; resume it, or ask again later"),
}
_LONGEST_POLL_SECONDS = 2.0
_VALUES_PER_PREDICT = 10_000  # Fits in a message even with names of the greatest length.


@dataclass(frozen=True)
class Counts:
    running: int
    completed: int
    infeasible: int
    abandoned: int


@dataclass(frozen=True)
class Page:
    """Some trials, how many match on all pages, and the revision to pass as the next `changed_since`."""

    trials: list[Trial]
    total: int
    revision: int


class Study:
    """Its attributes are as of when it was fetched or last edited; `refresh` updates them. Its methods are live."""

    def __init__(self, client: Client, message: pb.Study) -> None:
        self.client = client
        self._update(message)

    def __repr__(self) -> str:
        return f"Study(name={self.name!r}, state={self.state!r})"

    def _update(self, message: pb.Study) -> None:
        counts = message.counts
        self.message = message
        self.id = message.id
        self.name = message.name
        self.state = pb.Study.State.Name(message.state).lower()
        self.revision = message.revision
        self.counts = Counts(counts.running, counts.completed, counts.infeasible, counts.abandoned)
        self.queued = message.queued
        self.metrics = list(message.metrics)
        vars(self).pop("definition", None)

    @cached_property
    def definition(self) -> Definition:
        return Definition.decode(self.message.definition)

    def refresh(self) -> Study:
        self._update(self.client.call("GetStudy", pb.GetStudyRequest(study_id=self.id)))
        return self

    def change(self, method: str, request: Any) -> Any:
        """Makes a call of the contract that takes a request id, so that it happens once however often it is sent."""
        request.study_id, request.request_id = self.id, os.urandom(16).hex()
        return self.client.call(method, request)

    # ---- Trials

    def suggest(
        self,
        *,
        worker: str = "",
        lease: float | None = None,
        context: Settings | None = None,
        unfinished: str = "abandon",
    ) -> Trial:
        """Starts a trial, which is abandoned unless it ends or is renewed within `lease` seconds (an hour).

        `unfinished` says what becomes of a trial that the named `worker` still holds: "abandon", "resume" or
        "infeasible". Raises `Exhausted` when the study is done, and `TryLater` when it has no trial just now.
        """
        return self.suggest_many(1, worker=worker, lease=lease, context=context, unfinished=unfinished)[0]

    def suggest_many(
        self,
        count: int,
        *,
        worker: str = "",
        lease: float | None = None,
        context: Settings | None = None,
        unfinished: str = "abandon",
    ) -> list[Trial]:
        """Starts `count` trials that lie well apart; fewer if the budget or the space holds no more."""
        if check.integer("count", count, bits=32) < 1:
            raise check.wrong("count", count, "1 or more")
        request = pb.SuggestTrialsRequest(
            count=int(count),
            worker="" if worker is None else check.text("worker", worker),
            lease_seconds=None if lease is None else check.number("lease", lease),
            context=self._context(context),
            unfinished=_UNFINISHED[check.one_of("unfinished", unfinished, _UNFINISHED)],
        )
        self.client.courier.flush(self.id)
        response = self.change("SuggestTrials", request)
        for trial_id in response.closed_trial_ids:
            verdict = "infeasible" if unfinished == "infeasible" else "abandoned"
            log.warning("Worker %r still held trial %d, which is now %s.", worker, trial_id, verdict)
        if not response.trials:
            error, problem = _SHORTFALLS[response.shortfall]
            raise error(f"study {self.name!r} {problem}")
        return [Trial(self, message) for message in response.trials]

    def iterate(
        self,
        *,
        worker: str = "",
        lease: float | None = None,
        context: Settings | Callable[[], Settings] | None = None,
        unfinished: str = "abandon",
    ) -> Iterator[Trial]:
        """Yields trials until the budget or the space ends. Waits through a pause, and for others' last trials.

        `context` may be a function, which is called before each suggestion.
        """
        held: list[Trial] = []
        delay = 0.0
        while True:
            try:
                now = context() if callable(context) else context
                trial = self.suggest(worker=worker, lease=lease, context=now, unfinished=unfinished)
            except Exhausted:
                return
            except TryLater as error:
                if isinstance(error, Paused) and not delay:
                    log.warning("Study %r is paused; waiting for it to resume.", self.name)
                elif not isinstance(error, Paused) and self._holds_all_running(held):
                    return  # Waiting for our own caller would never end.
                delay = min(2 * delay + 0.02, _LONGEST_POLL_SECONDS)
                time.sleep(delay)
            else:
                held, delay = [*(each for each in held if each.state == "running"), trial], 0.0
                yield trial

    def _holds_all_running(self, held: list[Trial]) -> bool:
        ids = {trial.id for trial in held if trial.state == "running"}
        running = {trial.id for trial in self.trials(state="running")} if ids else set()
        return bool(running) and running <= ids

    def add(self, results: Result | Trial | Iterable[Result | Trial | pb.Trial]) -> Added:
        """Adds results from elsewhere, or another study's trials: all of them or, if one is wrong, none."""
        if isinstance(results, (Result, Trial)):
            results = [results]
        if isinstance(results, (str, Mapping)) or not isinstance(results, Iterable):
            raise check.wrong("results", results, "a surefoot.Result(params, value), or a list of them")
        return add_trials(self.client.connection, self.id, self.definition, results)

    def queue(self, params: Settings) -> None:
        """Has these settings suggested next, ahead of the search."""
        self._update(self.change("QueueSettings", pb.QueueSettingsRequest(params=self._params("params", params))))

    def trial(self, id: int) -> Trial:
        request = pb.GetTrialRequest(study_id=self.id, trial_id=check.integer("id", id))
        return Trial(self, self.client.call("GetTrial", request))

    def trials(self, state: str | Sequence[str] = (), **query: Any) -> list[Trial]:
        """Every trial that matches. Takes the keywords of `pages`."""
        return [trial for page in self.pages(state, **query) for trial in page.trials]

    def pages(
        self,
        state: str | Sequence[str] = (),
        *,
        worker: str | None = None,
        where: str | Sequence[str] = (),
        changed_since: int = 0,
        order_by: str = "id",
        descending: bool = False,
        skip: int = 0,
        limit: int | None = None,
    ) -> Iterator[Page]:
        """Yields the matching trials a page at a time, and always at least one page.

        `where` holds bounds such as "period <= 0.5". `order_by` is "id", "value", "time", "revision", or the name of
        a parameter, context or metric.
        """
        request = pb.ListTrialsRequest(
            study_id=self.id,
            states=[STATES[check.one_of("state", each, STATES)] for each in check.texts("state", state)],
            worker=None if worker is None else check.text("worker", worker),
            where=check.texts("where", where),
            changed_since=check.integer("changed_since", changed_since),
            order_by=check.text("order_by", order_by),
            descending=check.flag("descending", descending),
            skip=check.integer("skip", skip),
        )
        left = None if limit is None else check.integer("limit", limit, bits=32)
        if left is not None and left < 0:
            raise check.wrong("limit", limit, "0 or more")
        request.page_size = 0 if left is None else max(left, 1)
        while True:
            response = self.client.call("ListTrials", request)
            trials = [Trial(self, message) for message in response.trials[:left]]
            yield Page(trials, response.total, response.revision)
            left = None if left is None else left - len(trials)
            if left == 0 or not response.next_page_token:
                return
            request.page_token = response.next_page_token

    # ---- What the models say

    def best(self, *, context: Settings | None = None) -> Best:
        """The recommendation: the model's choice among the settings that were really tried."""
        best = self.client.call("GetBest", pb.GetBestRequest(study_id=self.id, context=self._context(context)))
        parameters = self.definition.parameters
        untried = decode_settings(best.untried_optimum, parameters)
        return Best(
            **vars(decode_prediction(best.prediction, decode_settings(best.params, parameters))),
            trial_id=best.trial_id,
            runs=best.runs,
            infeasible_runs=best.infeasible_runs,
            highest_reading=Trial(self, best.highest_reading),
            untried_optimum=decode_prediction(best.untried_prediction, untried) if untried else None,
            expected_gain=best.expected_gain,
        )

    def predict(self, settings: Iterable[Settings], *, context: Settings | None = None) -> list[Prediction]:
        """Predicts the outcome of each of a list of settings."""
        settings = check.sequence("settings", settings)
        encoded = [self._params(f"settings[{index}]", each) for index, each in enumerate(settings)]
        size = max(_VALUES_PER_PREDICT // len(self.definition.parameters), 1)
        answers: list[pb.Prediction] = []
        for first in range(0, len(encoded), size):
            chunk = encoded[first : first + size]
            request = pb.PredictRequest(study_id=self.id, params=chunk, context=self._context(context))
            answers += self.client.call("Predict", request).predictions
        return [decode_prediction(answer, dict(params)) for answer, params in zip(answers, settings)]

    def relevance(self) -> dict[str, float]:
        """How much each parameter matters, as shares that sum to 1, the largest first."""
        return dict(sorted(self._call("GetRelevance").shares.items(), key=lambda item: (-item[1], item[0])))

    def progress(self, max_trials: int = 1000) -> Progress:
        """The history in a size fit for plotting, however long it is."""
        request = pb.GetProgressRequest(study_id=self.id, max_trials=check.integer("max_trials", max_trials, bits=32))
        progress = self.client.call("GetProgress", request)
        steps = [(step.trial_id, step.estimate) for step in progress.steps]
        return Progress([Trial(self, message) for message in progress.trials], steps)

    def diagnostics(self) -> Diagnostics:
        return decode_diagnostics(self._call("GetDiagnostics"))

    def refit(self) -> Diagnostics:
        """Returns once the models are fitted to every result so far."""
        return decode_diagnostics(self._call("Refit"))

    # ---- Editing

    def edit(
        self,
        *,
        parameters: Mapping[str, Parameter] | None = None,
        fix: Settings | None = None,
        free: str | Sequence[str] = (),
        budget: int | None = None,
        constraints: Sequence[str] | None = None,
        limits: Sequence[str] | None = None,
    ) -> None:
        """Changes what is given; the history is kept and used.

        Each of `parameters` replaces the parameter or context of its name. `fix` holds parameters at values, and `free`
        lets them go. `constraints` and `limits` replace all the old ones.
        """
        parameters = {} if parameters is None else parameters
        request = pb.EditStudyRequest(
            parameters=encode_parameters("parameters", parameters),
            fix=None if fix is None else encode_settings("fix", fix, {**self.definition.parameters, **parameters}),
            free=check.texts("free", free),
            budget=None if budget is None else check.integer("budget", budget),
            constraints=_expressions("constraints", constraints),
            limits=_expressions("limits", limits),
        )
        self._update(self.change("EditStudy", request))

    def pause(self) -> None:
        """Stops handing out trials. Results are still taken."""
        self._update(self._call("PauseStudy"))

    def resume(self) -> None:
        self._update(self._call("ResumeStudy"))

    def delete(self) -> None:
        """Hides the study and frees its name. It can be restored until it is purged."""
        self._update(self._call("DeleteStudy"))

    def restore(self) -> None:
        self._update(self._call("RestoreStudy"))

    def purge(self) -> None:
        """Erases a deleted study for good."""
        self._call("PurgeStudy")

    def _call(self, method: str) -> Any:
        return self.client.call(method, pb.StudyRequest(study_id=self.id))

    def _params(self, field: str, params: Settings) -> pb.Settings:
        return encode_settings(field, params, self.definition.parameters)

    def _context(self, context: Settings | None) -> pb.Settings | None:
        return None if context is None else encode_settings("context", context, self.definition.context)


def _expressions(field: str, texts: Sequence[str] | None) -> pb.Expressions | None:
    return None if texts is None else pb.Expressions(expressions=check.texts(field, texts))
