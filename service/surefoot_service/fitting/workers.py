"""The server's handle on Ray: sends jobs to the driver, and replaces the driver when it goes."""

import contextlib
import itertools
import logging
import socket
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection

from surefoot_engine.search import History, Problem
from surefoot_service.fitting.launch import launched
from surefoot_service.fitting.node import split_address
from surefoot_service.fitting.tasks import Done, Failed, Farewell, Fitted, Heartbeat, Job

log = logging.getLogger(__name__)

# A driver that says nothing for this long is stuck. It is generous because starting Ray on a busy machine is slow.
SILENCE_SECONDS = 120
LONGEST_PAUSE_SECONDS = 30


class WorkersLost(Exception):
    """Ray is starting or gone. The same fit may succeed later, or in process."""


def open_workers(ray: str) -> "Workers | None":
    """Start using Ray, in the background. `ray` is "off", "local", or the HOST:PORT of a cluster's head."""
    if ray == "off":
        return None
    if ray != "local":
        split_address(ray)
    return Workers(ray)


class Workers:
    """Ray's workers. Safe to share between threads."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._started = threading.Event()  # clear while a driver is starting
        self._socket: socket.socket | None = None
        self._connection: Connection | None = None  # set while the driver takes jobs
        self._pending: dict[int, Future[Fitted]] = {}
        self._job_ids = itertools.count()
        self._sender = ThreadPoolExecutor(1, "ray-sender")
        self._supervisor = threading.Thread(target=self._supervise, name="ray-supervisor", daemon=True)
        self._supervisor.start()

    @property
    def ready(self) -> bool:
        return self._connection is not None

    def wait_while_starting(self, seconds: float) -> None:
        """Return once Ray has come up or failed to, or after this long."""
        self._started.wait(seconds)

    def submit(self, study_id: str, problem: Problem, history: History) -> Future[Fitted]:
        """Start a fit, without waiting. The future's callbacks run on the thread that receives every fit."""
        future: Future[Fitted] = Future()
        future.set_running_or_notify_cancel()
        with self._lock:
            if self._connection is None:
                future.set_exception(WorkersLost("Ray is starting, or gone"))
                return future
            job_id = next(self._job_ids)
            self._pending[job_id] = future
            self._sender.submit(self._send, self._connection, job_id, study_id, problem, history)
        return future

    def close(self) -> None:
        """Stop Ray, and return once its processes and files are gone. Unfinished fits fail with WorkersLost."""
        self._closed.set()
        self._started.set()
        self._hang_up()
        self._supervisor.join()
        self._sender.shutdown()

    def _send(self, connection: Connection, job_id: int, study_id: str, problem: Problem, history: History) -> None:
        try:
            connection.send(Job.pack(job_id, study_id, problem, history))
        except Exception as error:
            self._settle(job_id, WorkersLost(f"the fit could not be sent to Ray: {error}"))

    def _settle(self, job_id: int, outcome: Fitted | Exception) -> None:
        with self._lock:
            future = self._pending.pop(job_id, None)
        if future is None:
            return
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)

    def _hang_up(self) -> None:
        """Wake every thread that is reading from the driver or writing to it."""
        with self._lock, contextlib.suppress(OSError):
            self._connection = None
            if self._socket is not None:
                self._socket.shutdown(socket.SHUT_RDWR)

    def _supervise(self) -> None:
        pause = 0.0
        while not self._closed.wait(pause):
            self._started.clear()
            try:
                served, reason = self._run_driver()
            except OSError as error:
                served, reason = False, str(error)
            self._started.set()
            pause = 0.5 if served else min(2 * pause + 1, LONGEST_PAUSE_SECONDS)
            if not self._closed.is_set():
                log.warning("Ray is away (%s). Suggestions go on; trying again in %g s.", reason, pause)

    def _run_driver(self) -> tuple[bool, str]:
        """See one driver through its life. Returns whether it ever took jobs, and why it ended."""
        ours, theirs = socket.socketpair()
        arguments = ["-m", "surefoot_service.fitting.driver", str(theirs.fileno()), self._address]
        with (
            ours,
            theirs,
            Connection(ours.dup().detach()) as connection,
            launched(lambda _: arguments, loopback=self._address == "local", pass_fds=[theirs.fileno()]),
        ):
            theirs.close()
            self._socket = ours
            try:
                reason = self._listen(connection)
                return self.ready, reason
            finally:
                self._hang_up()
                self._sender.submit(lambda: None).result()  # no send may outlive the descriptor that it writes to
                for job_id in list(self._pending):
                    self._settle(job_id, WorkersLost("Ray went away during the fit"))

    def _listen(self, connection: Connection) -> str:
        cpus = None
        while not self._closed.is_set():
            try:
                if not connection.poll(SILENCE_SECONDS):
                    return f"no answer for {SILENCE_SECONDS} s"
                message = connection.recv()
            except (EOFError, OSError):
                return "its driver exited"
            match message:
                case Done(job_id, fitted):
                    self._settle(job_id, fitted)
                case Failed(job_id, reason, lost):
                    self._settle(job_id, WorkersLost(reason) if lost else RuntimeError(reason))
                case Farewell(reason):
                    return reason
                case Heartbeat() if message.cpus != cpus:
                    cpus = message.cpus
                    self._connection = connection if cpus else None
                    self._started.set()
                    log.info("Ray (%s) has %d CPUs for fitting.", self._address, cpus)
        return "closed"
