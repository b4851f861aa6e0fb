"""Adds many trials in chunks, which the server publishes all at once or not at all."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from surefoot import _checks as check
from surefoot.connection import Connection
from surefoot.definition import Definition
from surefoot.errors import InvalidArgument, InvalidResult
from surefoot.results import Result
from surefoot.trial import Trial
from surefoot_api.v1 import surefoot_pb2 as pb

_CHUNK_BYTES = 1 << 20
_PLACE_IN_CHUNK = re.compile(r"trials\[(\d+)\]: (.*)", re.DOTALL)


@dataclass(frozen=True)
class Added:
    """`skipped` counts results whose keys the study already had."""

    added: int
    skipped: int


def add_trials(connection: Connection, study_id: str, definition: Definition, results: Iterable[object]) -> Added:
    request_id = os.urandom(16).hex()
    sent = 0
    for number, request in enumerate(_chunks(results, definition)):
        request.study_id, request.request_id, request.chunk = study_id, request_id, number
        try:
            response = connection.call("AddTrials", request)
        except InvalidArgument as error:
            if place := _PLACE_IN_CHUNK.fullmatch(str(error)):
                raise InvalidResult(sent + int(place[1]), place[2]) from None
            raise
        sent += len(request.trials)
    return Added(response.added, response.skipped)


def _chunks(results: Iterable[object], definition: Definition) -> Iterator[pb.AddTrialsRequest]:
    request, size = pb.AddTrialsRequest(), 0
    for index, result in enumerate(results):
        try:
            trial = _as_trial(result, definition)
        except InvalidArgument as error:
            raise InvalidResult(index, str(error)) from None
        trial_size = trial.ByteSize()
        if size and size + trial_size > _CHUNK_BYTES:
            request.more = True
            yield request
            request, size = pb.AddTrialsRequest(), 0
        request.trials.append(trial)
        size += trial_size
    yield request


def _as_trial(result: object, definition: Definition) -> pb.Trial:
    if isinstance(result, pb.Trial):
        return result
    if isinstance(result, Trial):
        return result.message
    if isinstance(result, Result):
        return pb.Trial(result=result.encode(definition), key=check.text("key", result.key))
    raise check.wrong("the result", result, "a surefoot.Result(params, value)")
