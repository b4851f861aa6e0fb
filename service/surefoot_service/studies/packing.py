"""The numbers of a trial, packed beside its record so that a whole study loads as arrays, with no parsing.

`facts` is one row of float64: the columns named below, then the parameters, then the context. If other
parameters ran than were suggested, the suggested ones follow.
`readings` is one row of (metric code, value, standard error) for each metric of each run. A run begins with its
objective, and an infeasible run has nothing else and a value of NaN.
"""

import functools
import hashlib
import math
import struct
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.store.trials import Packed
from surefoot_service.studies.blueprint import Blueprint
from surefoot_service.studies.checks import MAX_RECORD_BYTES, check_count

STATE, EXCLUDED, LOST, ADDED, TIME, VALUE, BYTES, POINT = range(8)
READING_BYTES = 3 * 8

LEASE_LAPSED = "its lease lapsed"
ASKED_AGAIN = "its worker asked for another trial"


def is_lost(trial: pb.Trial) -> bool:
    """Whether the trial was abandoned without anyone saying that its settings were blameless."""
    return trial.state == pb.Trial.ABANDONED and trial.abandon_reason in (LEASE_LAPSED, ASKED_AGAIN)


@functools.lru_cache(maxsize=4096)
def metric_code(name: str) -> float:
    """A hash that a float64 holds exactly. Unlike a place in a list, it is known before the metric is published."""
    return float(int.from_bytes(hashlib.blake2s(name.encode(), digest_size=6).digest(), "big"))


def pack(trial: pb.Trial, blueprint: Blueprint, point: list[float]) -> Packed:
    """`point` holds the values of the trial's parameters and context."""
    result, objective = trial.result, blueprint.objective
    readings: list[float] = []
    for run in result.runs:
        if run.HasField("infeasible"):
            readings += metric_code(objective), math.nan, math.nan
            continue
        metrics, stderr = run.metrics, run.stderr
        for name in [objective] if len(metrics) == 1 else [objective, *(set(metrics) - {objective})]:
            readings += metric_code(name), metrics[name], stderr.get(name, math.nan)
    record = trial.SerializeToString()
    check_count("the trial", len(record), MAX_RECORD_BYTES, "bytes of runs, notes and corrections")
    state = trial.state
    time = result.measure_time if readings else trial.create_time
    value = trial.value if state == pb.Trial.COMPLETED else math.nan
    is_added = not trial.HasField("suggested")
    facts = [state, trial.excluded, is_lost(trial), is_added, time, value, len(record), *point]
    if readings and not is_added and trial.suggested != result.params:
        facts += blueprint.params.values(trial.suggested)
    return {
        "key": trial.key,
        "state": state,
        "worker": trial.worker,
        "facts": struct.pack(f"<{len(facts)}d", *facts),
        "readings": struct.pack(f"<{len(readings)}d", *readings),
        "record": record,
    }


def unpack(blobs: Sequence[bytes], width: int) -> NDArray[np.float64]:
    return np.frombuffer(b"".join(blobs), "<f8").reshape(-1, width)


def unpack_facts(blobs: Sequence[bytes], blueprint: Blueprint) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The row of each trial, and the parameters that were suggested if others ran, or else NaN."""
    width, count = POINT + blueprint.width, len(blueprint.params)
    size, nothing = 8 * width, struct.pack("<d", math.nan) * count
    return unpack([blob[:size] for blob in blobs], width), unpack([blob[size:] or nothing for blob in blobs], count)
