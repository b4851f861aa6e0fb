"""Long streams of trials, a batch at a time, with the client and the server working at once."""

import queue
import threading
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")

_BATCH_ITEMS = 1000
_BATCHES_AHEAD = 6


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, _BATCH_ITEMS)):
        yield batch


def read_ahead(items: Iterable[Item]) -> Iterator[Item]:
    """Draws the items on a thread that lasts until they end, or the program does."""
    ready: queue.Queue[list[Item] | Exception] = queue.Queue(_BATCHES_AHEAD)

    def draw() -> None:
        try:
            for batch in batches(items):
                ready.put(batch)
            ready.put([])
        except Exception as error:
            ready.put(error)

    threading.Thread(target=draw, daemon=True).start()
    while batch := ready.get():
        if isinstance(batch, Exception):
            raise batch
        yield from batch
