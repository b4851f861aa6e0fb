"""Names as people write them."""

import difflib
import re
import unicodedata
from collections.abc import Collection

import surefoot

_UNIT = re.compile(r"(?P<name>.*?\S)\s*(?:\[(?P<square>[^\[\]]*)\]|\((?P<round>[^()]*)\))", re.DOTALL)
_LISTED = 12


def fold(name: str) -> str:
    """What is left without letter case, spaces and joining marks."""
    return re.sub(r"[\s_\-.#']+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def split_unit(name: str) -> tuple[str, str]:
    """ "speed [m/s]" gives ("speed", "m/s")."""
    parts = _UNIT.fullmatch(name)
    return (parts["name"], (parts["square"] or parts["round"] or "").strip()) if parts else (name, "")


def listed(names: Collection[str]) -> str:
    return ", ".join(list(names)[:_LISTED]) + (", ..." if len(names) > _LISTED else "")


def closest(name: str, known: Collection[str]) -> str:
    """A sentence with the likely fix."""
    by_fold = {fold(each): each for each in known}
    near = difflib.get_close_matches(fold(name), by_fold, n=1)
    if near:
        return f"did you mean {by_fold[near[0]]}?"
    return f"choose from {listed(known)}." if known else "there is none."


def find_name(name: str, known: Collection[str], kind: str) -> str:
    if name in known:
        return name
    alike = [each for each in known if fold(each) == fold(name)]
    if len(alike) != 1:
        raise surefoot.InvalidArgument(f"unknown {kind} {name!r}; {closest(name, known)}")
    return alike[0]
