"""Fits models, on Ray's workers or in this process.

    server (workers.py) -> keeper.py -> driver.py -> Ray's workers (tasks.py)

A Ray driver exits when its head does, so the server never imports Ray. It talks to a driver that it can replace.
"""

from surefoot_service.fitting.node import run_node
from surefoot_service.fitting.schedule import LARGE_RUNS
from surefoot_service.fitting.tasks import Fitted, fit_here
from surefoot_service.fitting.workers import Workers, WorkersLost, open_workers

__all__ = ["LARGE_RUNS", "Fitted", "Workers", "WorkersLost", "fit_here", "open_workers", "run_node"]
