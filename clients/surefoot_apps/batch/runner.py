"""Runs a study's trials through a command, several at a time, without blaming settings for a broken command."""

import math
import os
import queue
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import surefoot
from surefoot_apps.batch.attempt import Attempt, Ending, attempt
from surefoot_apps.batch.template import Template

# How many trials in a row may fail before the run stops: from the very start, and once the command has worked.
_FAILURES_AT_START = 5
_FAILURES_LATER = 20
_POLL_SECONDS = 0.2
_WIND_DOWN_SECONDS = 8.0


class CommandBroken(surefoot.Error):
    """The command cannot give results, whatever the settings."""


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
        self._ended: queue.SimpleQueue[surefoot.Trial | None] = queue.SimpleQueue()
        self._states: dict[int, str] = {}
        self._interruption = ""
        self._give_up_time = math.inf

        self._lock = threading.Lock()  # Guards what follows.
        self._left = math.inf if trials is None else trials
        self._has_worked = False
        self._failures_in_a_row = 0
        self._suspects: list[tuple[surefoot.Trial, Attempt]] = []
        self._error: Exception | None = None

    def run(self) -> Iterator[surefoot.Trial]:
        """Yields each trial as it ends. After an error, the jobs that are running finish before it is raised."""
        name = f"{socket.gethostname()}-{os.urandom(3).hex()}"
        for job in range(self._jobs):
            threading.Thread(target=self._work, args=(f"{name}-{job + 1}",), daemon=True).start()
        working = self._jobs
        while working and time.monotonic() < self._give_up_time:
            with suppress(queue.Empty):
                trial = self._ended.get(timeout=_POLL_SECONDS)
                if trial is None:
                    working -= 1
                else:
                    self._states[trial.id] = trial.state
                    yield trial
        if self._interruption:
            return
        if self._error:
            raise self._error
        if self._suspects:
            raise _broken("the command never gave a result", self._suspects[-1][1])

    def interrupt(self, reason: str) -> None:
        """Stops the commands and abandons their trials. Takes no lock, so a signal handler may call it."""
        self._interruption = reason
        self._give_up_time = min(self._give_up_time, time.monotonic() + _WIND_DOWN_SECONDS)

    def states(self) -> dict[str, int]:
        """How many of this run's trials ended in each state."""
        ended = list(self._states.values())
        return {state: ended.count(state) for state in ("completed", "infeasible", "abandoned")}

    def _work(self, worker: str) -> None:
        try:
            while trial := self._next_trial(worker):
                with trial:
                    self._settle(trial, self._try(trial))
        except Exception as error:
            with self._lock:
                self._error = self._error or error
        finally:
            self._ended.put(None)

    def _next_trial(self, worker: str) -> surefoot.Trial | None:
        with self._lock:
            if self._left < 1:
                return None
            self._left -= 1
        delay = _POLL_SECONDS / 4
        while not self._interruption and not self._error:
            try:
                return self._study.suggest(worker=worker, lease=self._lease, context=self._context)
            except surefoot.Exhausted:
                break
            except surefoot.TryLater:
                time.sleep(delay)
                delay = min(delay * 1.5, 1.0)
        return None

    def _try(self, trial: surefoot.Trial) -> Attempt:
        arguments = self._template.fill(trial)
        for _ in range(2):
            outcome = attempt(arguments, self._time_limit, lambda: bool(self._interruption))
            if outcome.ending is not Ending.FAILED:
                break
        return outcome

    def _settle(self, trial: surefoot.Trial, outcome: Attempt) -> None:
        if outcome.ending is Ending.MEASURED:
            self._report(trial, outcome)
        elif outcome.ending is Ending.INFEASIBLE:
            self._blame(trial, outcome)
        elif outcome.ending is Ending.BROKEN:
            self._abandon(trial, outcome.reason)
            raise _broken("", outcome)
        else:
            self._note_failure(trial, outcome)

    def _report(self, trial: surefoot.Trial, outcome: Attempt) -> None:
        try:
            trial.report(outcome.value)
        except surefoot.InvalidArgument as error:
            self._abandon(trial, "its result was refused")
            raise CommandBroken(f"the command's result was refused: {error}") from None
        except surefoot.AlreadyExists:  # Someone gave a verdict meanwhile; ours is kept in the outbox.
            return
        self._ended.put(trial)
        with self._lock:
            self._has_worked, self._failures_in_a_row = True, 0
            suspects, self._suspects = self._suspects, []
        for suspect in suspects:
            self._blame(*suspect)

    def _note_failure(self, trial: surefoot.Trial, outcome: Attempt) -> None:
        """Until the command has worked once, a failure says nothing about the settings, so its verdict waits."""
        if outcome.ending is Ending.STOPPED or not self._has_worked:
            self._abandon(trial, self._interruption or outcome.reason)
        with self._lock:
            has_worked = self._has_worked
            self._failures_in_a_row += 1
            failures = self._failures_in_a_row
            if outcome.ending is Ending.FAILED and not has_worked:
                self._suspects.append((trial, outcome))
        if outcome.ending is Ending.FAILED and has_worked:
            self._blame(trial, outcome)
        if not has_worked and failures >= _FAILURES_AT_START:
            raise _broken(f"the command failed on its first {failures} trials, so no settings are blamed", outcome)
        if failures >= _FAILURES_LATER:
            raise _broken(f"the command failed on {failures} trials in a row", outcome)

    def _blame(self, trial: surefoot.Trial, outcome: Attempt) -> None:
        with suppress(surefoot.AlreadyExists):
            trial.infeasible(outcome.reason, notes=outcome.error_output)
            self._ended.put(trial)

    def _abandon(self, trial: surefoot.Trial, reason: str) -> None:
        with suppress(surefoot.AlreadyExists, surefoot.FailedPrecondition):
            trial.abandon(reason[:200])
            self._ended.put(trial)


def _broken(summary: str, last: Attempt) -> CommandBroken:
    ending = f"\nThe end of its error output:\n{last.error_output}" if last.error_output else ""
    return CommandBroken(f"{summary}: {last.reason}{ending}" if summary else last.reason + ending)
