"""The work itself, and the messages in which it travels between the server and Ray."""

import os
import pickle
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from threadpoolctl import threadpool_limits

from surefoot_engine.search import Fit, History, Problem, fit, restarts


@dataclass(frozen=True)
class Fitted:
    """A fit, and the process that made it."""

    fit: Fit
    where: str


@dataclass(frozen=True)
class Job:
    """A fit to be made. Only the workers need to unpack its problem and history."""

    id: int
    study_id: str
    runs: int
    restarts: int
    payload: bytes

    @classmethod
    def pack(cls, job_id: int, study_id: str, problem: Problem, history: History) -> "Job":
        return cls(job_id, study_id, len(history), restarts(len(history)), pickle.dumps((problem, history)))


@dataclass(frozen=True)
class Done:
    job_id: int
    fitted: Fitted


@dataclass(frozen=True)
class Failed:
    job_id: int
    reason: str
    lost: bool  # Ray is at fault, not the mathematics


@dataclass(frozen=True)
class Heartbeat:
    cpus: int


@dataclass(frozen=True)
class Farewell:
    reason: str


def best(attempts: Iterable[Fitted]) -> Fitted:
    """The attempt with the highest score; of equals, the first."""
    return max(attempts, key=lambda attempt: attempt.fit.score)


def fit_here(problem: Problem, history: History, quick: bool = False) -> Fitted:
    """Fit in this process. Unless it is `quick`, the fit is the one that Ray's workers would make."""
    where = f"server process on {socket.gethostname()}"
    count = 1 if quick else restarts(len(history))
    return best(Fitted(fit(problem, history, restart, quick), where) for restart in range(count))


def fit_on_worker(payload: bytes, restart: int) -> Fitted:
    """One restart of a job."""
    prepare_worker()
    problem, history = pickle.loads(payload)
    return Fitted(fit(problem, history, restart), f"ray worker {os.getpid()} on {socket.gethostname()}")


@cache
def prepare_worker() -> None:
    """Keep to the one core that a worker is given, whoever started its node."""
    threadpool_limits(1)
