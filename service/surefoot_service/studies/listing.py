"""Finds trials. Filters and order are worked out on the ledger's arrays; only one page's records are read."""

import math
import operator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.store import Store, trials
from surefoot_service.studies import packing
from surefoot_service.studies.change import find_trial, reading
from surefoot_service.studies.checks import MAX_CONSTRAINTS, MAX_PAGE_BYTES, check_count, check_not_negative
from surefoot_service.studies.errors import Invalid, hint, shown
from surefoot_service.studies.inequalities import read_bounds
from surefoot_service.studies.ledger import Floats, Integers
from surefoot_service.studies.owner import View
from surefoot_service.studies.owners import Owners
from surefoot_service.studies.paging import page_size, read_token, write_token

_LARGEST_PAGE = 10_000
_FRAMING_BYTES = 24
_OPERATORS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, ">=": operator.ge, ">": operator.gt}


@dataclass(frozen=True)
class Listing:
    store: Store
    owners: Owners

    def get(self, request: pb.GetTrialRequest) -> pb.Trial:
        with reading(self.store, request.study_id) as (db, study):
            return find_trial(db, study, request.trial_id)

    def list(self, request: pb.ListTrialsRequest) -> pb.ListTrialsResponse:
        check_not_negative("skip", request.skip)
        check_not_negative("changed_since", request.changed_since)
        size = page_size(request.page_size, _LARGEST_PAGE)
        view = self.owners.view(request.study_id)
        rows = np.flatnonzero(_matching(view, request))
        response = pb.ListTrialsResponse(total=len(rows), revision=view.study.summary.revision)

        # Trials sort by (key, id), with the key negated to descend, and infinite where it is missing.
        keys = _column(view, "order_by", request.order_by or "id")[rows]
        keys = np.nan_to_num(-keys if request.descending else keys, nan=math.inf)
        skip = min(request.skip, len(rows))
        if request.page_token:
            last_key, last_row, response.revision = read_token(request.page_token, float, int, int)
            later = (keys > last_key) | ((keys == last_key) & (rows > last_row))
            rows, keys, skip = rows[later], keys[later], 0
        page = _smallest(keys, skip + size)[skip:]
        sizes = np.cumsum(view.ledger.facts[rows[page], packing.BYTES] + _FRAMING_BYTES)
        page = page[: np.searchsorted(sizes, MAX_PAGE_BYTES)]

        with self.store.reading() as db:
            records = trials.records(db, view.study.id, (rows[page] + 1).tolist())
        room, add, taken = MAX_PAGE_BYTES, response.trials.add, 0
        for record in records:
            room -= len(record[2]) + _FRAMING_BYTES
            if room < 0:  # Some have grown since the ledger saw them.
                break
            taken += 1
            trial = trials.decode(record, add())
            if request.states and trial.state not in request.states:
                del response.trials[-1]
        if taken and skip + taken < len(rows):
            last = page[taken - 1]
            response.next_page_token = write_token(float(keys[last]), int(rows[last]), response.revision)
        return response


def _smallest(keys: Floats, count: int) -> Integers:
    """The places of the `count` smallest keys, in order, without sorting the rest. Ties keep their order."""
    places = np.arange(len(keys))
    if count < len(keys):
        places = np.flatnonzero(keys <= np.partition(keys, count)[count])
    return places[np.argsort(keys[places], kind="stable")[:count]]


def _matching(view: View, request: pb.ListTrialsRequest) -> NDArray[np.bool_]:
    ledger, count = view.ledger, view.study.trial_count
    matches = ledger.revisions[:count] > request.changed_since
    if request.states:
        states = set(request.states)
        if unknown := states - set(pb.Trial.State.values()[1:]):
            raise Invalid(f"states holds {unknown.pop()}; use RUNNING, COMPLETED, INFEASIBLE or ABANDONED")
        matches &= np.isin(ledger.facts[:count, packing.STATE], list(states))
    if request.HasField("worker"):
        matches &= ledger.workers[:count] == ledger.worker_codes.get(request.worker, -1)
    check_count("where", len(request.where), MAX_CONSTRAINTS, "bounds")
    for text in request.where:
        for bound in read_bounds("where", text):
            if bound.name in view.blueprint.params.options or bound.name in view.blueprint.context.options:
                raise Invalid(f"where: {shown(text)} bounds the choice {shown(bound.name)}; bound a number instead")
            matches &= _OPERATORS[bound.operator](_column(view, "where", bound.name), bound.number)
    return matches


def _column(view: View, field: str, name: str) -> Floats:
    """One number a trial, and NaN where the trial has none."""
    ledger, blueprint, count = view.ledger, view.blueprint, view.study.trial_count
    inputs = blueprint.params.names + blueprint.context.names
    facts = {
        blueprint.objective: packing.VALUE,
        **{input_name: column for column, input_name in enumerate(inputs, packing.POINT)},
        "value": packing.VALUE,
    }
    metrics = [*view.study.summary.metrics, *blueprint.limits]
    if name == "id":
        return np.arange(1.0, count + 1)
    if name in facts:
        return ledger.facts[:count, facts[name]]
    if name in metrics:
        means = ledger.means.get(packing.metric_code(name))
        return np.full(count, math.nan) if means is None else means[:count]
    if name == "time":
        return ledger.facts[:count, packing.TIME]
    if name == "revision":
        return ledger.revisions[:count].astype(float)
    known = dict.fromkeys(["id", "value", "time", "revision", *inputs, *metrics])
    raise Invalid(f"{field}: {shown(name)} is not a parameter, context or metric of this study; {hint(name, known)}")
