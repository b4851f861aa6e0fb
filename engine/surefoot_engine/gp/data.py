"""What models learn from, checked once at the door."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .algebra import Array

Rows = slice | NDArray[np.intp] | NDArray[np.bool_]


def _inputs(x: ArrayLike) -> Array:
    inputs = np.array(x, dtype=float)
    if inputs.ndim != 2:
        raise ValueError(f"x has shape {inputs.shape}: give one row per point, such as x[:, None] for a single input")
    if not np.isfinite(inputs).all():
        raise ValueError("x holds NaN or infinity: drop those rows")
    return inputs


def _per_row(name: str, values: ArrayLike, rows: int) -> Array:
    column = np.array(values, dtype=float)
    if column.shape not in ((), (rows,)):
        raise ValueError(f"{name} has shape {column.shape}: give one number for each of the {rows} rows of x")
    if not np.isfinite(column).all():
        raise ValueError(f"{name} holds NaN or infinity: drop those rows")
    return column if column.ndim else np.full(rows, column)


@dataclass(frozen=True, eq=False, init=False)
class Observations:
    """Targets y at inputs x. Each y is the mean of `count` runs, and has noise variance noise / count + `variance`."""

    x: Array
    y: Array
    variance: Array
    count: Array

    def __init__(self, x: ArrayLike, y: ArrayLike, variance: ArrayLike = 0.0, count: ArrayLike = 1.0) -> None:
        object.__setattr__(self, "x", _inputs(x))
        for name, values in (("y", y), ("variance", variance), ("count", count)):
            object.__setattr__(self, name, _per_row(name, values, len(self.x)))
        if (self.variance < 0).any() or (self.count <= 0).any():
            raise ValueError("every variance must be 0 or more, and every count more than 0")

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Rows) -> Self:
        return type(self)(self.x[rows], self.y[rows], self.variance[rows], self.count[rows])

    def __add__(self, other: Self) -> Self:
        return type(self)(*(np.concatenate([values, vars(other)[name]]) for name, values in vars(self).items()))

    def noise(self, learned: float) -> Array:
        """The noise variance of each target."""
        return learned / self.count + self.variance


@dataclass(frozen=True, eq=False, init=False)
class Labels:
    """Two-class labels at inputs x: True or 1 for one class, and False, 0 or -1 for the other. `y` holds 1 and -1."""

    x: Array
    y: Array

    def __init__(self, x: ArrayLike, y: ArrayLike) -> None:
        object.__setattr__(self, "x", _inputs(x))
        labels = _per_row("y", y, len(self.x))
        if (labels != np.sign(labels)).any() or ((labels == 0).any() and (labels < 0).any()):
            raise ValueError(f"y holds {np.unique(labels)[:5]}: use True and False, 1 and 0, or 1 and -1")
        object.__setattr__(self, "y", np.where(labels > 0, 1.0, -1.0))

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Rows) -> Self:
        return type(self)(self.x[rows], self.y[rows])

    def __add__(self, other: Self) -> Self:
        return type(self)(np.concatenate([self.x, other.x]), np.concatenate([self.y, other.y]))


def some_rows(total: int, most: int) -> NDArray[np.intp]:
    """At most that many rows, drawn at random so that no pattern in their order matters, but the same every time."""
    if most < 1:
        raise ValueError(f"rows is {most}: it must be at least 1")
    return np.sort(np.random.default_rng(0).permutation(total)[:most])
