"""The owners that are in memory, and the work that is done for them in the background."""

import logging
import threading
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor

from surefoot_service.fitting import Workers, WorkersLost
from surefoot_service.store import Store, StoreUnavailable
from surefoot_service.studies.errors import Refusal
from surefoot_service.studies.models import Fitting
from surefoot_service.studies.owner import Owner, View

log = logging.getLogger(__name__)

MEMORY_BYTES = 500 * 1024 * 1024
_TICK_SECONDS = 1.0
_FITS_AT_ONCE = 1024
"""These threads only wait. Which fit runs first is for the workers to decide, so none should queue here."""


class Owners:
    def __init__(self, store: Store, workers: Workers | None) -> None:
        self._store = store
        self._workers = workers
        self._fitting = Fitting(workers, self.request_fit)
        self._lock = threading.Lock()
        self._owners: OrderedDict[str, Owner] = OrderedDict()
        self._wanted: set[str] = set()
        """Studies whose fit may be behind. Losing this set loses nothing: the next use of a model notices again."""
        self._busy: set[str] = set()
        self._waiters = ThreadPoolExecutor(_FITS_AT_ONCE, "surefoot-fit")
        self._closing = threading.Event()
        self._housekeeper = threading.Thread(target=self._keep_house, name="surefoot-owners", daemon=True)
        self._housekeeper.start()

    def owner(self, study_id: str) -> Owner:
        with self._lock:
            if study_id not in self._owners:
                self._owners[study_id] = Owner(study_id, self._store, self._fitting)
            self._owners.move_to_end(study_id)
            return self._owners[study_id]

    def view(self, study_id: str) -> View:
        try:
            return self.owner(study_id).view()
        except Refusal:
            self.forget(study_id)
            raise

    def forget(self, study_id: str) -> None:
        with self._lock:
            self._owners.pop(study_id, None)

    def request_fit(self, study_id: str) -> None:
        """Has Ray bring the study's fit up to schedule: now, or once it is back, or once the fit in flight lands."""
        if self._workers is None:
            return
        with self._lock:
            self._wanted.add(study_id)
            if self._workers.ready and study_id not in self._busy and not self._closing.is_set():
                self._busy.add(study_id)
                self._waiters.submit(self._fit_while_wanted, study_id)

    def _fit_while_wanted(self, study_id: str) -> None:
        while True:
            with self._lock:
                if study_id not in self._wanted or self._closing.is_set():
                    self._busy.discard(study_id)
                    return
                self._wanted.discard(study_id)
            try:
                self.owner(study_id).keep_fit_on_schedule()
            except (WorkersLost, StoreUnavailable):
                with self._lock:  # The housekeeper asks again.
                    self._wanted.add(study_id)
                    self._busy.discard(study_id)
                return
            except Refusal:
                self.forget(study_id)
            except Exception:
                log.exception("The fit of study %s failed; its last fit stays in use", study_id)

    def _keep_house(self) -> None:
        while not self._closing.wait(_TICK_SECONDS):
            for study_id in self._wanted.copy():
                self.request_fit(study_id)
            self._save_fits()
            self._evict()

    def _least_recent_first(self) -> list[Owner]:
        with self._lock:
            return list(self._owners.values())

    def _save_fits(self) -> None:
        try:
            for owner in self._least_recent_first():
                if view := owner.latest:
                    view.models.save(owner.study_id)
        except StoreUnavailable as error:
            log.debug("Fits are not stored yet: %s", error)
        except Exception:  # Or the housekeeper would end, and with it eviction and the return of fits to Ray.
            log.exception("A fit could not be stored")

    def _evict(self) -> None:
        owners = self._least_recent_first()
        excess = sum(owner.nbytes for owner in owners) - MEMORY_BYTES
        for owner in owners[:-1]:
            if excess > 0 and owner.study_id not in self._busy:
                excess -= owner.nbytes
                self.forget(owner.study_id)

    def close(self) -> None:
        """Call after closing the workers, which ends the waits for fits in flight."""
        with self._lock:
            self._closing.set()
        self._housekeeper.join()
        self._waiters.shutdown(cancel_futures=True)
        self._save_fits()
