"""One try of some settings: running, then completed, infeasible or abandoned."""

from __future__ import annotations

import time as clock
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from types import TracebackType
from typing import TYPE_CHECKING, Any

from surefoot import _checks as check
from surefoot.connection import log
from surefoot.errors import Error, Infeasible, InvalidArgument
from surefoot.outbox import Report
from surefoot.results import Correction, Metrics, Outcome, Result, Run, decode_run
from surefoot.space import decode_settings
from surefoot_api.v1 import surefoot_pb2 as pb

if TYPE_CHECKING:
    from surefoot.study import Study

STATES = {name.lower(): number for name, number in pb.Trial.State.items() if number}
_STATE_NAMES = {number: name for name, number in STATES.items()}
_REASON_CHARACTERS = 200


class Trial:
    """A trial as it was when fetched, or when last changed through this object. `message` is its wire form."""

    def __init__(self, study: Study, message: pb.Trial) -> None:
        self.study = study
        self.message = message
        self._fetch_time = clock.monotonic()
        self._report_failed = False

    def __repr__(self) -> str:
        return f"Trial(id={self.id}, state={self.state!r}, params={self.params}, value={self.value})"

    @property
    def id(self) -> int:
        return self.message.id

    @property
    def state(self) -> str:
        """One of "running", "completed", "infeasible" and "abandoned"."""
        return _STATE_NAMES[self.message.state]

    @cached_property
    def params(self) -> dict[str, Any]:
        """The settings to try; once there is a result, those that really ran."""
        return decode_settings(self.message.result.params, self.study.definition.parameters)

    @property
    def suggested(self) -> dict[str, Any] | None:
        """None if the trial was run elsewhere and added."""
        return decode_settings(self.message.suggested, self.study.definition.parameters) or None

    @property
    def context(self) -> dict[str, Any]:
        return decode_settings(self.message.result.context, self.study.definition.context)

    @property
    def value(self) -> float | None:
        """The mean of the objective over the measured runs."""
        return self.message.value if self.message.HasField("value") else None

    @property
    def runs(self) -> list[Run]:
        return [decode_run(run) for run in self.message.result.runs]

    @property
    def metrics(self) -> dict[str, float]:
        """The mean of each metric over the measured runs or, if there is none, over the infeasible ones."""
        runs = self.runs
        readings: dict[str, list[float]] = {}
        for run in [run for run in runs if run.infeasible is None] or runs:
            for name, value in run.metrics.items():
                readings.setdefault(name, []).append(value)
        return {name: sum(values) / len(values) for name, values in sorted(readings.items())}

    @property
    def reason(self) -> str:
        """Why it was abandoned, or why its first infeasible run was so."""
        if self.state == "abandoned":
            return self.message.abandon_reason
        return next((run.infeasible for run in self.message.result.runs if run.HasField("infeasible")), "")

    @property
    def result(self) -> Result:
        return Result.decode(self.message.result, self.study.definition)

    @property
    def notes(self) -> str:
        return self.message.result.notes

    @property
    def time(self) -> float | None:
        """When it was measured, in seconds since 1970."""
        return self.message.result.measure_time if self.message.result.HasField("measure_time") else None

    @property
    def worker(self) -> str:
        return self.message.worker

    @property
    def excluded(self) -> bool:
        return self.message.excluded

    @property
    def corrections(self) -> list[Correction]:
        """What it held before each correction, oldest first."""
        return [
            Correction(Result.decode(old.result, self.study.definition), old.excluded, old.reason, old.correct_time)
            for old in self.message.corrections
        ]

    def report(
        self,
        value: Outcome,
        *,
        stderr: Metrics | None = None,
        params: Mapping[str, Any] | None = None,
        context: Mapping[str, Any] | None = None,
        notes: str = "",
        time: float | datetime | None = None,
    ) -> None:
        """Reports the objective, a mapping of metrics, or a list of repeated runs, as in `Result`.

        `params` and `context` say what really held, where that differs from the suggestion.
        """
        self._report(Result({} if params is None else params, value, None, stderr, context, notes, time))

    def infeasible(
        self,
        reason: str = "infeasible",
        *,
        metrics: Mapping[str, float] | None = None,
        params: Mapping[str, Any] | None = None,
        context: Mapping[str, Any] | None = None,
        notes: str = "",
        time: float | datetime | None = None,
    ) -> None:
        """The settings are at fault: the search learns to keep away. Any `metrics` are kept but not modelled."""
        self._report(
            Result({} if params is None else params, metrics, reason or "infeasible", None, context, notes, time)
        )

    def abandon(self, reason: str = "") -> None:
        """The settings are not at fault: nothing is learned, and no budget is spent."""
        self._send(None, check.text("reason", reason))

    def renew(self, lease: float | None = None) -> None:
        """Extends the lease by `lease` seconds from now, or by as long as before. `with trial:` does this for you."""
        seconds = None if lease is None else check.number("lease", lease)
        request = pb.RenewLeaseRequest(study_id=self.study.id, trial_id=self.id, lease_seconds=seconds)
        self._update(self.study.client.call("RenewLease", request))

    def correct(
        self,
        value: Outcome | None = None,
        *,
        infeasible: str | None = None,
        stderr: Metrics | None = None,
        params: Mapping[str, Any] | None = None,
        context: Mapping[str, Any] | None = None,
        notes: str = "",
        time: float | datetime | None = None,
        reason: str = "",
    ) -> None:
        """Replaces what is given, and keeps the old result in `corrections`.

        If the trial has one run, its metrics that `value` does not name stay as they were.
        """
        result = Result({} if params is None else params, value, infeasible, stderr, context, notes, time)
        message = result.encode(self.study.definition)
        if stderr is not None and value is None:
            raise InvalidArgument("stderr is given without a value; give the value that it belongs to as well")
        if not message.ListFields():
            raise InvalidArgument("nothing to correct; give a value, infeasible, params, context, notes or time")
        # Fetched afresh, or an old object would undo someone else's correction.
        old_runs = [] if value is None else list(self.study.trial(self.id).message.result.runs)
        if len(message.runs) == len(old_runs) == 1:
            run, old = message.runs[0], old_runs[0]
            objective = self.study.definition.objective
            if old.HasField("infeasible") and not run.HasField("infeasible") and objective not in run.metrics:
                raise InvalidArgument(
                    f"trial {self.id} is infeasible; give infeasible as well to keep it so, or {objective} to make it "
                    "a measured run"
                )
            kept = set(old.metrics) - set(run.metrics)
            run.metrics.update({name: old.metrics[name] for name in kept})
            run.stderr.update({name: old.stderr[name] for name in kept if name in old.stderr})
        self._correct(reason, result=message)

    def exclude(self, reason: str = "") -> None:
        """Keeps the trial, but leaves it out of the models."""
        self._correct(reason, excluded=True)

    def include(self, reason: str = "") -> None:
        """Undoes `exclude`."""
        self._correct(reason, excluded=False)

    def __enter__(self) -> Trial:
        if self.state == "running" and self.message.lease_seconds:
            self.study.client.leases.hold(self._keep_lease, self.message.lease_seconds, self._fetch_time)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        self.study.client.leases.release(self._keep_lease)
        if isinstance(error, Infeasible):
            self.infeasible(error.reason)
            return True
        if self.state == "running" and not self._report_failed:
            if error is None:
                log.warning("Trial %d left its `with` block without a result, so it is abandoned.", self.id)
            reason = "left without a result" if error is None else f"{type(error).__name__}: {error}".rstrip(": ")
            printable = "".join(each if each.isprintable() else " " for each in reason[:_REASON_CHARACTERS])
            # Neither a long wait nor a second error may hide the first. The outbox or the lease will see to it.
            with suppress(Error):
                self._send(None, printable, patience=0)
        return False

    def _keep_lease(self) -> None:
        request = pb.RenewLeaseRequest(study_id=self.study.id, trial_id=self.id)
        self.study.client.connection.call("RenewLease", request, patience=0, deadline=10)

    def _report(self, result: Result) -> None:
        self._report_failed = True
        runs = result.runs  # Read once, since the value may be a generator.
        if not runs:
            raise check.wrong("value", result.value, "a number, metrics or a list of runs, or call infeasible()")
        self._send(replace(result, value=runs, stderr=None))
        self._report_failed = False

    def _send(self, result: Result | None, abandon_reason: str = "", patience: float | None = None) -> None:
        study, client = self.study, self.study.client
        key, handed_out = self.message.key, {**(self.suggested or {}), **self.context}
        report = Report(
            client.address, study.name, study.id, self.id, result, abandon_reason, trial_key=key, handed_out=handed_out
        )
        self._update(client.courier.send(report, study.definition, patience))

    def _correct(self, reason: str, **change: Any) -> None:
        reason = check.text("reason", reason)
        request = pb.CorrectTrialRequest(trial_id=self.id, reason=reason, **change)
        self._update(self.study.change("CorrectTrial", request))

    def _update(self, message: pb.Trial) -> None:
        self.message = message
        vars(self).pop("params", None)
