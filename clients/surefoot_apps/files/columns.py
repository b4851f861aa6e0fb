"""Decides what each column of a log is: by the user's options, then by its name, then by what it holds."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import surefoot
from surefoot_apps.files.exporting import FIRST_FIELDS, LAST_FIELDS, MIDDLE_FIELDS, from_text
from surefoot_apps.files.flags import Flag, may_mark_failures
from surefoot_apps.files.names import closest, fold, listed, split_unit
from surefoot_apps.files.numbers import Numbers
from surefoot_apps.files.strays import may_label_summary
from surefoot_apps.files.table import Table
from surefoot_apps.files.times import looks_like_clocks, looks_like_dates, may_be_serial_dates

_NOTES = {"note", "notes", "comment", "comments", "remark", "remarks"}
_COUNTERS = {"", "#", "id", "no", "nr", "number", "row", "index", "trial", "trialid", "run", "runid", "unnamed:0"}
_TIME_WORD = re.compile(r"date|time|when|^(measured|created|started|finished|day|datum|zeit|ts)")


@dataclass
class Choices:
    """What the user says about a log. Columns are given by name; each field is an option of `surefoot import`."""

    map: Sequence[tuple[str, str]] = ()
    constants: Mapping[str, Any] = field(default_factory=dict)
    infeasible: Sequence[str] = ()
    feasible: Sequence[str] = ()
    metric: Sequence[str] = ()
    notes: Sequence[str] = ()
    time: Sequence[str] = ()
    ignore: Sequence[str] = ()
    missing: str | None = None
    time_format: str | None = None
    timezone: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    source: str = ""
    ask: Callable[[str], str] | None = None
    """Given a true/false column, answers "infeasible", "feasible" or "ignore". Else such a column is an error."""


class Columns:
    """The role of each column, by its index."""

    def __init__(self, table: Table, choices: Choices) -> None:
        self.table = table
        self.numbers = Numbers(table, choices.decimal)
        self.settings: dict[str, int] = {}
        self.metrics: dict[str, int] = {}
        self.stderr: dict[str, int] = {}
        self.flags: list[Flag] = []
        self.fields: dict[str, int] = {}
        self._choices = choices
        self.free = dict(enumerate(table.header))
        self.is_export = {"trial_key", "origin"} <= {name.removeprefix("trial.") for name in table.header}

        for name in choices.ignore:
            self.take(name)
        if self.is_export:
            self.free = {index: from_text(name) for index, name in self.free.items()}
            for name in (*FIRST_FIELDS, *MIDDLE_FIELDS, *LAST_FIELDS):
                if (
                    index := self._take_exact(f"trial.{name}" if f"trial.{name}" in table.header else name)
                ) is not None:
                    self.fields[name] = index
        self._take_flags(choices.infeasible, feasible=False)
        self._take_flags(choices.feasible, feasible=True)
        self.notes = list(map(self.take, choices.notes))
        self.time = list(map(self.take, choices.time))

    def take(self, name: str) -> int:
        """The column that an option names."""
        index = self._take_alike(name)
        if index is None:
            taken = any(fold(name) == fold(each) for each in self.table.header)
            problem = (
                "is named by two options" if taken else f"is not in the header; {closest(name, self.table.header)}"
            )
            raise surefoot.InvalidArgument(f"the column {name!r} {problem}")
        return index

    def match(self, definition: surefoot.Definition, metrics: Sequence[str]) -> None:
        """Gives every column a role in this study, or leaves it out and says so."""
        declared = {**definition.parameters, **definition.context}
        known = list(dict.fromkeys([*definition.required_metrics, *metrics]))
        for column, name in self._choices.map:
            if column not in self.table.header and name in self.table.header and column in (*declared, *known):
                column, name = name, column
            (self.settings if name in declared else self.metrics)[name] = self.take(column)
        for column in self._choices.metric:
            self._keep_as_metric(self.take(column), known)
        wanted = [(self.settings, name, "param.", each.unit) for name, each in declared.items()]
        wanted += [(self.metrics, name, "metric.", definition.unit * (name == known[0])) for name in known]
        wanted = [each for each in wanted if each[1] not in each[0] and each[1] not in self._choices.constants]
        for name in self._choices.constants:
            if name in self.settings or self._take_alike(name) is not None:
                raise surefoot.InvalidArgument(
                    f"--set gives {name}, but the log has a column for it; drop --set, or --ignore that column"
                )
        for roles, name, prefix, unit in wanted:
            if (index := self._take_exact(prefix + name, name)) is not None:
                self._check_unit(index, name, unit)
                roles[name] = index
        for roles, name, _, unit in wanted:
            if name not in roles and (index := self._take_alike(name)) is not None:
                self._check_unit(index, name, unit)
                roles[name] = index
        self._check_found(definition)
        self.take_conventional(definition.objective)
        self._place_the_rest(known)

    def take_conventional(self, objective: str) -> None:
        """Takes the columns whose names alone say what they are."""
        for index, name in list(self.free.items()):
            word = fold(name)
            if word == "infeasible":
                self.flags.append(Flag(index, feasible=False))
            elif word in _NOTES:
                self.notes.append(index)
            elif word == "worker":
                self.fields.setdefault("worker", index)
            elif word == "stderr" or name.startswith("stderr."):
                self.stderr[name.partition(".")[2] or objective] = index
            elif self.is_export or not self._is_counter_or_empty(word, index):
                continue
            del self.free[index]
        if not self.time and not self.is_export:
            self._take_time()

    def _is_counter_or_empty(self, word: str, index: int) -> bool:
        content = "".join(self.table.columns[index]).strip()
        return not content or (word in _COUNTERS and content.replace(" ", "").isdigit())

    def _take_time(self) -> None:
        cells = self.table.columns
        named = {index: fold(name) for index, name in self.free.items() if _TIME_WORD.search(fold(name))}
        dates = [i for i, word in named.items() if looks_like_dates(cells[i], word.endswith(("date", "timestamp")))]
        clocks = [i for i in named if i not in dates and looks_like_clocks(cells[i])]
        if dates:
            has_clock = any(":" in cell for cell in cells[dates[0]][:100])
            self.time = dates[:1] + ([] if has_clock else clocks[:1])
        elif doubtful := [shlex.quote(self.free[index]) for index in named if may_be_serial_dates(cells[index])]:
            raise surefoot.InvalidArgument(
                f"the column {doubtful[0]} may hold a spreadsheet's dates, or a measurement; "
                f"pass --time {doubtful[0]} or --metric {doubtful[0]}"
            )
        for index in self.time:
            del self.free[index]

    def _place_the_rest(self, known: Sequence[str]) -> None:
        kept, left_out = [], []
        for index, name in list(self.free.items()):
            cells = self.table.columns[index]
            is_numeric = self.numbers.is_numeric(index)
            if not any(cells):
                continue
            if not (self.is_export and is_numeric) and may_mark_failures(cells):
                self._ask_about(index)
            elif is_numeric:
                kept.append(self._keep_as_metric(index, known))
            else:
                self._check_for_summaries(index)
                left_out.append(name)
        if kept and not self.is_export:
            self.table.remarks.append(f"Kept as metrics: {listed(kept)}.")
        if left_out:
            self.table.remarks.append(f"Left out: {listed(left_out)}. --notes COLUMN keeps a column's text.")

    def _check_for_summaries(self, index: int) -> None:
        """A summary that is taken for a run would often be the best one."""
        cells, before = self.table.columns[index], self.table.columns[:index]
        labels = set(filter(may_label_summary, set(cells)))
        for row, cell in enumerate(cells):
            if cell in labels and not any(column[row].strip() for column in before):
                advice = f"delete such rows or, if they are runs, pass --notes {shlex.quote(self.table.header[index])}"
                raise self.table.fault(row, index, f"{cell!r} may mark a summary; {advice}")

    def _keep_as_metric(self, index: int, known: Sequence[str]) -> str:
        written = self.table.header[index]
        if self.is_export:
            name = from_text(written).removeprefix("metric.")
        else:
            bare = split_unit(written)[0]
            name = next((each for each in known if fold(each) == fold(bare)), bare)
            name = written if name in self.metrics or name in self.settings else name
        if name in self.metrics:
            raise surefoot.InvalidArgument(f"two columns stand for {name!r}; rename one, or --ignore it")
        self.metrics[name] = index
        return name

    def _ask_about(self, index: int) -> None:
        name = self.table.header[index]
        if self._choices.ask is None:
            quoted = shlex.quote(name)
            raise surefoot.InvalidArgument(
                f"the true/false column {name!r} may mark failed runs. Pass --infeasible {quoted} if true means that "
                f"the run failed, --feasible {quoted} if true means that it worked, or else --ignore {quoted}"
                + (f" or --metric {quoted}" if self.numbers.is_numeric(index) else "")
            )
        answer = self._choices.ask(name)
        if answer != "ignore":
            self.flags.append(Flag(index, feasible=answer == "feasible"))

    def _take_flags(self, options: Sequence[str], feasible: bool) -> None:
        values: dict[str, list[str]] = {}
        for option in options:
            name, equals, value = (option, "", "") if option in self.table.header else option.partition("=")
            values.setdefault(name, []).extend([value] if equals else [])
        self.flags += [Flag(self.take(name), feasible, tuple(given)) for name, given in values.items()]

    def _take_exact(self, *names: str) -> int | None:
        for name in names:
            if found := [index for index, each in self.free.items() if each == name]:
                return self._take_only(name, found)
        return None

    def _take_alike(self, name: str) -> int | None:
        if (index := self._take_exact(name)) is not None:
            return index
        word = fold(name)
        found = [index for index, each in self.free.items() if word in (fold(each), fold(split_unit(each)[0]))]
        return self._take_only(name, found) if found else None

    def _take_only(self, name: str, found: list[int]) -> int:
        if len(found) > 1:
            columns = " and ".join(f"{index + 1} ({self.table.header[index]!r})" for index in found)
            raise surefoot.InvalidArgument(f"columns {columns} both match {name!r}; rename one, or use --map")
        del self.free[found[0]]
        return found[0]

    def _check_unit(self, index: int, name: str, unit: str) -> None:
        column = self.table.header[index]
        # Brackets that are part of the study's own name for it hold no unit.
        is_own_name = fold(from_text(column)) in (fold(name), fold(f"param.{name}"), fold(f"metric.{name}"))
        written = self.table.units.get(index, "") if is_own_name else self.table.unit(index)
        if written and unit and fold(written) != fold(unit):
            raise surefoot.InvalidArgument(
                f"the column {column!r} is in {written}, but the study's {name} is in {unit}; convert it or, if they "
                f"are the same, pass --map {shlex.quote(f'{column}={name}')}"
            )

    def _check_found(self, definition: surefoot.Definition) -> None:
        found = {*self.settings, *self._choices.constants}
        absent = [name for name in (*definition.parameters, *definition.context) if name not in found]
        absent += [definition.objective] if definition.objective not in self.metrics else []
        if absent:
            constant = "" if absent == [definition.objective] else f", or --set {absent[0]}=VALUE if it never changed"
            raise surefoot.InvalidArgument(
                f"no column for {listed(absent)}; the header has {listed(self.table.header)}. "
                f"Pass --map COLUMN={absent[0]}{constant}"
            )
