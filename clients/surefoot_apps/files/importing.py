"""Turns a log, or an export, into a study's trials."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import surefoot
from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_apps.files.batches import read_ahead
from surefoot_apps.files.columns import Choices, Columns
from surefoot_apps.files.records import read_trial_record
from surefoot_apps.files.rows import Rows
from surefoot_apps.files.table import is_json, json_records, read_table, read_text
from surefoot_apps.files.values import spell


@dataclass
class Log:
    """`trials` yields about `size` trials, once, each with its line in the file."""

    trials: Iterable[tuple[int, pb.Trial]]
    size: int
    remarks: list[str] = field(default_factory=list)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except surefoot.InvalidArgument as error:
        raise surefoot.InvalidArgument(f"{path}: {error}") from None


def read_log(path: Path, study: surefoot.Study, choices: Choices) -> Log:
    definition = study.definition
    text = read_text(path, choices.encoding)
    if is_json(text) and {"key", "params", "runs"} <= next(json_records(text), (0, {}))[1].keys():
        if choices.map or choices.constants or choices.ignore:
            raise surefoot.InvalidArgument("a JSON Lines export has no columns to map; export the study as CSV instead")
        return Log(_exported_records(text, definition), text.count('"runs"'))
    declared = {**definition.parameters, **definition.context}
    names = [*declared, definition.objective, *(column for column, _ in choices.map)]
    options = [spell(option) for each in declared.values() for option in getattr(each, "options", ())]
    columns = Columns(read_table(text, names, options), choices)
    if not columns.table.lines and is_json(text):
        return Log((), 0)
    columns.match(definition, study.metrics)
    rows = Rows(columns, definition, choices)
    return Log(rows.exported_trials() if columns.is_export else rows.trials(), len(rows.kept), columns.table.remarks)


def send_log(log: Log, study: surefoot.Study, advance: Callable[[int], None] = lambda done: None) -> surefoot.Added:
    """Adds all of the log, or none of it. `advance` hears how many trials have gone."""
    lines: list[int] = []

    def trials() -> Iterator[pb.Trial]:
        for line, trial in read_ahead(log.trials):
            lines.append(line)
            if len(lines) % 500 == 0:
                advance(len(lines))
            yield trial

    try:
        return study.add(trials())
    except surefoot.InvalidResult as error:
        raise surefoot.InvalidArgument(f"line {lines[error.index]}: {error.problem}") from None


def _exported_records(text: str, definition: surefoot.Definition) -> Iterator[tuple[int, pb.Trial]]:
    for line, record in json_records(text):
        if record.get("state") != "running":
            try:
                yield line, read_trial_record(record, definition)
            except surefoot.InvalidArgument as error:
                raise surefoot.InvalidArgument(f"line {line}: {error}") from None
