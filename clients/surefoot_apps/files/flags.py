"""Columns that mark the runs that failed."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass

from surefoot_apps.files.names import listed
from surefoot_apps.files.numbers import MISSING
from surefoot_apps.files.table import Table
from surefoot_apps.files.values import FLAGS, plain_word

_FAILURES = {
    "fell",
    "fall",
    "fallen",
    "fail",
    "failed",
    "failure",
    "crash",
    "crashed",
    "error",
    "timeout",
    "infeasible",
}
_SUCCESSES = {"ok", "okay", "good", "pass", "passed", "success", "complete", "completed", "done", "feasible", "walked"}
_DENIAL = re.compile(rf"(no|not|did not|didn't) ({'|'.join(_FAILURES)})s?\b")


def may_mark_failures(cells: Sequence[str]) -> bool:
    words = {_word(cell) for cell in set(cells)} - MISSING
    return bool(words) and (words <= FLAGS.keys() or not words.isdisjoint(_FAILURES | _SUCCESSES))


@dataclass(frozen=True)
class Flag:
    """The run was feasible (or else infeasible) where this column is true, or where it holds one of `values`."""

    column: int
    feasible: bool
    values: tuple[str, ...] = ()

    def reasons(self, table: Table) -> list[str | None]:
        """For each row, why it is infeasible, or None."""
        cells = table.columns[self.column]
        distinct = list(dict.fromkeys(cells))
        words = {_word(cell) for cell in distinct}
        self._check_values(table, words)
        meanings = {}
        for cell in distinct:
            try:
                meanings[cell] = self._reason(table.header[self.column], cell.strip(), words)
            except ValueError as error:
                raise table.fault(cells.index(cell), self.column, error) from None
        if self.values and not self.feasible:
            passed = {_word(cell) for cell, reason in meanings.items() if reason is None}
            if unknown := sorted(passed - _SUCCESSES - MISSING - FLAGS.keys()):
                name = table.header[self.column]
                table.remarks.append(f"Runs count as feasible where {name!r} is: {listed(unknown)}.")
        return [meanings[cell] for cell in cells]

    def _check_values(self, table: Table, words: set[str]) -> None:
        """A mistyped value would turn falls into successes, or the reverse. But a log may hold no fall at all."""
        given = {_word(value): value for value in self.values}
        absent = [word for word in given if not any(_same(word, each) for each in words)]
        others = words - given.keys()
        for word in absent:
            problem = f"no row holds {given[word]!r}"
            if self.feasible and words:
                raise table.fault(0, self.column, f"{problem}, so every run would be infeasible")
            unmarked = sorted(others & _FAILURES) if len(absent) == len(given) else []
            if likely := difflib.get_close_matches(word, others - _SUCCESSES, n=1, cutoff=0.8) or unmarked:
                advice = f"did you mean {likely[0]!r}? If no run failed, --ignore the column"
                raise table.fault(0, self.column, f"{problem}; {advice}")

    def _reason(self, name: str, cell: str, words: set[str]) -> str | None:
        word = _word(cell)
        stated = cell if word in _FAILURES else f"{name} = {cell}" if cell else f"no {name}"
        if self.values:
            return None if any(_same(_word(value), word) for value in self.values) == self.feasible else stated
        if word in FLAGS:
            return None if FLAGS[word] == self.feasible else stated
        if word in _FAILURES or word in _SUCCESSES:
            return None if word in _SUCCESSES else stated
        if word in MISSING and not self.feasible:
            return None
        # A column that is filled in for some runs only: ticks for the good ones, or reasons for the bad ones.
        if self.feasible and word in MISSING and all(FLAGS.get(each) for each in words - MISSING):
            return stated
        if not self.feasible and (_word(name) == "infeasible" or (words & MISSING and not _DENIAL.match(word))):
            return cell
        option = "--feasible" if self.feasible else "--infeasible"
        raise ValueError(f"{cell!r} is neither true nor false; name the value that is meant: {option} '{name}=VALUE'")


def _word(cell: str) -> str:
    """ "No." is no, and "1,00" is 1."""
    return re.sub(r"(?<=\w)[.,]0*$", "", plain_word(cell))


def _same(word: str, other: str) -> bool:
    return FLAGS.get(word, word) == FLAGS.get(other, other)
