"""Tables for people and JSON for programs. Results go to standard output, and remarks to standard error."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import fields, is_dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

import surefoot
from surefoot_apps.files.records import study_record, trial_record
from surefoot_apps.files.values import spell

if TYPE_CHECKING:
    from rich.progress import Progress

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNFOLDED_WIDTH = 10_000


def printable(text: str) -> str:
    """Shows control characters instead of letting a user's text steer the terminal."""
    return _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def tell_user(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value, default=_as_json))


def _as_json(value: Any) -> Any:
    if isinstance(value, surefoot.Study):
        return study_record(value)
    if isinstance(value, surefoot.Trial):
        return trial_record(value)
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    raise TypeError(f"{type(value).__name__} has no JSON form")


def confirm_done(as_json: bool, subject: object, sentence: str) -> None:
    """What a command that changes something prints."""
    if as_json:
        print_json(subject)
    else:
        say(sentence)


def print_table(header: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(Text(printable(name)), overflow="fold") for name in header or ("", "")]
    table = Table(*columns, box=None, pad_edge=False, show_header=header is not None)
    for row in rows:
        table.add_row(*(Text(printable(brief(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else _UNFOLDED_WIDTH).print(table)


def print_settings(settings: dict[str, Any], definition: surefoot.Definition) -> None:
    """With every digit, since someone may copy them."""
    declared = {**definition.parameters, **definition.context}
    print_table(None, [(name, f"{spell(value)} {declared[name].unit}".rstrip()) for name, value in settings.items()])


def brief(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e12 else f"{value:.5g}"
    return "" if value is None else spell(value)


def estimate(value: surefoot.Estimate, unit: str = "") -> str:
    return f"{brief(value.mean)} {unit}".rstrip() + f" (90% between {brief(value.low)} and {brief(value.high)})"


def when(time: float) -> str:
    return datetime.fromtimestamp(time).strftime("%Y-%m-%d %H:%M")


def progress_bar() -> "Progress":
    """Drawn on standard error, and only if that is a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    return Progress(
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
