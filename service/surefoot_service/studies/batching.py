"""Lets threads that want the same thing at the same time have it done once, for all of them."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Request = TypeVar("Request")
Answer = TypeVar("Answer")


@dataclass(eq=False)
class Waiting(Generic[Request, Answer]):
    request: Request
    answer: Future[Answer] = field(default_factory=Future)
    woken: threading.Event = field(default_factory=threading.Event)


class Batcher(Generic[Request, Answer]):
    """Keeps a line for each key. The thread at its head serves all who wait, then hands over to the next.

    `serve` answers the first in the line, or fails it, and as many of the others as it can. If it raises, they all
    get its exception. Nobody waits for a batch to fill, so a caller who is alone pays nothing.
    """

    def __init__(self, serve: Callable[[str, list[Waiting[Request, Answer]]], None]) -> None:
        self._serve = serve
        self._lock = threading.Lock()
        self._lines: dict[str, list[Waiting[Request, Answer]]] = {}

    def ask(self, key: str, request: Request) -> Answer:
        me: Waiting[Request, Answer] = Waiting(request)
        with self._lock:
            line = self._lines.setdefault(key, [])
            line.append(me)
            is_first = len(line) == 1
        if not is_first:
            me.woken.wait()
        if not me.answer.done():
            self._lead(key, line)
        return me.answer.result()

    def _lead(self, key: str, line: list[Waiting[Request, Answer]]) -> None:
        batch = line.copy()
        try:
            self._serve(key, batch)
        except Exception as error:
            for waiting in batch:
                if not waiting.answer.done():
                    waiting.answer.set_exception(error)
        with self._lock:
            answered = [waiting for waiting in batch if waiting.answer.done()]
            line[:] = [waiting for waiting in line if not waiting.answer.done()]
            for waiting in answered + line[:1]:
                waiting.woken.set()
            if not line:
                del self._lines[key]
