"""A study's trials in memory, as arrays: one row a trial for listing, and one row a run for the engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_engine.search import History
from surefoot_service.studies.blueprint import Blueprint
from surefoot_service.studies.packing import (
    ADDED,
    EXCLUDED,
    LOST,
    POINT,
    READING_BYTES,
    STATE,
    metric_code,
    unpack,
    unpack_facts,
)

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_MOST_REPLACED = 1_000


def _with_room(array: NDArray[Any], rows: int) -> NDArray[Any]:
    """The array, or a longer copy of it. Growing by a factor keeps the cost of each appended row constant."""
    if rows <= len(array):
        return array
    longer = np.empty((rows + rows // 2, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


class Ledger:
    """Follows a study from one basis on, during which results are only ever added.

    One thread at a time may `absorb`. Any may read meanwhile: rows that `history` has handed out are never written
    again, and row i of the other arrays is trial i + 1 as it is now or was a moment ago.
    """

    def __init__(self, blueprint: Blueprint, modelled: Sequence[str]) -> None:
        self.facts: Floats = np.empty((0, POINT + blueprint.width))
        self.revisions: Integers = np.empty(0, np.int64)
        self.workers: Integers = np.empty(0, np.int64)
        self.worker_codes: dict[str, int] = {}
        self.means: dict[float, Floats] = {}
        """By metric code, each trial's mean over its measured runs. The objective's is among the facts."""
        self.running: dict[int, str] = {}
        """The worker of each running trial, by id."""
        self.lost: dict[int, None] = {}
        """The ids of lost trials, oldest first."""
        self.replaced: Floats = np.empty((0, blueprint.width))
        """The latest suggestions in whose place other settings ran, each with its context."""
        self._blueprint = blueprint
        self._objective = metric_code(blueprint.objective)
        self._modelled = [metric_code(name) for name in modelled]
        self._parameters = len(blueprint.params)
        self._logarithmic = blueprint.params.logarithmic + [self._parameters + i for i in blueprint.context.logarithmic]
        self._runs: list[NDArray[Any]] = [
            np.empty(0, np.int64),
            np.empty((0, len(blueprint.params))),
            np.empty((0, len(blueprint.context))),
            np.empty(0, bool),
            np.empty((0, len(modelled))),
            np.empty((0, len(modelled))),
            np.empty(0, bool),
        ]
        self.history = History(*self._runs)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self.facts, *self.means.copy().values(), *self._runs))

    def points(self, trial_ids: Sequence[int]) -> Floats:
        """Parameters and context side by side, one row a trial."""
        points = self.facts[np.array(trial_ids, np.int64) - 1, POINT:]
        return points[self._have_a_place(points)]

    def _have_a_place(self, points: Floats) -> NDArray[np.bool_]:
        """An edit may have put a range on a log scale, which has no place for old settings of 0 or less."""
        return np.asarray((points[:, self._logarithmic] > 0).all(axis=1))

    def absorb(self, changed: Sequence[Sequence[Any]]) -> None:
        """Takes in rows of `store.trials.changed_since`."""
        if not changed:
            return
        # In order of arrival, so that every server builds the same history. Trials without a result sort by revision.
        changed = sorted(changed, key=lambda row: (row[2] or row[1], row[0]))
        ids, revisions, _, workers, packed_facts, readings = zip(*changed, strict=True)
        rows = np.array(ids) - 1
        facts, suggested = unpack_facts(packed_facts, self._blueprint)
        self._make_room(max(ids))
        self.facts[rows] = facts
        self.revisions[rows] = revisions
        self.workers[rows] = [self.worker_codes.setdefault(worker, len(self.worker_codes)) for worker in workers]
        for trial_id, worker, state, lost in zip(ids, workers, *facts[:, [STATE, LOST]].T.tolist(), strict=True):
            self.running.pop(trial_id, None)
            self.lost.pop(trial_id, None)
            if state == pb.Trial.RUNNING:
                self.running[trial_id] = worker
            elif lost:
                self.lost[trial_id] = None
        if any(readings):
            owners = np.repeat(np.arange(len(rows)), [len(packed) // READING_BYTES for packed in readings])
            codes, values, stderr = unpack(readings, 3).T
            self._average_metrics(rows, owners, codes, values)
            settings = self._read_settings(facts, suggested)[owners[codes == self._objective]]
            self._append_runs(rows[owners], settings, codes, values, stderr)

    def _make_room(self, trials: int) -> None:
        if trials > len(self.facts):
            self.facts = _with_room(self.facts, trials)
            self.revisions = _with_room(self.revisions, trials)
            self.workers = _with_room(self.workers, trials)
            self.means = {code: self._padded(means) for code, means in self.means.items()}

    def _padded(self, means: Floats) -> Floats:
        return np.concatenate([means, np.full(len(self.facts) - len(means), np.nan)])

    def _average_metrics(self, rows: Integers, owners: Integers, codes: Floats, values: Floats) -> None:
        for code in set(codes.tolist()) - {self._objective}:
            chosen = codes == code
            counts = np.bincount(owners[chosen], minlength=len(rows))
            sums = np.bincount(owners[chosen], values[chosen], minlength=len(rows))
            if code not in self.means:
                self.means[code] = self._padded(np.empty(0))
            self.means[code][rows[counts > 0]] = sums[counts > 0] / counts[counts > 0]

    def _read_settings(self, facts: Floats, suggested: Floats) -> Floats:
        """Each trial's settings as the search should know them. Suggestions that they replaced are noted."""
        space, d = self._blueprint.problem.space, self._parameters
        settings, asked = space.wrapped(facts[:, POINT : POINT + d]), np.hstack([suggested, facts[:, POINT + d :]])
        differs = ~np.isnan(suggested[:, 0]) & (facts[:, EXCLUDED] == 0) & self._have_a_place(asked)
        settings[differs] = space.as_meant(settings[differs], suggested[differs])
        differs &= (settings != suggested).any(axis=1)
        self.replaced = np.concatenate([self.replaced, asked[differs]])[-_MOST_REPLACED:]
        return settings

    def _is_added(self, rows: Integers) -> NDArray[np.bool_]:
        """Some programs add a result instead of reporting it. It counts as suggested if its settings had been."""
        added, settings = self.facts[rows, ADDED] != 0, slice(POINT, POINT + self._parameters)
        if added.any():
            earlier = self.facts[: rows.max()]
            is_open = np.isin(earlier[:, STATE], [pb.Trial.RUNNING, pb.Trial.ABANDONED]) & (earlier[:, ADDED] == 0)
            if first := {earlier[row, settings].tobytes(): row for row in np.flatnonzero(is_open)[::-1]}:
                added &= [first.get(self.facts[row, settings].tobytes(), row) >= row for row in rows.tolist()]
        return np.asarray(added)

    def _append_runs(self, rows: Integers, settings: Floats, codes: Floats, values: Floats, stderr: Floats) -> None:
        """`settings` has one entry a run, and each other argument one a reading."""
        begins_run = codes == self._objective
        run_of_reading = np.cumsum(begins_run) - 1
        rows = rows[begins_run]
        metrics, errors = np.full((2, len(rows), len(self._modelled)), np.nan)
        for column, code in enumerate(self._modelled):
            chosen = codes == code
            metrics[run_of_reading[chosen], column] = values[chosen]
            errors[run_of_reading[chosen], column] = stderr[chosen]
        facts = self.facts[rows]
        points = facts[:, POINT:]
        keep = (facts[:, EXCLUDED] == 0) & self._have_a_place(points)
        d, feasible = self._parameters, ~np.isnan(values[begins_run])
        start = len(self.history)
        end = start + int(np.count_nonzero(keep))
        self._runs = [_with_room(array, end) for array in self._runs]
        new = rows + 1, settings, points[:, d:], feasible, metrics, errors, self._is_added(rows)
        for array, appended in zip(self._runs, new, strict=True):
            array[start:end] = appended[keep]
        self.history = History(*(array[:end] for array in self._runs))
