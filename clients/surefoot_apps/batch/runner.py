"""Runs a study's trials through a command, several at a time."""

import itertools
import math
import os
import queue
import socket
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import surefoot
from surefoot.connection import log
from surefoot_apps.batch.attempt import Ending, attempt
from surefoot_apps.batch.template import Template
from surefoot_apps.batch.verdicts import Judge

_POLL_SECONDS = 0.2
_WIND_DOWN_SECONDS = 8.0


class Runner:
    def __init__(
        self,
        study: surefoot.Study,
        template: Template,
        *,
        jobs: int = 1,
        trials: int | None = None,
        time_limit: float | None = None,
        lease: float | None = None,
        context: Mapping[str, Any] | None = None,
    ) -> None:
        self._study = study
        self._template = template
        self._jobs = jobs
        self._time_limit = time_limit
        self._lease = lease
        self._context = context
        self._name = f"{socket.gethostname()}-{os.urandom(3).hex()}"
        self._numbers = itertools.count(1)
        self._ended: queue.SimpleQueue[surefoot.Trial | None] = queue.SimpleQueue()
        self._judge = Judge(self._ended.put)
        self._states: Counter[str] = Counter()
        self._is_paused = False
        self._interruption = ""
        self._give_up_time = math.inf
        self._error: Exception | None = None

        self._lock = threading.Lock()  # Guards what follows.
        self._left = math.inf if trials is None else trials
        self._busy_jobs = 0

    def run(self) -> Iterator[surefoot.Trial]:
        """Yields each trial as it ends. After an error, the jobs that are running finish before it is raised."""
        threading.Thread(target=self._supervise, daemon=True).start()
        while time.monotonic() < self._give_up_time:
            with suppress(queue.Empty):
                trial = self._ended.get(timeout=_POLL_SECONDS)
                if trial is None:
                    break
                self._states[trial.state] += 1
                yield trial
        if self._error and not self._interruption:
            raise self._error

    def interrupt(self, reason: str) -> None:
        """Stops the commands and abandons their trials. Takes no lock, so a signal handler may call it."""
        self._interruption = reason
        self._give_up_time = min(self._give_up_time, time.monotonic() + _WIND_DOWN_SECONDS)

    def states(self) -> dict[str, int]:
        """How many of this run's trials ended in each state."""
        return {state: self._states[state] for state in ("completed", "infeasible", "abandoned")}

    def _supervise(self) -> None:
        jobs = [threading.Thread(target=self._work, daemon=True) for _ in range(self._jobs)]
        for job in jobs:
            job.start()
        for job in jobs:
            job.join()
        self._error = self._error or self._judge.objection(is_stuck=True)
        with self._keeping_errors():
            self._judge.acquit_suspects()
        self._ended.put(None)

    def _work(self) -> None:
        number = next(self._numbers)
        with self._keeping_errors(), suppress(surefoot.Exhausted):
            while self._claim() and (trial := self._run_next(f"{self._name}-{number}")):
                if trial.state == "running":  # A suspect, which asking again under the same name would abandon.
                    number = next(self._numbers)

    def _claim(self) -> bool:
        with self._lock:
            self._left -= 1
            return self._left >= 0

    def _run_next(self, worker: str) -> surefoot.Trial | None:
        delay, is_stuck = _POLL_SECONDS / 4, False
        while not self._interruption and not self._error:
            # Crashes are often quicker than results, so the command is given up only once no job could yet redeem it.
            is_idle = not self._busy_jobs
            if (objection := self._judge.objection(is_stuck)) and is_idle:
                raise objection
            if not objection:
                try:
                    return self._run_one(worker)
                except surefoot.Paused:
                    if not self._is_paused:
                        log.warning("The study is paused; waiting for it to resume.")
                    self._is_paused = True
                except surefoot.TryLater:
                    is_stuck = True
            time.sleep(delay)
            delay = min(delay * 1.5, 1.0)
        return None

    def _run_one(self, worker: str) -> surefoot.Trial:
        with self._busy(), ExitStack() as lease:
            trial = lease.enter_context(self._study.suggest(worker=worker, lease=self._lease, context=self._context))
            self._is_paused = False
            for _ in range(2):
                outcome = attempt(self._template.fill(trial), self._time_limit, lambda: self._interruption)
                if outcome.ending is not Ending.FAILED:
                    break
            self._judge.settle(trial, outcome, lease)
        return trial

    @contextmanager
    def _busy(self) -> Iterator[None]:
        with self._lock:
            self._busy_jobs += 1
        try:
            yield
        finally:
            with self._lock:
                self._busy_jobs -= 1

    @contextmanager
    def _keeping_errors(self) -> Iterator[None]:
        """The first error of any thread ends the run."""
        try:
            yield
        except Exception as error:
            self._error = self._error or error
