"""Checks of Python types, made before a value goes on the wire. The server judges the values themselves."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

from surefoot.errors import InvalidArgument


def wrong(field: str, value: object, wanted: str) -> InvalidArgument:
    return InvalidArgument(f"{field} is {reprlib.repr(value)} ({type(value).__name__}); give {wanted}")


def plain(value: Any) -> Any:
    """Turns a scalar of numpy or of a tensor library into Python's own. A masked one has no value."""
    if getattr(value, "ndim", None) != 0:
        return value
    return math.nan if getattr(value, "mask", False) else value.item()


def by_name(value: Any) -> Any:
    """Turns a named tuple, a numpy record or a labelled series into a mapping, and a data frame into a list of them."""
    if hasattr(value, "columns") and hasattr(value, "to_dict"):
        return value.to_dict("records")
    if hasattr(value, "_asdict"):
        return value._asdict()
    if (fields := getattr(getattr(value, "dtype", None), "names", None)) and value.ndim == 0:
        return {name: value[name] for name in fields}
    is_labelled = hasattr(value, "to_dict") and any(isinstance(name, str) for name in getattr(value, "index", ()))
    return value.to_dict() if is_labelled else value


def number(field: str, value: object) -> float:
    if type(value) is float:
        return value
    scalar = plain(value)
    if isinstance(scalar, (bool, str)) or not hasattr(scalar, "__float__"):
        raise wrong(field, value, "a number")
    try:
        return float(scalar)
    except (TypeError, ValueError, OverflowError):
        raise wrong(field, value, "one real number that fits in a float") from None


def integer(field: str, value: object, bits: int = 64) -> int:
    scalar = plain(value)
    if isinstance(scalar, float) and scalar.is_integer():
        scalar = int(scalar)
    if isinstance(scalar, bool) or not isinstance(scalar, int):
        raise wrong(field, value, "a whole number")
    if abs(scalar) >= 2 ** (bits - 1):
        raise wrong(field, value, f"a whole number below 2**{bits - 1}")
    return scalar


def flag(field: str, value: object) -> bool:
    scalar = plain(value)
    if not isinstance(scalar, bool):
        raise wrong(field, value, "true or false")
    return scalar


def text(field: str, value: object) -> str:
    if not isinstance(value, str):
        raise wrong(field, value, "text")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise wrong(field, value, "valid Unicode text") from None
    return value


def sequence(field: str, value: Any) -> list[Any]:
    value = plain(value)
    if isinstance(value, (str, bytes, Mapping)) or not isinstance(value, Iterable):
        raise wrong(field, value, "a list")
    return list(value)


def texts(field: str, value: object) -> list[str]:
    """One text stands for a list of one."""
    return [text(field, item) for item in ([value] if isinstance(value, str) else sequence(field, value))]


def named(field: str, value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise wrong(field, value, "a mapping of names to values")
    for name in value:
        text(f"a name in {field}", name)
    return value


def numbers(field: str, value: object) -> dict[str, float]:
    return {name: number(f"{field}.{name}", item) for name, item in named(field, value).items()}


def one_of(field: str, value: object, words: Iterable[str]) -> str:
    words = list(words)
    if not isinstance(value, str) or value not in words:
        raise wrong(field, value, "one of " + ", ".join(words))
    return value
