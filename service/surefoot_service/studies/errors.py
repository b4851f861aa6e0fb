"""The ways in which a call is refused. Each message names the field, the value and the remedy."""

import difflib
from collections.abc import Iterable


class Refusal(Exception):
    """Nothing was stored."""


class Invalid(Refusal):
    """The request is wrong, or passes a limit."""


class NotFound(Refusal):
    """There is no such study or trial."""


class Conflict(Refusal):
    """Something else is already there."""


class WrongState(Refusal):
    """The study or trial is not in a state for this."""


def shown(value: object) -> str:
    """A value as a message quotes it: short, and a whole number without its `.0`."""
    text = repr(value)
    if isinstance(value, float):
        return text.removesuffix(".0")
    return text if len(text) <= 120 else text[:117] + "..."


def hint(wrong: object, right: Iterable[object]) -> str:
    """The remedy for an unknown name: the closest right one, or else some of them."""
    candidates = list(right)
    spellings = {str(candidate).lower(): candidate for candidate in candidates}
    if close := difflib.get_close_matches(str(wrong).lower()[:200], spellings, n=1):
        return f"did you mean {shown(spellings[close[0]])}?"
    if not candidates:
        return "there are none"
    return "use one of " + ", ".join(map(shown, candidates[:12])) + (", ..." if len(candidates) > 12 else "")
