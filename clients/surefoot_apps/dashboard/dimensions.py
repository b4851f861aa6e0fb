"""A parameter as people meet it: labelled, written out, and laid along an axis."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import surefoot
from surefoot_apps.dashboard.rendering import number
from surefoot_apps.files.values import spell

_AT_BOUND = 0.01


def labelled(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


@dataclass(frozen=True)
class Numbers:
    name: str
    parameter: surefoot.Float | surefoot.Int
    options = None

    @property
    def label(self) -> str:
        return labelled(self.name, self.parameter.unit)

    @property
    def step(self) -> float | None:
        return self.parameter.step or (1 if isinstance(self.parameter, surefoot.Int) else None)

    def write(self, value: float) -> str:
        if self.step:
            return f"{value:.15g}"
        span = self.parameter.high - self.parameter.low
        return number(value, min(abs(value) if self.parameter.log else span, span / 2))

    def position(self, value: float) -> float:
        low, high = self.parameter.low, self.parameter.high
        is_beyond = self.parameter.periodic and low < high and not low <= value <= high
        return low + (value - low) % (high - low) if is_beyond else value

    def fraction(self, value: float) -> float:
        """How far `value` lies from the low end to the high end."""
        low, high, value = self.parameter.low, self.parameter.high, self.position(value)
        if self.parameter.log:
            low, high, value = math.log(low), math.log(high), math.log(value if value > 0 else low)
        return (value - low) / (high - low) if high > low else 0.5

    def grid(self, count: int) -> list[Any]:
        """Up to `count` allowed values, spread evenly from end to end."""
        low, high = self.parameter.low, self.parameter.high
        shares = [index / (count - 1) for index in range(count)]
        values = [low * (high / low) ** share if self.parameter.log else low + (high - low) * share for share in shares]
        if step := self.step:
            last = math.floor((high - low) / step + 1e-9)
            values = [low + step * min(round((value - low) / step), last) for value in values]
        return sorted({min(max(value, low), high) for value in values})

    def bound_reached(self, value: float) -> str | None:
        grid = self.grid(3)
        if self.parameter.periodic or len(grid) < 3:
            return None
        if self.fraction(value) <= _AT_BOUND:
            return "lower"
        return "upper" if self.fraction(value) >= self.fraction(grid[-1]) - _AT_BOUND else None


@dataclass(frozen=True)
class Options:
    """The options of a choice lie at 0, 1, 2, ... on an axis."""

    name: str
    parameter: surefoot.Choice

    @property
    def label(self) -> str:
        return labelled(self.name, self.parameter.unit)

    @property
    def options(self) -> list[str]:
        return [self.write(option) for option in self.parameter.options]

    def write(self, value: object) -> str:
        return spell(value)

    def position(self, value: object) -> float:
        options = enumerate(self.parameter.options)
        return next(index for index, option in options if option == value and type(option) is type(value))

    def fraction(self, value: object) -> float:
        return self.position(value) / max(len(self.parameter.options) - 1, 1)

    def grid(self, count: int) -> list[Any]:
        last = len(self.parameter.options) - 1
        return [
            self.parameter.options[index] for index in sorted({round(last * i / (count - 1)) for i in range(count)})
        ]

    def bound_reached(self, value: object) -> None:
        return None


Dimension = Numbers | Options


def dimensions(parameters: Mapping[str, surefoot.Parameter]) -> dict[str, Dimension]:
    return {
        name: Options(name, parameter) if isinstance(parameter, surefoot.Choice) else Numbers(name, parameter)
        for name, parameter in parameters.items()
    }
