"""What a study searches, what it aims for, and how."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from surefoot import _checks as check
from surefoot.errors import InvalidArgument
from surefoot.space import Parameter, decode_parameters, decode_settings, encode_parameters, encode_settings
from surefoot_api.v1 import surefoot_pb2 as pb

# Keywords that go on the wire under their own names, with the check of each one's type.
_PLAIN_KEYWORDS: dict[str, Any] = {
    "budget": check.integer,
    "seed": check.integer,
    "noisy": check.flag,
    "constraints": check.texts,
    "limits": check.texts,
    "max_risk": check.number,
    "max_step": check.numbers,
    "drift": check.flag,
    "learn_from": check.texts,
    "kernel": check.text,
    "acquisition": check.text,
    "margin": check.number,
    "mcmc": check.flag,
}
_COMPARISON = re.compile("[<>≤≥]=?")
_NUMBER = re.compile(r"[-+]?[\d.]+([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Definition:
    """The keywords of `Client.create_study`, which describes them."""

    parameters: Mapping[str, Parameter]
    maximize: str | None = None
    minimize: str | None = None
    unit: str = ""
    start: Mapping[str, Any] | None = None
    budget: int | None = None
    seed: int | None = None
    noisy: bool = True
    constraints: Sequence[str] = ()
    limits: Sequence[str] = ()
    max_risk: float | None = None
    max_step: Mapping[str, float] = field(default_factory=dict)
    context: Mapping[str, Parameter] = field(default_factory=dict)
    drift: bool = False
    learn_from: Sequence[str] = ()
    kernel: str | None = None
    acquisition: str | None = None
    margin: float = 0.0
    mcmc: bool = False
    fixed: Mapping[str, Any] = field(default_factory=dict)

    @property
    def objective(self) -> str:
        """The name of the metric to maximize or minimize."""
        return self.maximize or self.minimize or ""

    @property
    def required_metrics(self) -> list[str]:
        """What every measured run must report: the objective, then each metric that `limits` bounds."""
        sides = [side.strip() for limit in check.texts("limits", self.limits) for side in _COMPARISON.split(limit)]
        return list(dict.fromkeys([self.objective, *(side for side in sides if not _NUMBER.fullmatch(side))]))

    def encode(self) -> pb.Definition:
        given = {name: value for name, value in vars(self).items() if value is not None}
        message = pb.Definition(
            parameters=encode_parameters("parameters", self.parameters),
            context=encode_parameters("context", given.get("context", {})),
            objectives=[self._encode_objective()],
            **{name: checked(name, given[name]) for name, checked in _PLAIN_KEYWORDS.items() if name in given},
        )
        for name in ("start", "fixed"):
            settings = encode_settings(name, given.get(name, {}), self.parameters)
            if settings.numbers or settings.choices:
                getattr(message, name).CopyFrom(settings)
        return message

    def _encode_objective(self) -> pb.Objective:
        if (self.maximize is None) == (self.minimize is None):
            raise InvalidArgument('give exactly one of maximize and minimize, naming the metric: maximize = "speed"')
        unit = check.text("unit", self.unit)
        if self.maximize is not None:
            return pb.Objective(metric=check.text("maximize", self.maximize), goal=pb.Objective.MAXIMIZE, unit=unit)
        return pb.Objective(metric=check.text("minimize", self.minimize), goal=pb.Objective.MINIMIZE, unit=unit)

    @classmethod
    def decode(cls, message: pb.Definition) -> Definition:
        parameters = decode_parameters(message.parameters)
        objective = message.objectives[0]
        return cls(
            parameters=parameters,
            maximize=objective.metric if objective.goal == pb.Objective.MAXIMIZE else None,
            minimize=objective.metric if objective.goal == pb.Objective.MINIMIZE else None,
            unit=objective.unit,
            start=decode_settings(message.start, parameters) or None,
            budget=message.budget if message.HasField("budget") else None,
            seed=message.seed if message.HasField("seed") else None,
            noisy=message.noisy or not message.HasField("noisy"),
            constraints=list(message.constraints),
            limits=list(message.limits),
            max_risk=message.max_risk if message.HasField("max_risk") else None,
            max_step=dict(message.max_step),
            context=decode_parameters(message.context),
            drift=message.drift,
            learn_from=list(message.learn_from),
            kernel=message.kernel or None,
            acquisition=message.acquisition or None,
            margin=message.margin,
            mcmc=message.mcmc,
            fixed=decode_settings(message.fixed, parameters),
        )
