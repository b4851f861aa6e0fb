"""The one way to change a study: lock it, let leases lapse, make the change, and raise its revision once."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.store import Store, studies, trials
from surefoot_service.store.studies import StudyRow
from surefoot_service.studies.blueprint import blueprint_of
from surefoot_service.studies.checks import MAX_METRICS, check_count, check_label
from surefoot_service.studies.errors import NotFound, shown
from surefoot_service.studies.packing import LEASE_LAPSED, pack
from surefoot_service.studies.results import Names, overlay, settle

_COUNTERS: dict[int, str] = {number: name.lower() for name, number in pb.Trial.State.items()}


def find_study(db: Connection, study_id: str, *, lock: bool = False, even_deleted: bool = False) -> StudyRow:
    check_label("study_id", study_id)
    study = studies.get(db, study_id, lock=lock)
    if study is None:
        raise NotFound(f"there is no study with the id {shown(study_id)}; look the study up by its name")
    if study.deleted and not even_deleted:
        raise NotFound(f"the study {shown(study.summary.name)} was deleted; restore it, or look up its successor")
    return study


def find_trial(db: Connection, study: StudyRow, trial_id: int) -> pb.Trial:
    trial = trials.get(db, study.id, trial_id)
    if trial is None:
        known = f"its trials are 1 to {study.trial_count}" if study.trial_count else "it has none yet"
        raise NotFound(f"the study {shown(study.summary.name)} has no trial {trial_id}; {known}")
    return trial


def is_overdue(study: StudyRow) -> bool:
    """Whether a lease may have lapsed. Whoever looks at the study first abandons the trial, so no timer is needed."""
    return study.next_lapse is not None and study.next_lapse <= time.time()


def up_to_date(store: Store, study: StudyRow) -> StudyRow:
    if not is_overdue(study):
        return study
    with changing(store, study.id, even_deleted=True) as change:
        return change.study


@contextmanager
def reading(store: Store, study_id: str) -> Iterator[tuple[Connection, StudyRow]]:
    """One moment of a study, with no lapsed lease in it."""
    with store.reading() as db:
        study = find_study(db, study_id)
        if not is_overdue(study):
            yield db, study
            return
    up_to_date(store, study)
    with store.reading() as db:
        yield db, find_study(db, study_id)


@contextmanager
def changing(store: Store, study_id: str, *, even_deleted: bool = False) -> Iterator["Change"]:
    with store.writing() as db:
        change = Change(db, find_study(db, study_id, lock=True, even_deleted=even_deleted))
        overdue = is_overdue(change.study)
        if overdue:
            for trial in trials.lapsed(db, study_id, change.now):
                change.abandon(trial, LEASE_LAPSED)
            change.study.next_lapse = trials.next_lapse(db, study_id)
        yield change
        if overdue or change.is_made:
            studies.save(db, change.study)


class Change:
    """A locked study, and the steps that keep its counts, metrics and leases in line with its trials."""

    def __init__(self, db: Connection, study: StudyRow) -> None:
        self.db = db
        self.study = study
        self.blueprint = blueprint_of(study.definition)
        self.now = time.time()
        self.is_made = False

    def revise(self) -> int:
        """Notes that something has changed, and returns the revision that it belongs to."""
        if not self.is_made:
            self.is_made = True
            self.study.summary.revision += 1
            self.study.summary.update_time = self.now
        return self.study.summary.revision

    def invalidate_models(self) -> None:
        self.study.basis = self.revise()

    def trial(self, trial_id: int) -> pb.Trial:
        return find_trial(self.db, self.study, trial_id)

    def count(self, state: int, trials: int) -> None:
        counts = self.study.summary.counts
        setattr(counts, _COUNTERS[state], getattr(counts, _COUNTERS[state]) + trials)

    def add_metrics(self, names: Names) -> None:
        known = self.study.summary.metrics
        if new := [name for name in names if name not in known]:
            check_count(f"metrics.{new[-1]}", len(known) + len(new), MAX_METRICS, "metrics in one study")
            known.extend(new)

    def lease(self, trial: pb.Trial, seconds: float) -> None:
        trial.lease_seconds, trial.lease_end_time = seconds, self.now + seconds
        self.study.next_lapse = min(trial.lease_end_time, self.study.next_lapse or trial.lease_end_time)

    def start(self, started: Sequence[pb.Trial]) -> None:
        """Numbers and stores new running trials."""
        for trial_id, trial in enumerate(started, self.study.trial_count + 1):
            trial.id, trial.revision, trial.create_time = trial_id, self.revise(), self.now
        trials.start(self.db, self.study.id, [(trial, self._packed(trial)) for trial in started])
        self.count(pb.Trial.RUNNING, len(started))

    def save(self, trial: pb.Trial, *, was: int) -> None:
        """Stores a changed trial, whose state `was` this before."""
        if trial.state != pb.Trial.RUNNING:
            trial.ClearField("lease_end_time")
            trial.ClearField("lease_seconds")
        trial.revision = self.revise()
        trials.save(self.db, self.study.id, trial, self._packed(trial))
        self.count(was, -1)
        self.count(trial.state, 1)

    def _packed(self, trial: pb.Trial) -> trials.Packed:
        point = self.blueprint.params.values(trial.result.params) + self.blueprint.context.values(trial.result.context)
        return pack(trial, self.blueprint, point)

    def abandon(self, trial: pb.Trial, reason: str) -> None:
        was, trial.state, trial.abandon_reason = trial.state, pb.Trial.ABANDONED, reason
        self.save(trial, was=was)

    def finish(self, trial: pb.Trial, result: pb.Result) -> None:
        """Gives a running or abandoned trial its result, which has been checked."""
        was, trial.abandon_reason, trial.result.measure_time = trial.state, "", self.now
        overlay(trial.result, result)
        settle(self.blueprint, trial)
        self.save(trial, was=was)
