"""Turns a command's endings into verdicts, without blaming settings for a command that is broken."""

import json
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import surefoot
from surefoot_apps.batch.attempt import INFEASIBLE_EXIT_CODE, Attempt, Ending

# How many trials in a row may fail: from the very start, and once the command has worked.
_FAILURES_AT_START = 5
_FAILURES_LATER = 20
_KEPT_CHARACTERS = 4000


class CommandBroken(surefoot.Error):
    """The command cannot give results, whatever the settings."""


@dataclass(frozen=True)
class _Suspect:
    trial: surefoot.Trial
    outcome: Attempt
    lease: ExitStack


class Judge:
    """Until the command has worked once, a failure says nothing about the settings.

    Such a trial is a suspect: it stays running, which makes the search look elsewhere, and gets its verdict later.
    """

    def __init__(self, announce: Callable[[surefoot.Trial], None]) -> None:
        self._announce = announce
        self._lock = threading.Lock()
        self._has_worked = False
        self._failures: list[Attempt] = []  # Since the last result.
        self._suspects: list[_Suspect] = []

    def settle(self, trial: surefoot.Trial, outcome: Attempt, lease: ExitStack) -> None:
        """`lease` holds the trial's `with` block, which a suspect takes over."""
        if outcome.ending is Ending.MEASURED:
            self._report(trial, outcome)
        elif outcome.ending is Ending.INFEASIBLE:
            self._blame(trial, outcome)
        elif outcome.ending is Ending.BROKEN:
            self._abandon(trial, outcome.reason)
            raise CommandBroken(_explain(outcome))
        else:
            with self._lock:
                self._failures.append(outcome)
                if outcome.ending is Ending.FAILED and not self._has_worked:
                    self._suspects.append(_Suspect(trial, outcome, lease.pop_all()))
                    return
            if outcome.ending is Ending.FAILED:
                self._blame(trial, outcome)
            else:
                self._abandon(trial, outcome.reason)

    def objection(self, is_stuck: bool = False) -> CommandBroken | None:
        """Why to give up on the command. `is_stuck` says that no other settings are left to try it with."""
        with self._lock:
            count = len(self._failures)
            if self._has_worked and count >= _FAILURES_LATER:
                return CommandBroken(f"the command failed on {count} trials in a row: {_explain(self._failures[-1])}")
            if not self._has_worked and (count >= _FAILURES_AT_START or (is_stuck and self._suspects)):
                return CommandBroken(
                    f"the command never gave a result, so no settings are blamed (exit code {INFEASIBLE_EXIT_CODE} "
                    f"would blame them). Its last failure: {_explain(self._failures[-1])}"
                )
        return None

    def acquit_suspects(self) -> None:
        for suspect in self._take_suspects():
            with suspect.lease:
                self._abandon(suspect.trial, suspect.outcome.reason)

    def _take_suspects(self) -> list[_Suspect]:
        with self._lock:
            suspects, self._suspects = self._suspects, []
        return suspects

    def _report(self, trial: surefoot.Trial, outcome: Attempt) -> None:
        try:
            with suppress(surefoot.AlreadyExists):  # Someone gave a verdict meanwhile; ours is kept in the outbox.
                trial.report(outcome.value)
                self._announce(trial)
        except surefoot.InvalidArgument as error:
            # Some refusals come before the outbox, so this may be the only record of what was measured.
            printed = json.dumps(outcome.value)[:_KEPT_CHARACTERS]
            self._abandon(trial, f"its result was refused: {printed}")
            raise CommandBroken(f"the command's result was refused: {error}. It printed {printed}") from None
        with self._lock:
            self._has_worked, self._failures = True, []
        for suspect in self._take_suspects():
            with suspect.lease:
                self._blame(suspect.trial, suspect.outcome)

    def _blame(self, trial: surefoot.Trial, outcome: Attempt) -> None:
        with suppress(surefoot.AlreadyExists):
            trial.infeasible(outcome.reason, notes=outcome.error_output)
            self._announce(trial)

    def _abandon(self, trial: surefoot.Trial, reason: str) -> None:
        with suppress(surefoot.AlreadyExists, surefoot.FailedPrecondition):
            trial.abandon(reason[: 2 * _KEPT_CHARACTERS])
            self._announce(trial)


def _explain(outcome: Attempt) -> str:
    return outcome.reason + (f"\nThe end of its error output:\n{outcome.error_output}" if outcome.error_output else "")
