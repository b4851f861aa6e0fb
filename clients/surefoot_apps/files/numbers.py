"""Numbers as spreadsheets write them, with decimal commas and thousands marks."""

import math
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from surefoot_apps.files.table import Table
from surefoot_apps.files.values import plain_word

MISSING = frozenset(("", "-", "--", "?", "na", "n/a", "#n/a", "nan", "none", "null", "\u2013", "\u2014"))

_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_STYLES = {
    ".": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}([, '\u2019]\d{3})+)(\.\d*)?(e[-+]?\d+)?"),
    ",": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}([. '\u2019]\d{3})+)(,\d*)?(e[-+]?\d+)?"),
}
_WITHOUT_MARKS = {".": str.maketrans("", "", ", '\u2019"), ",": str.maketrans(",", ".", ". '\u2019")}
_NUMBER_WITH_COMMA = re.compile(r"^\s*[-+\u2212]?[\d. \u00a0\u202f']*,\d+(?:[eE][-+]?\d+)?\s*$", re.MULTILINE)


class Numbers:
    """Reads one table's numbers. A cell such as 1,234 or 1.234 goes by what the other cells prove."""

    def __init__(self, table: Table, decimal: str | None) -> None:
        self._table = table
        self._given = decimal

    def column(self, index: int, excused: Collection[int] = ()) -> list[float | None]:
        """None stands for an empty cell, and for any that is no number in an `excused` row."""
        cells = self._table.columns[index]
        if self._decimal == ".":
            with suppress(ValueError):
                plain: list[float | None] = [float(cell) if cell else None for cell in cells]
                if math.isfinite(sum(filter(None, plain))):
                    return plain
        numbers: list[float | None] = []
        for row, cell in enumerate(cells):
            try:
                numbers.append(self.read(cell))
            except ValueError as error:
                if row not in excused or _EITHER_WAY.fullmatch(cell.strip()):
                    hint = "; if this row is not a run (units, say), delete it" if row in (0, len(cells) - 1) else ""
                    raise self._table.fault(row, index, f"{error}{hint}") from None
                numbers.append(None)
        return numbers

    def is_numeric(self, index: int) -> bool:
        """Whether most of what the column holds are numbers, judged by a sample."""
        cells = self._table.columns[index]
        filled = [cell for cell in map(str.strip, cells) if cell]
        sample = [word for word in map(_tidy, filled[:: len(filled) // 200 + 1]) if word not in MISSING]
        numeric = sum(any(style.fullmatch(word) for style in _STYLES.values()) for word in sample)
        return 2 * numeric > len(sample)

    def read(self, cell: str) -> float | None:
        word = _tidy(cell)
        if word in MISSING:
            return None
        marks = [mark for mark, style in _STYLES.items() if style.fullmatch(word)]
        if _EITHER_WAY.fullmatch(word):
            if self._decimal not in _STYLES:
                raise ValueError(
                    f"the mark in {cell!r} may be for decimals or thousands; pass --decimal . or --decimal ,"
                )
            marks = [self._decimal]
        with suppress(ValueError, IndexError):
            if math.isfinite(number := float(word.translate(_WITHOUT_MARKS[marks[0]]))):
                return number
        raise ValueError(f"{cell!r} is not a finite number")

    @cached_property
    def _decimal(self) -> str:
        """The decimal mark, or "" if the table leaves it in doubt."""
        if self._given:
            return self._given
        texts = ("\n".join(cells) for cells in self._table.columns)
        suspects = [index for index, text in enumerate(texts) if "," in text and _NUMBER_WITH_COMMA.search(text)]
        if not any(map(self.is_numeric, suspects)):
            return "."
        proven: set[str] = set()
        for index in filter(self.is_numeric, range(len(self._table.columns))):
            for word in map(_tidy, set(self._table.columns[index])):
                marks = [mark for mark, style in _STYLES.items() if style.fullmatch(word)]
                proven.update(marks if len(marks) == 1 else ())
        return proven.pop() if len(proven) == 1 else ""


def _tidy(cell: str) -> str:
    return cell.strip().lower() if cell.isascii() else plain_word(cell).replace("\u2212", "-")
