"""Rows below a CSV header that hold no run, or whose cells may have slipped into other columns."""

import re
from collections.abc import Collection

import surefoot
from surefoot_apps.files.names import fold, listed

Rows = dict[int, list[str]]
"""Cells, by the line on which their row begins."""

NUMERIC = re.compile(r"\s*[-+]?[.,]?\d[\d.,:/ eE+-]*")

_SUMS = r"(grand )?(sub)?totals?|summe"
_STATISTICS = r"sum|average|avg|mean|median|count|variance|sd|std|std?\.? ?dev|standard deviation"
_TOTAL = re.compile(rf"\W*({_SUMS})\W*", re.IGNORECASE)
_SUMMARY = re.compile(rf"\W*({_STATISTICS}|min|max|minimum|maximum)\W*", re.IGNORECASE)
_PERHAPS_SUMMARY = re.compile(rf"\W*(\S+ )?({_SUMS}|{_STATISTICS})( \S+)?\W*", re.IGNORECASE)
_FORMULA_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]")
_SPLIT_NUMBER = re.compile(r"(^|,)[-+]?\d+,\d+,")


def may_label_summary(cell: str) -> bool:
    return _PERHAPS_SUMMARY.fullmatch(cell) is not None


class Sieve:
    """Keeps the runs. A cell that is one of the study's `options` is a setting, whatever else it looks like."""

    def __init__(self, header: list[str], separator: str, options: Collection[str]) -> None:
        self._header, self._separator = header, separator
        self._options, self._folded_options = set(options), set(map(fold, options))
        self.remarks: list[str] = []
        self.units: dict[int, str] = {}

    def runs(self, rows: Rows) -> Rows:
        """Each has a cell for every column."""
        rows = {line: row for line, row in rows.items() if any(map(str.strip, row))}
        for find in (self._headers, self._comments, self._units):
            for line in find(rows):
                del rows[line]
        self._even_out(rows)
        for line, label in self._summaries(rows).items():
            del rows[line]
            self.remarks.append(f"Line {line} ({label.strip()}) is left out, as a summary.")
        return rows

    def _headers(self, rows: Rows) -> list[int]:
        """The header comes again where logs were joined."""
        first, names = self._header[0].strip().casefold(), _folded(self._header)
        return [line for line, row in rows.items() if row[0].strip().casefold() == first and _folded(row) == names]

    def _comments(self, rows: Rows) -> list[int]:
        """A run may begin with # too: with a spreadsheet's error, with an option, or if that is how runs are named."""
        marked = {line: row[0] for line, row in rows.items() if row[0].startswith(("#", "```"))}
        if not marked:
            return []
        shaped = [line for line in marked if len(rows[line]) == len(self._header)]
        runs = {line for line in shaped if marked[line] in self._options or _FORMULA_ERROR.fullmatch(marked[line])}
        if not any(row[0].strip().isdigit() for row in rows.values()):
            runs.update(line for line in shaped if marked[line][1:].strip().isdigit())
        if len(marked) == len(rows):
            runs.update(line for line in shaped if not marked[line].startswith("# "))
        if struck := [str(line) for line in shaped if line not in runs]:
            self.remarks.append(f"Lines left out as comments: {listed(struck)}.")
        return [line for line in marked if line not in runs]

    def _units(self, rows: Rows) -> list[int]:
        """A first row with no number and no option holds no settings. It too comes again where logs were joined."""
        if len(rows) < 2:
            return []
        (line, first), (_, second), *_ = rows.items()
        has_setting = any(NUMERIC.fullmatch(cell) or fold(cell) in self._folded_options for cell in first)
        if has_setting or sum(bool(NUMERIC.fullmatch(cell)) for cell in second) < 2:
            return []
        self.units = {index: unit for index, cell in enumerate(first) if (unit := cell.strip(" []()-"))}
        self.remarks.append(f"Line {line} ({', '.join(self.units.values())}) is left out, as units.")
        return [line for line, row in rows.items() if row == first]

    def _even_out(self, rows: Rows) -> None:
        width = len(self._header)
        odd = {line: row for line, row in rows.items() if len(row) != width}
        is_ragged = len(set(map(len, rows.values()))) > 1
        for line, row in odd.items():
            problem = f"line {line} has {len(row)} cells, but the header has {width}"
            # An empty last cell is harmless, unless a decimal comma has pushed it past the last column.
            may_be_pushed = is_ragged and self._separator == "," and _SPLIT_NUMBER.search(",".join(row))
            if len(row) > width and (may_be_pushed or "".join(row[width:]).strip()):
                raise surefoot.InvalidArgument(
                    f"{problem}; put quotes around a cell that holds the separator, such as a number with a decimal "
                    "comma"
                )
            rows[line] = (row + [""] * width)[:width]
        if self._separator == " ":
            _check_gaps(rows)

    def _summaries(self, rows: Rows) -> dict[int, str]:
        """A total may stand anywhere. Max or Mean may also name a person or a method, so they count only at the end."""
        labels = {line: next(filter(str.strip, row)) for line, row in rows.items()}
        words = {label for label in set(labels.values()) if _TOTAL.fullmatch(label) or _SUMMARY.fullmatch(label)}
        words = {word for word in words if fold(word) not in self._folded_options}
        found = {line: label for line, label in labels.items() if label in words and _TOTAL.fullmatch(label)}
        others = [line for line in labels if line not in found]
        while len(others) > 1 and (label := labels[others[-1]]) in words:
            line = others.pop()
            column = rows[line].index(label)
            if any(rows[above][column] == label for above in others):
                break
            found[line] = label
        return dict(sorted(found.items()))


def _check_gaps(rows: Rows) -> None:
    """Spaces do not show which cell is empty. Text in the last column may be left out, as no number passes for it."""
    ends_in_text = not any(NUMERIC.fullmatch(row[-1]) for row in rows.values())
    for line, row in rows.items():
        if not row[-1] and not (ends_in_text and row[-2]):
            raise surefoot.InvalidArgument(
                f"line {line} has too few cells, and spaces do not show which are empty; write - in each empty cell"
            )


def _folded(cells: list[str]) -> list[str]:
    return [fold(cell) for cell in cells if cell.strip()]
