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
from surefoot_apps.files.values import spell

_SEPARATORS = "\t;,| "
_LINES_ABOVE_HEADER = 200
_NUMERIC = re.compile(r"\s*[-+]?[.,]?\d[\d.,:/ eE+-]*")
_SUMMARY = re.compile(r"\W*(grand )?(totals?|sum|summe|average|avg|mean|median|std ?dev|min|max)\W*", re.IGNORECASE)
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
    return _json_table(text) if is_json(text) else _csv_table(text, set(map(fold, names)), set(map(fold, options)))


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


def _csv_table(text: str, expected: set[str], options: set[str]) -> Table:
    csv.field_size_limit(2**31 - 1)
    separator, header_line, header = _find_header(text, expected)
    reader, width = _records(islice(_lines(text), header_line, None), separator), len(header)
    rows, lines, line = [], [], header_line + 1
    try:
        for row in reader:
            first = row[0] if row else ""
            if len(row) != width or not first or first == header[0] or first[0] in "#`":
                row = _tidy(row, header, line)
            if row:
                rows.append(row)
                lines.append(line)
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise surefoot.InvalidArgument(f"line {line}: {error}; look for a stray or unclosed quote") from None
    remarks, units = [], {}
    if _starts_with_units(rows, options):
        units = {index: unit for index, cell in enumerate(rows.pop(0)) if (unit := cell.strip(" []()-"))}
        remarks.append(f"Line {lines.pop(0)} ({', '.join(units.values())}) is left out, as units.")
    remarks += _drop_summary_rows(rows, lines, options)
    names = [name.strip() for name in (header[0].lstrip("#%") or header[0], *header[1:])]
    return Table(names, list(zip(*rows, strict=True)) or [()] * width, lines, remarks, units)


def _find_header(text: str, expected: set[str]) -> tuple[str, int, list[str]]:
    """The separator, line and cells of the first row that looks most like a header."""
    top = list(islice(_lines(text[: 1 << 20]), _LINES_ABOVE_HEADER))
    candidates = []
    for rank, separator in enumerate(_SEPARATORS):
        for number, line in enumerate(top, 1):
            with suppress(csv.Error):
                line = line.strip().removeprefix("#").strip() if separator == " " else line
                cells: list[str] = next(_records([line], separator), [])
                names = {cell.strip() for cell in cells if not _NUMERIC.fullmatch(cell)} - {""}
                matches = sum(not expected.isdisjoint((fold(name), fold(split_unit(name)[0]))) for name in names)
                has_numbers = any(map(_NUMERIC.fullmatch, cells))
                # Any sentence splits at its spaces, so they count only where no other separator does.
                is_split = len(names) > 1 and not has_numbers and separator != " "
                score = (is_split and matches > 0, matches, is_split, not has_numbers, len(names), -number, -rank)
                candidates.append((score, separator, number, cells))
    if not candidates:
        raise surefoot.InvalidArgument("line 1: cannot read a header; look for a stray or unclosed quote")
    return max(candidates)[1:]


def _tidy(row: list[str], header: list[str], line: int) -> list[str]:
    """Gives an odd row the header's width, or no cells if it holds no run: blank, a comment, the header again."""
    if row == header or not "".join(row).strip():
        return []
    if row[0].startswith("```") or (row[0].startswith("#") and len(row) != len(header)):
        return []
    if "".join(row[len(header) :]).strip():
        raise surefoot.InvalidArgument(
            f"line {line} has {len(row)} cells, but the header has {len(header)}; put quotes around a cell that holds "
            "the separator, such as a number with a decimal comma"
        )
    return (row + [""] * len(header))[: len(header)]


def _starts_with_units(rows: list[list[str]], options: set[str]) -> bool:
    """A first row with no number and no option of a choice holds no settings."""
    if len(rows) < 2 or any(_NUMERIC.fullmatch(cell) or fold(cell) in options for cell in rows[0]):
        return False
    return sum(bool(_NUMERIC.fullmatch(cell)) for cell in rows[1]) >= 2


def _drop_summary_rows(rows: list[list[str]], lines: list[int], options: set[str]) -> list[str]:
    """A last row that starts with "Total" or the like is not a run.

    It is one if that word is a choice's option, or stands higher in its column too, as the name Max may.
    """
    remarks = []
    while len(rows) > 1:
        column, label = next((index, cell) for index, cell in enumerate(rows[-1]) if cell.strip())
        if not _SUMMARY.fullmatch(label) or fold(label) in options or any(row[column] == label for row in rows[:-1]):
            break
        rows.pop()
        remarks.append(f"Line {lines.pop()} ({label.strip()}) is left out, as a summary.")
    return remarks
