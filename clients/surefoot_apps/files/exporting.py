"""Trials as CSV, a row a run, or as JSON Lines, a line a trial. Both import again with nothing lost."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

import surefoot
from surefoot.space import Value, decode_option
from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_apps.files.batches import batches
from surefoot_apps.files.records import correction_records, trial_record
from surefoot_apps.files.times import write_time
from surefoot_apps.files.values import spell

FIRST_FIELDS = ("trial", "state")
MIDDLE_FIELDS = ("infeasible", "time", "notes", "worker", "excluded", "abandon_reason")
LAST_FIELDS = ("origin", "created", "details", "trial_key")
PREFIXES = ("trial.", "param.", "metric.", "stderr.")


def as_text(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    return f"'{text}" if text and (text[0] in "=+-@'" or text[0].isspace()) else text


def from_text(cell: str) -> str:
    return cell.removeprefix("'")


def option_cell(option: Value, choice: surefoot.Choice) -> str:
    if not isinstance(option, str):
        return spell(option)
    mistakable = not option or any(spell(other) == option for other in choice.options if not isinstance(other, str))
    return f"'{option}" if mistakable else as_text(option)


def begins_export(line: bytes) -> bool:
    if line.startswith(b'{"id": '):
        return all(field in line for field in (b'"key": ', b'"params": ', b'"runs": '))
    return line.startswith(b"trial") and line.rstrip().endswith(b"trial_key")


def jsonl_chunks(trials: Iterable[surefoot.Trial]) -> Iterator[str]:
    for batch in batches(trials):
        yield "".join(json.dumps(trial_record(trial)) + "\n" for trial in batch)


def csv_chunks(study: surefoot.Study, trials: Iterable[surefoot.Trial]) -> Iterator[str]:
    """Pieces of text that make up the file, the header first."""
    layout = _Layout(study)
    yield _csv([layout.header()])
    for batch in batches(trials):
        yield _csv(row for trial in batch for row in layout.rows(trial))


def _csv(rows: Iterable[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


class _Layout:
    def __init__(self, study: surefoot.Study) -> None:
        self._definition = study.definition
        self._metrics = study.metrics or [study.definition.objective]
        self._known_metrics = set(self._metrics)

    def header(self) -> list[str]:
        """The user's names stay as they are where they can, and ours give way: `trial.time` beside a metric `time`."""
        settings = [*self._definition.parameters, *self._definition.context]
        taken = {*settings, *self._metrics}

        def ours(fields: Iterable[str]) -> list[str]:
            return [f"trial.{name}" if name in taken else name for name in fields]

        names = [
            *ours(FIRST_FIELDS),
            *(f"param.{name}" if name.startswith(PREFIXES) else name for name in settings),
            *(f"metric.{name}" if name.startswith(PREFIXES) or name in settings else name for name in self._metrics),
            *ours(MIDDLE_FIELDS),
            *(f"stderr.{name}" for name in self._metrics),
            *ours(LAST_FIELDS),
        ]
        return list(map(as_text, names))

    def rows(self, trial: surefoot.Trial) -> Iterator[list[Any]]:
        message = trial.message
        result = message.result
        settings = _cells(result.params, self._definition.parameters)
        if self._definition.context:
            settings += _cells(result.context, self._definition.context)
        was_suggested = message.HasField("suggested")
        details: dict[str, Any] = {}
        if was_suggested and message.suggested != result.params:
            details["suggested"] = trial.suggested
        if message.corrections:
            details["corrections"] = correction_records(message, self._definition)
        for run in result.runs or [pb.Run()]:
            metrics, stderr = run.metrics, run.stderr
            # A metric that was first reported after the header was written.
            late = {name: [metrics[name], stderr.get(name)] for name in metrics if name not in self._known_metrics}
            extra = {**details, "metrics": late} if late else details
            yield [
                message.id,
                trial.state,
                *settings,
                *map(metrics.get, self._metrics),
                as_text(run.infeasible) or "'" if run.HasField("infeasible") else "",
                write_time(result.measure_time) if result.HasField("measure_time") else "",
                as_text(result.notes),
                as_text(message.worker),
                "true" if message.excluded else "",
                as_text(message.abandon_reason),
                *map(stderr.get, self._metrics),
                "suggested" if was_suggested else "added",
                write_time(message.create_time),
                json.dumps(extra) if extra else "",
                as_text(message.key),
            ]


def _cells(settings: pb.Settings, parameters: Any) -> list[Any]:
    cells: list[Any] = list(map(settings.numbers.get, parameters))
    for place, (name, parameter) in enumerate(parameters.items()):
        if type(parameter) is surefoot.Int and cells[place] is not None:
            cells[place] = spell(cells[place])
        elif type(parameter) is surefoot.Choice and name in settings.choices:
            cells[place] = option_cell(decode_option(settings.choices[name]), parameter)
    return cells
