"""Parameters, and their values on the wire."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Union

from surefoot import _checks as check
from surefoot_api.v1 import surefoot_pb2 as pb

Value = Union[float, int, str, bool]


@dataclass(frozen=True)
class Float:
    """A real number from `low` to `high`, both included. With `periodic`, the two ends are one setting."""

    low: float
    high: float
    log: bool = False
    step: float | None = None
    periodic: bool = False
    unit: str = ""


@dataclass(frozen=True)
class Int:
    """A whole number from `low` to `high`, both included."""

    low: int
    high: int
    log: bool = False
    step: int | None = None
    periodic: bool = False
    unit: str = ""


@dataclass(frozen=True)
class Choice:
    """One of some texts, numbers or flags, in no order."""

    options: Sequence[Value]
    unit: str = ""


Parameter = Union[Float, Int, Choice]


def encode_parameters(field: str, parameters: object) -> list[pb.Parameter]:
    return [_encode_parameter(f"{field}.{name}", name, each) for name, each in check.named(field, parameters).items()]


def _encode_parameter(field: str, name: str, parameter: object) -> pb.Parameter:
    if not isinstance(parameter, (Float, Int, Choice)):
        raise check.wrong(field, parameter, "a surefoot.Float, surefoot.Int or surefoot.Choice")
    message = pb.Parameter(name=name, unit=check.text(f"{field}.unit", parameter.unit))
    if isinstance(parameter, Choice):
        options = check.sequence(f"{field}.options", parameter.options)
        message.choice.options.extend(_encode_option(f"{field}.options", option) for option in options)
        message.choice.SetInParent()
        return message
    bounds = message.real if isinstance(parameter, Float) else message.integer
    as_number = check.number if isinstance(parameter, Float) else check.integer
    bounds.low = as_number(f"{field}.low", parameter.low)
    bounds.high = as_number(f"{field}.high", parameter.high)
    bounds.log = check.flag(f"{field}.log", parameter.log)
    bounds.periodic = check.flag(f"{field}.periodic", parameter.periodic)
    if parameter.step is not None:
        bounds.step = as_number(f"{field}.step", parameter.step)
    return message


def decode_parameters(messages: Iterable[pb.Parameter]) -> dict[str, Parameter]:
    return {message.name: _decode_parameter(message) for message in messages}


def _decode_parameter(message: pb.Parameter) -> Parameter:
    if message.HasField("choice"):
        return Choice([decode_option(option) for option in message.choice.options], message.unit)
    bounds = message.real if message.HasField("real") else message.integer
    step = bounds.step if bounds.HasField("step") else None
    if message.HasField("real"):
        return Float(bounds.low, bounds.high, bounds.log, step, bounds.periodic, message.unit)
    whole_step = None if step is None else int(step)
    return Int(int(bounds.low), int(bounds.high), bounds.log, whole_step, bounds.periodic, message.unit)


def _encode_option(field: str, value: object) -> pb.Option:
    scalar = check.plain(value)
    if isinstance(scalar, bool):
        return pb.Option(flag=scalar)
    if isinstance(scalar, str):
        return pb.Option(text=check.text(field, scalar))
    if isinstance(scalar, int):
        return pb.Option(integer=check.integer(field, scalar))
    if isinstance(scalar, float):
        return pb.Option(number=scalar)
    raise check.wrong(field, value, "a text, a number, or true or false")


def decode_option(option: pb.Option) -> Value:
    value: Value = getattr(option, option.WhichOneof("kind") or "text")
    return value


def encode_settings(field: str, values: object, parameters: Mapping[str, Parameter]) -> pb.Settings:
    settings = pb.Settings()
    numbers = settings.numbers
    for name, value in check.named(field, values).items():
        parameter = parameters.get(name)
        if isinstance(parameter, Choice):
            settings.choices[name].CopyFrom(_encode_option(f"{field}.{name}", _as_declared(value, parameter)))
        elif parameter is None and isinstance(value, (str, bool)):  # The server says which names it knows.
            settings.choices[name].CopyFrom(_encode_option(f"{field}.{name}", value))
        else:
            numbers[name] = value if type(value) is float else check.number(f"{field}.{name}", value)
    return settings


def _as_declared(value: object, choice: Choice) -> object:
    """3.0 means the option 3, but 1 does not mean the option True."""
    value = check.plain(value)
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        return value
    options = map(check.plain, choice.options)
    return next((option for option in options if option == value and not isinstance(option, bool)), value)


def decode_settings(settings: pb.Settings, parameters: Mapping[str, Parameter]) -> dict[str, Any]:
    """Gives the values in the order of the definition, with whole numbers as `int`."""
    numbers, choices = settings.numbers, settings.choices
    values: dict[str, Any] = {}
    for name, parameter in parameters.items():
        if name in numbers:
            value = numbers[name]
            values[name] = int(value) if isinstance(parameter, Int) and value.is_integer() else value
        elif name in choices:
            values[name] = decode_option(choices[name])
    return values
