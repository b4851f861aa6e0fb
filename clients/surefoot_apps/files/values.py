"""Single values to text and back."""

import math
import unicodedata
from collections.abc import Callable
from contextlib import suppress

import surefoot
from surefoot.space import Value
from surefoot_apps.files.names import listed

FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "on", "x", "wahr", "ja", "vrai", "oui", "✓", "✔"), True)
FLAGS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "off", "falsch", "nein", "faux", "non", "✗", "✘"), False)


def spell(value: object) -> str:
    """With every digit, and as most programs read it: true and false, and 5 for 5.0."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def plain_word(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()


def read_number(field: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        advice = "write it with a decimal point and no thousands marks" if "," in text else "give a number"
        raise surefoot.InvalidArgument(f"{field} is {text!r}; {advice}") from None


def guess_value(text: str) -> Value:
    for kind in (int, float):
        with suppress(ValueError):
            if math.isfinite(number := kind(text)):
                return number
    return {"true": True, "false": False}.get(text, text)


def read_value(name: str, text: str, parameter: surefoot.Parameter) -> Value:
    if not isinstance(parameter, surefoot.Choice):
        return read_number(name, text)
    try:
        return read_option(text, parameter)
    except ValueError as error:
        raise surefoot.InvalidArgument(f"{name}: {error}") from None


def read_option(text: str, choice: surefoot.Choice, as_number: Callable[[str], float | None] = float) -> Value:
    """The option as it is spelled, or else the only one that the text can mean."""
    exact = [option for option in choice.options if spell(option) == text]
    if exact:
        return exact[0]
    word, number = plain_word(text), None
    with suppress(ValueError):
        number = as_number(text)

    def is_meant(option: Value) -> bool:
        if isinstance(option, str):
            return plain_word(option) == word
        return option == (FLAGS.get(word) if isinstance(option, bool) else number)

    meant = list(filter(is_meant, choice.options))
    if len(meant) != 1:
        options = listed([spell(option) for option in choice.options])
        raise ValueError(f"{text!r} is not one of {options}; correct it, or add it with `surefoot edit --add-choice`")
    return meant[0]
