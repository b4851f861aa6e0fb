"""One run of the command, never through a shell, and what its ending means."""

import json
import math
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import IO, Any

INFEASIBLE_EXIT_CODE = 3

_CANNOT_RUN_EXIT_CODES = (126, 127)  # What a shell or `env` returns for a program that it cannot start.
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 2.0
_POLL_SECONDS = 0.05
_OUTPUT_BYTES = 1 << 16
_ERROR_BYTES = 2000


class Ending(Enum):
    MEASURED = auto()
    INFEASIBLE = auto()
    FAILED = auto()  # Perhaps through the settings, perhaps by chance.
    STOPPED = auto()  # From outside.
    BROKEN = auto()  # No settings would help.


@dataclass(frozen=True)
class Attempt:
    ending: Ending
    reason: str = ""
    error_output: str = ""
    value: Any = None


def attempt(arguments: list[str], time_limit: float | None, interruption: Callable[[], str]) -> Attempt:
    """`interruption` returns a reason once the command should stop."""
    # Files, unlike pipes, need no reader, and cannot be held open by something that the command leaves running.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            # In a session of its own, so that its children can be stopped with it.
            process = subprocess.Popen(
                arguments, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, start_new_session=True
            )
        except OSError as error:
            return Attempt(Ending.BROKEN, f"cannot start {arguments[0]!r}: {error.strerror}")
        code = _wait(process, math.inf if time_limit is None else time_limit, interruption)
        error_output = _tail(errors, _ERROR_BYTES)
        last_line = _last_line(_tail(output, _OUTPUT_BYTES))
    if code != 0 and interruption():
        return Attempt(Ending.STOPPED, interruption())
    if code is None:
        return Attempt(Ending.FAILED, f"took more than {time_limit:g} s", error_output)
    if code == 0:
        return _read_result(last_line, error_output)
    if code == INFEASIBLE_EXIT_CODE:
        reason = _last_line(error_output) or last_line or f"exit code {code}"
        return Attempt(Ending.INFEASIBLE, reason[:200], error_output)
    how = f"exit code {code}" if code > 0 else f"signal {-code} ({signal.strsignal(-code)})"
    if -code in _STOP_SIGNALS or code - 128 in _STOP_SIGNALS:
        return Attempt(Ending.STOPPED, f"stopped from outside: {how}", error_output)
    return Attempt(Ending.BROKEN if code in _CANNOT_RUN_EXIT_CODES else Ending.FAILED, how, error_output)


def _wait(process: subprocess.Popen[bytes], time_limit: float, interruption: Callable[[], str]) -> int | None:
    """The exit code, or None if the command had to be stopped."""
    end = time.monotonic() + time_limit
    while not interruption() and time.monotonic() < end:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(_POLL_SECONDS)
    if process.poll() is not None:
        return process.returncode
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(_GRACE_SECONDS)
    return None


def _read_result(line: str, error_output: str) -> Attempt:
    try:
        value = json.loads(line) if line.startswith("{") else float(line)
    except ValueError:
        printed = f"its last line is {line[:200]!r}" if line else "it printed nothing"
        advice = 'end its output with a number, or with a JSON object such as {"error": 0.12}'
        return Attempt(Ending.BROKEN, f"the command gave no result: {printed}; {advice}", error_output)
    numbers = value.values() if isinstance(value, dict) else [value]
    if any(isinstance(number, float) and not math.isfinite(number) for number in numbers):
        return Attempt(Ending.FAILED, f"printed {line[:200]}, which is not finite", error_output)
    return Attempt(Ending.MEASURED, value=value)


def _tail(file: IO[bytes], size: int) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
    return file.read(size).decode(errors="replace").replace("\0", "").strip()


def _last_line(text: str) -> str:
    return text.replace("\r", "\n").rpartition("\n")[2].strip()
