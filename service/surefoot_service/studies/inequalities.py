"""Reads the inequalities that users write: constraints, limits on metrics and filters on trials."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from surefoot_service.studies.checks import check_number, check_text
from surefoot_service.studies.errors import Invalid, hint, shown

_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_COMPARISON = r"<=|>=|==|[<>=≤≥]"
_SPELLINGS = {"≤": "<=", "≥": ">=", "=": "=="}
_MAX_LENGTH = 10_000


@dataclass(frozen=True)
class Inequality:
    """sum(weights[name] * name) <= bound, or < if `strict`."""

    weights: dict[str, float]
    bound: float
    strict: bool


@dataclass(frozen=True)
class Bound:
    """`name operator number`, where the operator is one of <, <=, ==, >= and >."""

    name: str
    operator: str
    number: float


def _label(field: str, text: str) -> str:
    check_text(field, text)
    if len(text) > _MAX_LENGTH:
        raise Invalid(f"{field}: {shown(text)} is longer than the limit of {_MAX_LENGTH:,} characters; shorten it")
    return f"{field}: {shown(text)}"


def read_bounds(field: str, text: str) -> list[Bound]:
    """Reads "power <= 20", "20 >= power" or "0.1 <= height <= 0.3". The name may hold spaces and symbols."""
    label = _label(field, text)
    parts = [part.strip() for part in re.split(f"({_COMPARISON})", text)]
    unreadable = Invalid(f'{label} is not a bound; compare one name with a plain number, as in "power <= 20"')
    if len(parts) not in (3, 5):
        raise unreadable
    bounds = []
    for left, operator, right in zip(parts[0::2], parts[1::2], parts[2::2], strict=False):
        operator = _SPELLINGS.get(operator, operator)
        if not re.fullmatch(f"[-+]?{_NUMBER}", right):
            left, operator, right = right, operator.translate(str.maketrans("<>", "><")), left
        if not left or not re.fullmatch(f"[-+]?{_NUMBER}", right) or re.fullmatch(f"[-+]?{_NUMBER}", left):
            raise unreadable
        check_number(label, float(right))
        bounds.append(Bound(left, operator, float(right)))
    return bounds


def read_linear(field: str, text: str, names: Collection[str]) -> list[Inequality]:
    """Reads "a + 2 * b <= 1", "p1 < p2" or "0 <= a - b / 2 <= 1"."""
    label = _label(field, text)
    sides: list[list[tuple[str, str]]] = [[]]
    operators = []
    for kind, token in _tokens(label, text, names):
        if kind == "comparison":
            operators.append(_SPELLINGS.get(token, token))
            sides.append([])
        else:
            sides[-1].append((kind, token))
    if not operators or "==" in operators:
        raise Invalid(f'{label} is not an inequality; use <= or >=, as in "a + b <= 1"')
    inequalities = []
    for operator, (left, right) in zip(operators, pairwise(_sum(label, side) for side in sides), strict=True):
        small, large = (left, right) if operator.startswith("<") else (right, left)
        weights = {name: small.get(name, 0.0) - large.get(name, 0.0) for name in small | large}
        for weight in weights.values():
            check_number(f"{label}: a coefficient", weight)
        bound = -weights.pop("", 0.0)
        if not any(weights.values()):
            raise Invalid(f"{label} depends on no parameter; name at least one")
        inequalities.append(Inequality({n: w for n, w in weights.items() if w}, bound, "=" not in operator))
    return inequalities


def _tokens(label: str, text: str, names: Collection[str]) -> list[tuple[str, str]]:
    # Longest first, so that a parameter called "lift-front" is not read as a difference.
    spelled = sorted((name for name in names if not re.fullmatch(_NUMBER, name)), key=len, reverse=True)
    known = "|".join(map(re.escape, spelled)) or "(?!)"
    pattern = (
        rf"(?P<name>(?:{known})(?!\w))|(?P<number>{_NUMBER})|(?P<comparison>{_COMPARISON})"
        r"|(?P<sign>[-+])|(?P<product>[*/])|(?P<unknown>\w[\w.]*)|(?P<symbol>\S)"
    )
    tokens = [(match.lastgroup or "", match.group()) for match in re.finditer(pattern, text)]
    for kind, token in tokens:
        if kind == "unknown":
            raise Invalid(f"{label} names {shown(token)}, which is not a parameter; {hint(token, names)}")
        if kind == "symbol":
            raise Invalid(f'{label} holds {shown(token)}; write a plain sum, as in "2 * a - b / 3 <= 1"')
    return tokens


def _sum(label: str, tokens: list[tuple[str, str]]) -> dict[str, float]:
    """The weight of each name on one side of a comparison, and its constant under the empty name."""
    not_linear = Invalid(f'{label} is not linear; add up parameters times numbers, as in "a + 2 * b <= 1"')
    weights: dict[str, float] = {}
    name, weight, dividing, previous = "", 1.0, False, "sign"
    for kind, token in [*tokens, ("end", "")]:
        after_factor = previous in ("name", "number")
        if kind in ("sign", "end") and after_factor:
            weights[name] = weights.get(name, 0.0) + weight
            name, weight, dividing = "", 1.0, False
        if kind == "sign":
            weight = -weight if token == "-" else weight
        elif kind == "product" and after_factor:
            dividing = token == "/"
        elif kind == "number" and not after_factor and (float(token) or not dividing):
            weight = weight / float(token) if dividing else weight * float(token)
        elif kind == "name" and not name and not dividing:
            name = token
        elif not (kind == "end" and after_factor):
            raise not_linear
        previous = kind
    return weights
