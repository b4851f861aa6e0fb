"""Decides which restart of which fit goes to Ray next."""

from collections import Counter, deque
from typing import Generic, TypeVar

# A fit of more runs than this can hold a core for seconds.
LARGE_RUNS = 300

Task = TypeVar("Task")


class Lane(Generic[Task]):
    """A queue in which studies take turns. Small and large fits have one each, so that neither waits for the other."""

    def __init__(self) -> None:
        self._waiting: dict[str, deque[Task]] = {}
        self._running: Counter[str] = Counter()

    def add(self, study_id: str, task: Task) -> None:
        self._waiting.setdefault(study_id, deque()).append(task)

    def start(self, slots: int) -> Task | None:
        """Take the next task if a slot is free: from the study with the fewest running, that has waited longest."""
        if not self._waiting or self._running.total() >= slots:
            return None
        study_id = min(self._waiting, key=self._running.__getitem__)
        tasks = self._waiting.pop(study_id)
        task = tasks.popleft()
        if tasks:
            self._waiting[study_id] = tasks
        self._running[study_id] += 1
        return task

    def finish(self, study_id: str) -> None:
        self._running -= Counter([study_id])
