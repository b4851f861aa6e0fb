"""The Ray driver: takes jobs from the server, and runs their restarts as Ray tasks.

Only `launch.launched` may start this, since it sets up the environment that Ray reads as it is imported.
"""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal

import ray
from ray.exceptions import RayTaskError

from surefoot_service.fitting import tasks
from surefoot_service.fitting.launch import OBJECT_STORE_BYTES
from surefoot_service.fitting.node import address_towards, start_arguments
from surefoot_service.fitting.schedule import LARGE_RUNS, Lane
from surefoot_service.fitting.tasks import Done, Failed, Farewell, Fitted, Heartbeat, Job

HEARTBEAT_SECONDS = 2
# Each worker costs memory even when idle. Whoever needs more can run a cluster.
MOST_LOCAL_CPUS = 4

# Each of the two lanes has a slot for every CPU, so a task claims half of one.
_options: dict[str, Any] = {"num_cpus": 0.5, "max_retries": 2, "enable_task_events": False}


@dataclass
class _Progress:
    job: Job
    payload: Any  # the job's payload, or a reference to it in Ray's object store
    attempts: dict[int, Future[Fitted]] = field(default_factory=dict)


class Dispatcher:
    """Feeds Ray from the two lanes. One thread does all of it, so that nothing here needs a lock."""

    def __init__(self, connection: Connection, cpus: int, strategy: Literal["DEFAULT", "SPREAD"]) -> None:
        self._connection = connection
        self._cpus = cpus
        self._fit = ray.remote(scheduling_strategy=strategy, **_options)(tasks.fit_on_worker)
        self._small = Lane[tuple[_Progress, int]]()
        self._large = Lane[tuple[_Progress, int]]()
        self._thread = ThreadPoolExecutor(1)

    def accept(self, job: Job) -> None:
        self._soon(self._queue, job)

    def resize(self, cpus: int) -> None:
        self._soon(self._resize, cpus)

    def _soon(self, step: Callable[..., None], *arguments: object) -> None:
        self._thread.submit(self._run, step, *arguments)

    def _run(self, step: Callable[..., None], *arguments: object) -> None:
        try:
            step(*arguments)
            self._start_tasks()
        except Exception as error:
            leave(self._connection, error)

    def _lane(self, job: Job) -> Lane[tuple[_Progress, int]]:
        return self._large if job.runs > LARGE_RUNS else self._small

    def _resize(self, cpus: int) -> None:
        if not cpus:
            raise RuntimeError("the cluster has no node with a CPU")
        self._cpus = cpus
        self._connection.send(Heartbeat(cpus))

    def _queue(self, job: Job) -> None:
        progress = _Progress(job, ray.put(job.payload) if job.restarts > 1 else job.payload)
        for restart in range(job.restarts):
            self._lane(job).add(job.study_id, (progress, restart))

    def _start_tasks(self) -> None:
        for lane in (self._small, self._large):
            while task := lane.start(self._cpus):
                progress, restart = task
                future = self._fit.remote(progress.payload, restart).future()
                future.add_done_callback(partial(self._soon, self._finish, progress, restart))

    def _finish(self, progress: _Progress, restart: int, attempt: Future[Fitted]) -> None:
        job = progress.job
        self._lane(job).finish(job.study_id)
        progress.attempts[restart] = attempt
        if len(progress.attempts) < job.restarts:
            return
        reply: Done | Failed
        try:
            reply = Done(job.id, tasks.best(progress.attempts[index].result() for index in range(job.restarts)))
        except Exception as error:
            reply = Failed(job.id, str(error), lost=not isinstance(error, RayTaskError))
        self._connection.send(reply)


def connect(address: str) -> None:
    """Start a private Ray, or join a cluster."""
    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    if address == "local":
        cpus = min(os.cpu_count() or 1, MOST_LOCAL_CPUS)
        ray.init(
            address="local",
            num_cpus=cpus,
            num_gpus=0,
            include_dashboard=False,
            object_store_memory=OBJECT_STORE_BYTES,
            _system_config={"num_workers_soft_limit": 2 * cpus, "enable_metrics_collection": False},
            **quiet,
        )
        return
    # A driver needs a node on its own host. This one takes no work, and ends with the driver.
    home, own_address = Path.home(), address_towards(address)
    arguments = start_arguments(home, own_address, f"--address={address}", "--num-cpus=0")
    joined = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)
    if joined.returncode:
        raise ConnectionError((joined.stdout + joined.stderr).strip().rpartition("\n")[2])
    ray.init(address=address, _node_ip_address=own_address, _temp_dir=str(home), **quiet)


def count_cpus() -> int:
    return int(ray.cluster_resources().get("CPU", 0))


def leave(connection: Connection, error: Exception) -> None:
    """Say why, and exit without Ray's own shutdown, which can hang. The keeper clears up."""
    try:
        connection.send(Farewell(str(error) or type(error).__name__))
    finally:
        os._exit(1)


def drive(connection: Connection, address: str) -> None:
    connect(address)
    while not (cpus := count_cpus()):
        connection.send(Heartbeat(0))
        time.sleep(HEARTBEAT_SECONDS)
    # Importing the engine takes longer than many fits: have a worker do so before any robot counts on it.
    ray.get(ray.remote(**_options)(lambda: tasks.prepare_worker()).remote())
    dispatcher = Dispatcher(connection, cpus, "DEFAULT" if address == "local" else "SPREAD")

    def receive() -> None:
        try:
            while True:
                dispatcher.accept(connection.recv())
        except Exception as error:
            leave(connection, error)

    threading.Thread(target=receive, daemon=True).start()
    while True:
        dispatcher.resize(count_cpus())
        time.sleep(HEARTBEAT_SECONDS)


def main(descriptor: str, address: str) -> None:
    os.set_inheritable(int(descriptor), False)
    connection: Connection = Connection(int(descriptor))
    try:
        drive(connection, address)
    except Exception as error:
        leave(connection, error)


if __name__ == "__main__":
    main(*sys.argv[1:])
