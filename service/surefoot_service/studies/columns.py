"""Turns named settings into the engine's rows of numbers and back, checking them on the way in."""

import math
from collections.abc import Iterable, Sequence

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.studies.checks import MAX_MAGNITUDE, check_number
from surefoot_service.studies.errors import Invalid, hint, shown

OptionKey = tuple[bool, object]
_NO_OPTION: OptionKey = (False, None)


def option_value(option: pb.Option) -> object:
    kind = option.WhichOneof("kind")
    return None if kind is None else getattr(option, kind)


def option_key(option: pb.Option) -> OptionKey:
    """What makes two options the same: 1 and 1.0 are, 1 and true are not."""
    value = option_value(option)
    return isinstance(value, bool), value


def range_of(parameter: pb.Parameter) -> pb.Range:
    return parameter.integer if parameter.HasField("integer") else parameter.real


def step_of(parameter: pb.Parameter) -> float | None:
    return range_of(parameter).step or (1.0 if parameter.HasField("integer") else None)


class Columns:
    """A study's parameters, or its context, in order. A choice is the index of its option."""

    def __init__(self, parameters: Iterable[pb.Parameter], noun: str) -> None:
        self.parameters = {parameter.name: parameter for parameter in parameters}
        self.names = list(self.parameters)
        self.options = {
            name: {option_key(option): index for index, option in enumerate(parameter.choice.options)}
            for name, parameter in self.parameters.items()
            if parameter.HasField("choice")
        }
        self.logarithmic = [i for i, p in enumerate(self.parameters.values()) if range_of(p).log]
        self._whole = [i for i, p in enumerate(self.parameters.values()) if p.HasField("integer")]
        self._noun = noun
        self.largest_bytes = sum(
            len(name.encode()) + 16 + max((option.ByteSize() for option in parameter.choice.options), default=0)
            for name, parameter in self.parameters.items()
        )
        """No Settings message of these columns is longer."""

    def __len__(self) -> int:
        return len(self.names)

    def row(self, field: str, settings: pb.Settings) -> list[float]:
        """The values of complete settings, which may lie outside the ranges."""
        row = self.values(settings)
        # A bulk add comes through here for every trial, so the slower search for the fault waits until there is one.
        if (
            len(settings.numbers) + len(settings.choices) != len(row)
            or not sum(map(abs, row)) <= MAX_MAGNITUDE
            or (self._whole and any(row[i] % 1 for i in self._whole))
            or (self.logarithmic and any(row[i] <= 0 for i in self.logarithmic))
        ):
            given = self.given(field, settings)
            if missing := [name for name in self.names if name not in given]:
                raise Invalid(f"{field} lacks {', '.join(map(shown, missing[:12]))}; give every {self._noun} a value")
        return row

    def values(self, settings: pb.Settings) -> list[float]:
        """The row of settings that need no checking. What they lack is NaN."""
        number = settings.numbers.get
        if not self.options:
            return [number(name, math.nan) for name in self.names]
        chosen = {name: option_key(option) for name, option in settings.choices.items()}
        return [
            self.options[name].get(chosen.get(name, _NO_OPTION), math.nan)
            if name in self.options
            else number(name, math.nan)
            for name in self.names
        ]

    def given(self, field: str, settings: pb.Settings) -> dict[str, float]:
        """The values of settings that may be incomplete, by name."""
        values: dict[str, float] = {}
        for name in sorted([*settings.numbers, *settings.choices]):
            if name not in self.parameters:
                raise Invalid(f"{field}: {shown(name)} is not a {self._noun} of this study; {hint(name, self.names)}")
            read = self._choice if name in self.options else self._number
            values[name] = read(f"{field}.{name}", name, settings)
        return values

    def _choice(self, field: str, name: str, settings: pb.Settings) -> float:
        options = [value for _, value in self.options[name]]
        if name in settings.numbers:
            number = settings.numbers[name]
            raise Invalid(f"{field} is the number {shown(number)}, but it is a choice; {hint(number, options)}")
        key = option_key(settings.choices[name])
        if key not in self.options[name]:
            raise Invalid(f"{field} is {shown(key[1])}, which is not one of its options; {hint(key[1], options)}")
        return self.options[name][key]

    def _number(self, field: str, name: str, settings: pb.Settings) -> float:
        if name in settings.choices:
            raise Invalid(f"{field} is the option {shown(option_value(settings.choices[name]))}; give a number")
        value, parameter = settings.numbers[name], self.parameters[name]
        check_number(field, value)
        if parameter.HasField("integer") and value % 1:
            raise Invalid(f"{field} is {shown(value)}, but it is an integer; give a whole number")
        if range_of(parameter).log and value <= 0:
            raise Invalid(f"{field} is {shown(value)}, but it is on a log scale; give a number above 0")
        return value

    def check_in_ranges(self, field: str, values: dict[str, float]) -> None:
        for name, value in values.items():
            if name in self.options:
                continue
            span, step = range_of(self.parameters[name]), step_of(self.parameters[name])
            said = f"{field}.{name} is {shown(value)}"
            if not span.low <= value <= span.high:
                ends = f"{shown(span.low)} to {shown(span.high)}"
                raise Invalid(f"{said}, outside its range of {ends}; give a value within it, or widen the range")
            if step and abs(off := math.remainder(value - span.low, step)) > 1e-6 * step:
                nearest = value - off if value - off <= span.high + 1e-6 * step else value - off - step
                raise Invalid(f"{said}, between its steps of {shown(step)}; the nearest is {nearest:.12g}")

    def settings(self, row: Sequence[float]) -> pb.Settings:
        settings = pb.Settings()
        self.write(row, settings)
        return settings

    def write(self, row: Sequence[float], settings: pb.Settings) -> None:
        numbers = settings.numbers
        for name, value in zip(self.names, row, strict=True):
            if name in self.options:
                settings.choices[name].CopyFrom(self.parameters[name].choice.options[int(value)])
            else:
                numbers[name] = value
