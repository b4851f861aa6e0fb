"""The record of what happened when some settings were tried."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, SupportsFloat, Union

from surefoot import _checks as check
from surefoot.definition import Definition
from surefoot.errors import Infeasible, InvalidArgument
from surefoot.space import decode_settings, encode_settings
from surefoot_api.v1 import surefoot_pb2 as pb

OBJECTIVE = ""
"""Stands for the objective among named metrics, where its name is not known."""

Metrics = Union[SupportsFloat, Mapping[str, SupportsFloat]]


@dataclass(frozen=True)
class Run:
    """One try of some settings. If it is infeasible, its metrics are kept but not modelled."""

    metrics: Mapping[str, float] = field(default_factory=dict)
    stderr: Mapping[str, float] = field(default_factory=dict)
    infeasible: str | None = None


Outcome = Union[Metrics, Run, Infeasible, Iterable[Union[Metrics, Run, Infeasible]]]


@dataclass(frozen=True)
class Result:
    """Settings and their outcome.

    `value` is the objective, a mapping of metrics, or a list of those for repeated runs, in which a fall is an
    `Infeasible("reason")`. `stderr` is the standard error of each run's objective, or a mapping by metric. `time` is
    when it was measured. A study skips a result whose `key` it already has.
    """

    params: Mapping[str, Any]
    value: Outcome | None = None
    infeasible: str | None = None
    stderr: Metrics | None = None
    context: Mapping[str, Any] | None = None
    notes: str = ""
    time: float | datetime | None = None
    key: str = ""

    @property
    def runs(self) -> list[Run]:
        value = check.plain(check.by_name(self.value))
        if value is None:
            return [] if self.infeasible is None else [self._run({})]
        if isinstance(value, Iterable) and not isinstance(value, (str, bytes, bytearray, Mapping)):
            return [self._run(check.by_name(each)) for each in value]
        return [self._run(value)]

    def _run(self, outcome: object) -> Run:
        if isinstance(outcome, Infeasible):
            return Run(infeasible=outcome.reason)
        run: Any = outcome if isinstance(outcome, Run) else self
        return Run(
            _metrics("value", outcome.metrics if isinstance(outcome, Run) else outcome),
            {} if run.stderr is None else _metrics("stderr", run.stderr),
            None if run.infeasible is None else check.text("infeasible", run.infeasible) or "infeasible",
        )

    def encode(self, definition: Definition) -> pb.Result:
        message = pb.Result(notes=check.text("notes", self.notes))
        if self.params is not None and check.named("params", self.params):
            message.params.CopyFrom(encode_settings("params", self.params, definition.parameters))
        if self.context is not None and check.named("context", self.context):
            message.context.CopyFrom(encode_settings("context", self.context, definition.context))
        if isinstance(self.time, datetime):
            message.measure_time = self.time.timestamp()
        elif self.time is not None:
            message.measure_time = check.number("time", self.time)
        for run in self.runs:
            if OBJECTIVE in run.metrics and definition.objective in run.metrics:
                raise InvalidArgument(f"{definition.objective} is given twice, as the value and by name; give it once")
            message.runs.add(
                metrics={name or definition.objective: value for name, value in run.metrics.items()},
                stderr={name or definition.objective: value for name, value in run.stderr.items()},
                infeasible=run.infeasible,
            )
        return message

    @classmethod
    def decode(cls, message: pb.Result, definition: Definition) -> Result:
        return cls(
            params=decode_settings(message.params, definition.parameters),
            value=[decode_run(run) for run in message.runs],
            context=decode_settings(message.context, definition.context),
            notes=message.notes,
            time=message.measure_time if message.HasField("measure_time") else None,
        )


@dataclass(frozen=True)
class Correction:
    """What a trial held before it was corrected, and why and when that was."""

    result: Result
    excluded: bool
    reason: str
    time: float


def decode_run(run: pb.Run) -> Run:
    return Run(dict(run.metrics), dict(run.stderr), run.infeasible if run.HasField("infeasible") else None)


def _metrics(field: str, value: object) -> dict[str, float]:
    return check.numbers(field, value) if isinstance(value, Mapping) else {OBJECTIVE: check.number(field, value)}
