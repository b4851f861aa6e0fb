"""Times what the service adds to the engine: storing, loading and finding trials in a 15-D study.

    python -m benchmarks.service.costs [--db postgresql://...]

Requests are built beforehand and sent over a real channel, so the figures hold gRPC but not the Python client.
"""

import argparse
import tempfile
import time
import uuid
from collections.abc import Callable
from typing import Any

import grpc
import numpy as np

from benchmarks.service.workload import print_header, print_row
from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_api.v1.surefoot_pb2_grpc import SurefootStub
from surefoot_service.server import Server

NAMES = [f"parameter_{i}" for i in range(15)]
CHUNK = 2_000
ROUNDS = 200


def settings(row: Any) -> pb.Settings:
    return pb.Settings(numbers=dict(zip(NAMES, row, strict=True)))


def outcome(value: float) -> list[pb.Run]:
    return [pb.Run(metrics={"speed": value, "power": 10 * value})]


def timed(action: Callable[[], object], repeats: int = 1) -> str:
    """The median wall-clock time, and the mean processor time of client and server together."""
    waits, processor = [], time.process_time()
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        waits.append(time.perf_counter() - began)
    return f"{1e3 * np.median(waits):,.1f} ({1e3 * (time.process_time() - processor) / repeats:,.1f})"


def measure(server: Server, stub: SurefootStub, size: int) -> dict[str, str]:
    definition = pb.Definition(
        parameters=[pb.Parameter(name=name, real=pb.Range(low=0, high=1)) for name in NAMES],
        objectives=[pb.Objective(metric="speed", goal=pb.Objective.MAXIMIZE)],
    )
    study_id = stub.CreateStudy(pb.CreateStudyRequest(name=uuid.uuid4().hex, definition=definition)).id
    rng = np.random.default_rng(0)
    chunks = [
        pb.AddTrialsRequest(
            study_id=study_id,
            request_id="upload",
            chunk=number,
            more=first + CHUNK < size,
            trials=[
                pb.Trial(result=pb.Result(params=settings(row), runs=outcome(row[0])))
                for row in rng.random((min(CHUNK, size - first), len(NAMES))).tolist()
            ],
        )
        for number, first in enumerate(range(0, size, CHUNK))
    ]

    def page(**query: Any) -> pb.ListTrialsResponse:
        return stub.ListTrials(pb.ListTrialsRequest(study_id=study_id, **query))

    def list_all() -> None:
        token = page().next_page_token
        while token:
            token = page(page_token=token).next_page_token

    def load() -> None:
        server.owners.forget(study_id)
        page(page_size=1)

    def run_trial() -> None:
        ask = pb.SuggestTrialsRequest(study_id=study_id, request_id=uuid.uuid4().hex, worker="dog-1")
        (trial,) = stub.SuggestTrials(ask).trials
        stub.ReportResult(pb.ReportResultRequest(study_id=study_id, trial_id=trial.id, result={"runs": outcome(1)}))

    query = {"where": ["parameter_3 <= 0.5"], "order_by": "power", "page_size": 50}
    figures = {
        "Add them all": timed(lambda: [stub.AddTrials(chunk) for chunk in chunks]),
        "Load them into memory": timed(load, 3),
        "List them all": timed(list_all, 3),
        "Filter, sort and read 50": timed(lambda: page(**query), 20),
        "GetStudy": timed(lambda: stub.GetStudy(pb.GetStudyRequest(study_id=study_id)), ROUNDS),
    }
    for row in rng.random((ROUNDS, len(NAMES))).tolist():
        stub.QueueSettings(pb.QueueSettingsRequest(study_id=study_id, params=settings(row)))
    figures["Suggest queued settings, and report"] = timed(run_trial, ROUNDS)
    stub.DeleteStudy(pb.StudyRequest(study_id=study_id))
    stub.PurgeStudy(pb.StudyRequest(study_id=study_id))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--db", help="default: a temporary SQLite file")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 10_000, 100_000])
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(arguments.db or f"{folder}/costs.db", port=0, ray="off") as server,
        grpc.insecure_channel(server.address) as channel,
    ):
        columns = [measure(server, SurefootStub(channel), size) for size in arguments.sizes]
    print_header("Milliseconds (processor time)", *(f"{size:,} results" for size in arguments.sizes))
    for task in columns[0]:
        print_row(task, *(column[task] for column in columns))


if __name__ == "__main__":
    main()
