"""Decides when an open page is rendered again, so that watching a study takes little from those who run it."""

import threading
import time
import uuid
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache

MIN_REST_SECONDS = 1.0
REST_PER_SECOND_OF_WORK = 10.0
FIRST_RECHECK_SECONDS = 5.0
PAGES_KEPT = 32


@dataclass(frozen=True)
class Rendering:
    html: str
    etag: str
    revision: Hashable
    rest_until: float
    # Fits finish after the result that prompted them, and raise no revision. So an unchanged study is looked at again,
    # at intervals that double.
    recheck_after: float
    recheck_at: float


@dataclass
class _Page:
    lock: threading.Lock = field(default_factory=threading.Lock)
    latest: Rendering | None = None


class Pacer:
    """Shares the latest rendering of each address among all who have it open."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._page_at: Callable[[str], _Page] = lru_cache(PAGES_KEPT)(lambda _address: _Page())

    def get(self, address: str, revision: Hashable, render: Callable[[str], str], *, polling: bool) -> Rendering:
        """Return the page, calling `render(etag)` if it is due. Only a poll is ever given an older revision."""
        page = self._page_at(address)
        with page.lock:
            start, latest = self._clock(), page.latest
            recheck_after = FIRST_RECHECK_SECONDS
            if latest is not None:
                unchanged = latest.revision == revision
                if polling and start < (latest.recheck_at if unchanged else latest.rest_until):
                    return latest
                if unchanged and polling:
                    recheck_after = 2 * latest.recheck_after
                elif unchanged and start < latest.rest_until:
                    return latest
            etag = f'"{uuid.uuid4().hex}"'
            html = render(etag)
            end = self._clock()
            rest_until = end + max(MIN_REST_SECONDS, REST_PER_SECOND_OF_WORK * (end - start))
            page.latest = Rendering(html, etag, revision, rest_until, recheck_after, rest_until + recheck_after)
            return page.latest
