"""A first study file for a log, for its owner to check."""

import re
from collections.abc import Sequence
from pathlib import Path

import surefoot
from surefoot_apps.files.columns import Choices, Columns
from surefoot_apps.files.flags import may_mark_failures
from surefoot_apps.files.names import listed, split_unit
from surefoot_apps.files.study_file import write_study_file
from surefoot_apps.files.table import read_table, read_text

_MOST_OPTIONS = 20
_LOG_RATIO = 1000


def draft_study(path: Path, name: str, choices: Choices, maximize: str | None, minimize: str | None) -> str:
    """The columns before the objective become parameters, over the ranges that the log covers."""
    named = maximize or minimize
    table = read_table(read_text(path, choices.encoding), [named] if named else [])
    if not table.lines:
        raise surefoot.InvalidArgument("there are no rows to draft a study from")
    columns = Columns(table, choices)
    renamed = {columns.take(column): new for column, new in choices.map}
    for column in choices.metric:
        columns.take(column)
    objective = columns.take(named) if named and named not in renamed.values() else None
    objective = next((index for index, new in renamed.items() if new == named), objective)
    columns.take_conventional("")

    remarks = ["Drafted from a log: check the ranges, which are only those that it covers."]
    flags = [index for index in columns.free if may_mark_failures(table.columns[index])]
    remarks += [f"{table.header[index]} may mark failed runs, so it is no parameter here." for index in flags]
    inputs = sorted({*columns.free, *renamed} - {*flags, objective})
    if objective is None:
        objective = next((index for index in reversed(inputs) if columns.numbers.is_numeric(index)), None)
        if objective is None:
            raise surefoot.InvalidArgument(f"no column of numbers to maximize among {listed(table.header)}")
        inputs.remove(objective)
        remarks.append("The objective is a guess, the last column of numbers: check it, and whether to minimize it.")
    inputs = [index for index in inputs if index < objective] or inputs

    parameters = {}
    for index in inputs:
        if parameter := _parameter(columns, index):
            parameters[renamed.get(index) or _name(table.header[index])] = parameter
        else:
            remarks.append(f"{table.header[index]} is left out: it never changes, or is free text.")
    if not parameters:
        raise surefoot.InvalidArgument(f"no column that could be a parameter among {listed(table.header)}")
    metric = renamed.get(objective) or _name(table.header[objective])
    unit = table.unit(objective)
    definition = surefoot.Definition(parameters, None if minimize else metric, metric if minimize else None, unit)
    return "".join(f"# {' '.join(remark.split())}\n" for remark in remarks) + write_study_file(name, definition)


def _name(column: str) -> str:
    """Without its unit and spaces, so that it suits a constraint or a command line."""
    return re.sub(r"[\s-]+", "_", split_unit(column)[0])


def _parameter(columns: Columns, index: int) -> surefoot.Parameter | None:
    cells: Sequence[str] = columns.table.columns[index]
    unit = columns.table.unit(index)
    if not columns.numbers.is_numeric(index):
        options = list({cell.strip().casefold(): cell.strip() for cell in reversed(cells) if cell.strip()}.values())
        return surefoot.Choice(sorted(options), unit) if 1 < len(options) <= _MOST_OPTIONS else None
    values = [value for value in columns.numbers.column(index) if value is not None]
    low, high = min(values), max(values)
    log = low > 0 and high / low >= _LOG_RATIO and sorted(values)[len(values) // 2] < high / 10
    if low == high:
        return None
    if all(re.fullmatch(r"\s*[-+]?\d*\s*", cell) for cell in cells):
        return surefoot.Int(int(low), int(high), log, unit=unit)
    return surefoot.Float(low, high, log, unit=unit)
