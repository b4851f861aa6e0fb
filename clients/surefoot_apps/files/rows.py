"""Builds trials from the rows of a table whose columns have their roles."""

import hashlib
import json
import marshal
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import repeat
from typing import Any

import surefoot
from surefoot.space import Value, encode_settings
from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_apps.files.columns import Choices, Columns
from surefoot_apps.files.exporting import from_text, option_cell
from surefoot_apps.files.records import read_history
from surefoot_apps.files.times import Moment, find_zone, read_times, seconds
from surefoot_apps.files.values import FLAGS, plain_word, read_option


class Rows:
    """Reads a table a column at a time, which is fast, and then builds a trial from each row."""

    def __init__(self, columns: Columns, definition: surefoot.Definition, choices: Choices) -> None:
        self._columns, self._table, self._definition, self._choices = columns, columns.table, definition, choices
        self._size = len(self._table.lines)
        self._zone = find_zone(choices.timezone)
        self._states = self._field("state")
        self._reasons = self._read_reasons()
        fell = {row for row, reason in enumerate(self._reasons) if reason is not None}
        self._settings = {name: self._read_setting(name, each) for name, each in _declared(definition).items()}
        self._metrics = {name: columns.numbers.column(index, fell) for name, index in columns.metrics.items()}
        self._stderr = {name: columns.numbers.column(index, fell) for name, index in columns.stderr.items()}
        self._times = self._read_times()
        self._notes = self._read_notes()
        self._workers = self._field("worker")
        self.kept = self._rows_with_outcome()

    # ---- Columns

    def _field(self, name: str) -> Sequence[str]:
        if name not in self._columns.fields:
            return [""] * self._size
        return list(map(from_text, self._table.columns[self._columns.fields[name]]))

    def _read_reasons(self) -> list[str | None]:
        stated = self._columns.fields.get("infeasible")
        cells = repeat("", self._size) if stated is None else self._table.columns[stated]
        reasons = [from_text(cell) if cell else None for cell in cells]
        if self._columns.is_export:
            # A row without a key was added by hand, and says in its own way whether it fell.
            for row in (row for row, key in enumerate(self._field("trial_key")) if not key):
                if not FLAGS.get(plain_word(reasons[row] or "no"), True):
                    reasons[row] = "infeasible" if plain_word(self._states[row]) == "infeasible" else None
        for flag in self._columns.flags:
            reasons = [new if old is None else old for old, new in zip(reasons, flag.reasons(self._table), strict=True)]
        return reasons

    def _read_setting(self, name: str, parameter: surefoot.Parameter) -> Sequence[Any]:
        if name not in self._columns.settings:
            constant = self._choices.constants[name]
            return [constant if isinstance(parameter, surefoot.Choice) else float(constant)] * self._size
        index = self._columns.settings[name]
        cells = self._table.columns[index]
        if isinstance(parameter, surefoot.Choice):
            options = self._read_options(index, parameter)
            return [options[cell] for cell in cells]
        values = self._columns.numbers.column(index)
        if None in values:
            row = values.index(None)
            problem = f"{cells[row]!r} is no value" if cells[row].strip() else "the cell is empty"
            raise self._table.fault(
                row, index, f"{problem}; every run needs its {name}, so fill it in or delete the row"
            )
        return values

    def _read_options(self, index: int, choice: surefoot.Choice) -> dict[str, Value]:
        cells = self._table.columns[index]
        options = {option_cell(option, choice): option for option in choice.options}
        for cell in dict.fromkeys(cells):
            try:
                if cell not in options:
                    options[cell] = read_option(cell, choice, self._columns.numbers.read)
            except ValueError as error:
                raise self._table.fault(cells.index(cell), index, error) from None
        return options

    def _read_times(self) -> Sequence[Moment]:
        indices = self._columns.time or [index for name, index in self._columns.fields.items() if name == "time"]
        if not indices:
            return [None] * self._size
        moments = read_times(self._table, indices, self._choices.time_format)
        if self._zone is None and any(isinstance(each, datetime) and not each.tzinfo for each in moments):
            names = " and ".join(repr(self._table.header[index]) for index in indices)
            self._table.remarks.append(f"The times in {names} are taken as local time; see --timezone.")
        return moments

    def _read_notes(self) -> Sequence[str]:
        notes = self._field("notes")
        for index in self._columns.notes:
            label = f"{self._table.header[index]}: " if len(self._columns.notes) > 1 else ""
            cells = (cell.replace("\0", "").strip() for cell in self._table.columns[index])
            notes = [f"{old}\n{label}{cell}".lstrip() if cell else old for old, cell in zip(notes, cells, strict=True)]
        return notes

    def _rows_with_outcome(self) -> list[int]:
        objective = self._definition.objective
        kept, without_value, running = [], 0, 0
        for row, value in enumerate(self._metrics[objective]):
            if value is not None or self._reasons[row] is not None or self._states[row] == "abandoned":
                kept.append(row)
            elif self._states[row] == "running":
                running += 1
            elif self._choices.missing == "infeasible":
                self._reasons[row] = f"no {objective}"
                kept.append(row)
            elif self._choices.missing == "skip":
                without_value += 1
            else:
                advice = "pass --missing infeasible if such runs failed, or --missing skip to leave them out"
                raise self._table.fault(row, self._columns.metrics[objective], f"there is no value; {advice}")
        for number, why in ((without_value, f"with no {objective}"), (running, "still running")):
            self._table.remarks += [f"Rows left out as {why}: {number:,}."] if number else []
        return kept

    # ---- Trials

    def trials(self) -> Iterator[tuple[int, pb.Trial]]:
        for row, trial in self._built():
            yield self._table.lines[row], trial

    def _built(self) -> Iterator[tuple[int, pb.Trial]]:
        definition, settings = self._definition, self._settings
        params = _Filler(definition.parameters, settings)
        context = _Filler(definition.context, settings)
        keys = self._content_keys()
        for row in self.kept:
            trial = pb.Trial(key=keys[row], worker=self._workers[row])
            result = trial.result
            params.fill(result.params, row)
            if definition.context:
                context.fill(result.context, row)
            run = result.runs.add(infeasible=self._reasons[row])
            for measured, columns in ((run.metrics, self._metrics), (run.stderr, self._stderr)):
                for name, values in columns.items():
                    if (value := values[row]) is not None:
                        measured[name] = value
            if (time := seconds(self._times[row], self._zone)) is not None:
                result.measure_time = time
            result.notes = self._notes[row]
            yield row, trial

    def _content_keys(self) -> list[str]:
        """The n-th row with some settings, reading and time has the same key in every file, however it is saved."""
        if self._columns.is_export and all(self._field("trial_key")):
            return [""] * self._size
        times = [each.isoformat() if isinstance(each, datetime) else each for each in self._times]
        columns = [self._settings[name] for name in sorted(self._settings)]
        seen: Counter[str] = Counter()
        keys = []
        for content in zip(*columns, self._metrics[self._definition.objective], times, repeat(self._choices.source)):
            # Version 2 of marshal is frozen, writes equal values alike, and is far quicker than spelling out floats.
            digest = hashlib.blake2b(marshal.dumps(content, 2), digest_size=12).hexdigest()
            seen[digest] += 1
            keys.append(f"{digest}-{seen[digest]}")
        return keys

    def exported_trials(self) -> Iterator[tuple[int, pb.Trial]]:
        """Rows that share a key are the runs of one trial."""
        keys, details, origins = self._field("trial_key"), self._field("details"), self._field("origin")
        excluded, abandon_reasons = self._field("excluded"), self._field("abandon_reason")
        created_index = self._columns.fields.get("created")
        created = [None] * self._size if created_index is None else read_times(self._table, [created_index])
        rows_left = Counter(keys[row] for row in self.kept)
        started: dict[str, tuple[int, pb.Trial]] = {}
        for row, trial in self._built():
            line, key = self._table.lines[row], keys[row]
            trial.key, trial.abandon_reason = key or trial.key, abandon_reasons[row]
            trial.create_time = seconds(created[row], self._zone) or 0
            trial.excluded = bool(excluded[row]) and FLAGS.get(plain_word(excluded[row]), True)
            if origins[row] == "suggested":
                trial.suggested.CopyFrom(trial.result.params)
            if details[row]:
                self._read_details(row, details[row], trial)
            if self._states[row] == "abandoned" and not trial.result.runs[0].ByteSize():
                trial.state = pb.Trial.ABANDONED
                del trial.result.runs[:]
            if key in started:
                line, trial = _join(started.pop(key), line, trial)
            rows_left[key] -= 1
            if key and rows_left[key]:
                started[key] = line, trial
            else:
                yield line, trial

    def _read_details(self, row: int, cell: str, trial: pb.Trial) -> None:
        run = trial.result.runs[0]
        try:
            details = json.loads(cell)
            read_history(details, self._definition, trial)
            for name, (value, stderr) in details.get("metrics", {}).items():
                run.MergeFrom(pb.Run(metrics={name: value}, stderr={} if stderr is None else {name: stderr}))
        except (ValueError, TypeError, AttributeError) as error:
            raise self._table.fault(row, self._columns.fields["details"], f"{error}; clear the cell") from None


class _Filler:
    """Copies a row's settings into a message."""

    def __init__(self, parameters: Any, settings: dict[str, Sequence[Any]]) -> None:
        self._choices = {name: each for name, each in parameters.items() if isinstance(each, surefoot.Choice)}
        self._numbers = [(name, settings[name]) for name in parameters if name not in self._choices]
        self._settings = settings

    def fill(self, message: pb.Settings, row: int) -> None:
        if self._choices:
            chosen = {name: self._settings[name][row] for name in self._choices}
            message.CopyFrom(encode_settings("params", chosen, self._choices))
        numbers = message.numbers
        for name, values in self._numbers:
            numbers[name] = values[row]


def _declared(definition: surefoot.Definition) -> dict[str, surefoot.Parameter]:
    return {**definition.parameters, **definition.context}


def _join(first: tuple[int, pb.Trial], line: int, repeated: pb.Trial) -> tuple[int, pb.Trial]:
    first_line, trial = first
    if (trial.result.params, trial.result.context) != (repeated.result.params, repeated.result.context):
        raise surefoot.InvalidArgument(
            f"line {line} has the trial_key of line {first_line}, but other settings; clear trial_key in a row that "
            "you add"
        )
    trial.result.runs.extend(repeated.result.runs)
    return first
