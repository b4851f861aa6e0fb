"""A log as columns of text, from CSV as people and spreadsheets save it, or from JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

import surefoot
from surefoot_apps.files.names import fold, split_unit
from surefoot_apps.files.strays import NUMERIC, Sieve
from surefoot_apps.files.values import spell

_SEPARATORS = "\t;,| "
_LINES_ABOVE_HEADER = 200
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


@dataclass
class Table:
    """`lines` gives each row's line in the file. `remarks` says what was passed over, or taken to mean what.

    `units` holds, by column, what a row of units below the header gave.
    """

    header: list[str]
    columns: list[Sequence[str]]
    lines: list[int]
    remarks: list[str] = field(default_factory=list)
    units: dict[int, str] = field(default_factory=dict)

    def unit(self, column: int) -> str:
        return split_unit(self.header[column])[1] or self.units.get(column, "")

    def fault(self, row: int, column: int, problem: object) -> surefoot.InvalidArgument:
        return surefoot.InvalidArgument(f"line {self.lines[row]}, column {self.header[column]!r}: {problem}")


def read_text(path: Path, encoding: str | None) -> str:
    if path.suffix.lower() in _WORKBOOKS:
        raise surefoot.InvalidArgument("this is a workbook; save its sheet as CSV, and import that")
    try:
        with path.open(encoding=encoding or "utf-8-sig", newline="") as file:
            text = file.read()
    except OSError as error:
        raise surefoot.InvalidArgument(f"cannot read it: {error.strerror}") from None
    except (UnicodeError, LookupError):
        raise surefoot.InvalidArgument(
            f"it is not {encoding or 'UTF-8'} text; save it as UTF-8, or name its encoding: --encoding cp1252 or utf-16"
        ) from None
    if not text or text.isspace():
        raise surefoot.InvalidArgument("the file is empty")
    return text


def is_json(text: str) -> bool:
    return re.match(r"(\s*(//|#|```).*)*\s*(\{|\[\s*[{\]])", text[:10_000]) is not None


def json_records(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line number; in one JSON array, with its place instead."""
    lines = [text] if text.lstrip().startswith("[") else _lines(text)
    for number, line in enumerate(lines, 1):
        if line.isspace() or line.lstrip().startswith(("//", "#", "```")):
            continue
        try:
            content = json.loads(line)
        except json.JSONDecodeError as error:
            place = f"line {number + (error.lineno - 1 if line is text else 0)}, character {error.colno}"
            raise surefoot.InvalidArgument(f"{place}: {error.msg}; write one whole JSON object a line") from None
        except (ValueError, RecursionError) as error:
            raise surefoot.InvalidArgument(f"line {number}: {error}") from None
        for place_of_record, record in enumerate(content, 1) if line is text else [(number, content)]:
            if not isinstance(record, dict):
                raise surefoot.InvalidArgument(f"line {place_of_record} is not a JSON object")
            yield place_of_record, record


def read_table(text: str, names: Collection[str], options: Collection[str] = ()) -> Table:
    """The study's `names` tell the header from a title above it, and its choices' `options` a run from a summary."""
    return _json_table(text) if is_json(text) else _csv_table(text, set(map(fold, names)), options)


def _json_table(text: str) -> Table:
    lines, rows = [], []
    for line, record in json_records(text):
        lines.append(line)
        rows.append(_flatten(record))
    header = list(dict.fromkeys(chain.from_iterable(rows)))
    return Table(header, [[row.get(name, "") for row in rows] for name in header], lines)


def _flatten(record: dict[str, Any]) -> dict[str, str]:
    """{"params": {"x": 1}} gives the column x, or params.x if x is taken."""
    cells = {name: _cell(value) for name, value in record.items() if not isinstance(value, dict)}
    if len(cells) < len(record):
        for group, members in record.items():
            for name, value in members.items() if isinstance(members, dict) else ():
                cells[f"{group}.{name}" if name in cells else name] = _cell(value)
    return cells


def _cell(value: object) -> str:
    return repr(value) if type(value) is float else "" if value is None else spell(value)


def _lines(text: str) -> Iterator[str]:
    """Splits only at line ends, unlike `splitlines`, and takes a quarter of the memory of `StringIO`."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="")


def _records(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _csv_table(text: str, expected: set[str], options: Collection[str]) -> Table:
    csv.field_size_limit(2**31 - 1)
    separator, header_line, header = _find_header(text, expected)
    reader = _records(islice(_lines(text), header_line, None), separator)
    rows, line = {}, header_line + 1
    try:
        for row in reader:
            rows[line] = row
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise surefoot.InvalidArgument(f"line {line}: {error}; look for a stray or unclosed quote") from None
    sieve = Sieve(header, separator, options)
    rows = sieve.runs(rows)
    names = [name.strip() for name in (header[0].lstrip("#%") or header[0], *header[1:])]
    columns = list(zip(*rows.values(), strict=True)) or [()] * len(header)
    return Table(names, list(columns), list(rows), sieve.remarks, sieve.units)


def _find_header(text: str, expected: set[str]) -> tuple[str, int, list[str]]:
    """The separator, line and cells of the first row that looks most like a header."""
    top = list(islice(_lines(text[: 1 << 20]), _LINES_ABOVE_HEADER))
    candidates = []
    for rank, separator in enumerate(_SEPARATORS):
        for number, line in enumerate(top, 1):
            with suppress(csv.Error):
                line = line.strip().removeprefix("#").strip() if separator == " " else line
                cells: list[str] = next(_records([line], separator), [])
                names = {cell.strip() for cell in cells if not NUMERIC.fullmatch(cell)} - {""}
                matches = sum(not expected.isdisjoint((fold(name), fold(split_unit(name)[0]))) for name in names)
                has_numbers = any(map(NUMERIC.fullmatch, cells))
                # Any sentence splits at its spaces, so they count only where no other separator does.
                is_split = len(names) > 1 and not has_numbers and separator != " "
                score = (is_split and matches > 0, matches, is_split, not has_numbers, len(names), -number, -rank)
                candidates.append((score, separator, number, cells))
    if not candidates:
        raise surefoot.InvalidArgument("line 1: cannot read a header; look for a stray or unclosed quote")
    return max(candidates)[1:]
