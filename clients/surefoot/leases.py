"""Keeps the leases of open trials alive, on one thread for all of a client's trials."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable

from surefoot.errors import Error, Unavailable

Renewal = Callable[[], None]

_RETRY_SECONDS = 2.0
_LONGEST_SLEEP_SECONDS = 60.0


class LeaseKeeper:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._held: dict[Renewal, tuple[float, float]] = {}  # When each is next due, and its period.
        self._wake_time = math.inf
        self._thread: threading.Thread | None = None
        self._closed = False

    def hold(self, renew: Renewal, lease: float, since: float) -> None:
        """Calls `renew` three times a lease, counting from the monotonic time `since`."""
        due = since + lease / 3
        with self._changed:
            self._held[renew] = (due, lease / 3)
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._keep, name="surefoot-leases", daemon=True)
                self._thread.start()
            elif due < self._wake_time:  # Rare, so most trials cost the thread nothing.
                self._changed.notify()

    def release(self, renew: Renewal) -> None:
        with self._changed:
            self._held.pop(renew, None)

    def close(self) -> None:
        with self._changed:
            self._held.clear()
            self._closed = True
            self._changed.notify()

    def _keep(self) -> None:
        while not self._closed:
            for renew in self._wait_until_due():
                self._renew(renew)

    def _wait_until_due(self) -> list[Renewal]:
        with self._changed:
            now = time.monotonic()
            self._wake_time = min([now + _LONGEST_SLEEP_SECONDS, *(due for due, _ in self._held.values())])
            if not self._closed:
                self._changed.wait(self._wake_time - now)
            now = time.monotonic()
            return [renew for renew, (due, _) in self._held.items() if due <= now]

    def _renew(self, renew: Renewal) -> None:
        soon = math.inf
        try:
            renew()
        except Unavailable:
            soon = _RETRY_SECONDS
        except Error:  # The report will meet the same refusal, where the user can see it.
            self.release(renew)
        with self._changed:
            if renew in self._held:
                period = self._held[renew][1]
                self._held[renew] = (time.monotonic() + min(period, soon), period)
