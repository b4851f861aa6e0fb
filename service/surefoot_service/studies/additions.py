"""Adds trials that were run elsewhere. Chunks are checked and staged as they come, and published together."""

import secrets
import time
from dataclasses import dataclass

from sqlalchemy import Connection

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.store import Store, receipts, uploads
from surefoot_service.store.trials import Packed
from surefoot_service.studies import checks
from surefoot_service.studies.blueprint import Blueprint, blueprint_of
from surefoot_service.studies.change import Change, changing, reading
from surefoot_service.studies.checks import check_count, check_label, check_text
from surefoot_service.studies.errors import Invalid, WrongState
from surefoot_service.studies.owners import Owners
from surefoot_service.studies.packing import pack
from surefoot_service.studies.results import Names, check_result, check_time, settle

_PATIENCE_SECONDS = 24 * 3600
"""How long the chunks of an unfinished upload are kept."""


@dataclass(frozen=True)
class Additions:
    store: Store
    owners: Owners

    def add(self, request: pb.AddTrialsRequest) -> pb.AddTrialsResponse:
        check_label("request_id", request.request_id)
        if not 0 <= request.chunk <= checks.MAX_TRIALS:
            raise Invalid(f"chunk is {request.chunk}; number the chunks 0, 1, 2, ...")
        if not request.request_id and (request.more or request.chunk):
            raise Invalid("request_id is empty; give every chunk of an upload the same random request_id")
        with reading(self.store, request.study_id) as (db, study):
            if (response := _earlier_response(db, request)) is not None:
                return response
        names = dict.fromkeys(study.summary.metrics)
        packed = _pack_chunk(blueprint_of(study.definition), request, names)
        with changing(self.store, request.study_id) as change:
            if (response := _earlier_response(change.db, request)) is not None:
                return response
            if request.chunk == 0:
                uploads.discard_stale(change.db, study.id, change.now - _PATIENCE_SECONDS)
            upload = uploads.Upload(change.db, study.id, request.request_id)
            chunks = upload.chunks()
            if request.chunk not in chunks:
                chunks[request.chunk] = uploads.Chunk(len(packed), list(names))
                check_count(
                    "trials", sum(chunk.size for chunk in chunks.values()), checks.MAX_TRIALS, "trials in one study"
                )
                upload.stage(request.chunk, packed, list(names), change.now)
            if request.more:
                return pb.AddTrialsResponse()
            response = _publish(change, upload, chunks, request.chunk)
            receipts.keep(change.db, study.id, "add", request.request_id, response.SerializeToString())
        self.owners.request_fit(study.id)
        return response


def _earlier_response(db: Connection, request: pb.AddTrialsRequest) -> pb.AddTrialsResponse | None:
    answer = receipts.find(db, request.study_id, "add", request.request_id)
    return None if answer is None else pb.AddTrialsResponse.FromString(b"" if request.more else answer)


def _publish(
    change: Change, upload: uploads.Upload, chunks: dict[int, uploads.Chunk], last: int
) -> pb.AddTrialsResponse:
    if (missing := next((number for number in range(last) if number not in chunks), None)) is not None:
        raise WrongState(f"chunk {missing} of this upload has not arrived; send it, then the last chunk again")
    if max(chunks) > last:
        raise Invalid(f"chunk {last} is marked as the last, but chunk {max(chunks)} has arrived; set `more` on it")
    revision = change.study.summary.revision + (not change.is_made)
    added = upload.publish(change.study.trial_count, revision)
    if added:
        change.revise()
        for number in sorted(chunks):
            change.add_metrics(dict.fromkeys(chunks[number].metrics))
    for state, count in added.items():
        change.count(state, count)
    check_count("trials", change.study.trial_count, checks.MAX_TRIALS, "trials in one study")
    total = sum(added.values())
    return pb.AddTrialsResponse(added=total, skipped=sum(chunk.size for chunk in chunks.values()) - total)


def _pack_chunk(blueprint: Blueprint, request: pb.AddTrialsRequest, names: Names) -> list[Packed]:
    # Keys that count upward go into their index side by side, which is several times quicker than at random.
    now, prefix = time.time(), secrets.token_hex(8)
    packed = []
    for place, trial in enumerate(request.trials):
        try:
            point = blueprint.params.row("params", trial.result.params)
            if blueprint.context.names or trial.result.HasField("context"):
                point += blueprint.context.row("context", trial.result.context)
            _complete(blueprint, trial, names, now)
            if not trial.key:
                trial.key = f"{prefix}{place:08x}"
            packed.append(pack(trial, blueprint, point))
        except Invalid as error:
            raise Invalid(f"trials[{place}]: {error}") from None
    return packed


def _complete(blueprint: Blueprint, trial: pb.Trial, names: Names, now: float) -> None:
    """Checks what the sender filled in, and fills in the rest."""
    for field, value in trial.ListFields():  # Most trials have a result and nothing else.
        match field.name:
            case "key" | "worker":
                check_label(field.name, value)
            case "abandon_reason":
                check_text(field.name, value)
            case "create_time":
                check_time(field.name, value)
            case "suggested":
                blueprint.params.row(field.name, value)
            case "corrections":
                _check_corrections(blueprint, trial)
            case "id" | "revision" | "value" | "lease_end_time" | "lease_seconds":
                trial.ClearField(field.name)
    result = trial.result
    check_result(result, blueprint.modelled, names)
    if not trial.create_time:
        trial.create_time = now
    if result.runs:
        settle(blueprint, trial)
        if not result.HasField("measure_time"):
            result.measure_time = now
    elif trial.state != pb.Trial.ABANDONED:
        raise Invalid("result.runs is empty; give at least one run, or set the state to ABANDONED")


def _check_corrections(blueprint: Blueprint, trial: pb.Trial) -> None:
    for correction in trial.corrections:
        check_text("corrections.reason", correction.reason)
        check_time("corrections.correct_time", correction.correct_time)
        check_result(correction.result, [blueprint.objective], {})
        blueprint.params.given("corrections.params", correction.result.params)
        blueprint.context.given("corrections.context", correction.result.context)
