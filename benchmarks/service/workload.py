"""The study that the timing commands tune, and the server that they run it on."""

import os
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import surefoot
from tests.processes import ServeProcess, wait_until

PARAMETER_COUNT = 15


class Workload:
    """A noisy hill with ripples. With `falls`, a fifth of the space is infeasible."""

    def __init__(self, parameters=PARAMETER_COUNT, falls=False, seed=0):
        self.space = {f"x{index}": surefoot.Float(0, 1) for index in range(parameters)}
        self.falls = falls
        self._rng = np.random.default_rng(seed)
        self._weights = 1 / np.arange(1, parameters + 1)

    def point(self):
        return dict(zip(self.space, self._rng.random(len(self.space)).tolist(), strict=True))

    def speed(self, params):
        x = np.array([params[name] for name in self.space])
        return float(self._weights @ (0.05 * np.sin(9 * x) - (x - 0.55) ** 2) + self._rng.normal(0, 0.02))

    def outcome(self, params):
        if self.falls and params["x0"] + params["x1"] > 2 - 0.4**0.5:
            return surefoot.Infeasible("fell")
        return {"speed": self.speed(params), "power": 10 * (params["x0"] + params["x1"])}

    def results(self, count, context=lambda: None):
        points = (self.point() for _ in range(count))
        return [surefoot.Result(params, self.outcome(params), context=context()) for params in points]

    def create(self, client, **keywords):
        return client.create_study(uuid.uuid4().hex, self.space, maximize="speed", seed=0, **keywords)

    def fitted_study(self, client, count):
        study = self.create(client)
        study.add(self.results(count))
        study.refit()
        return study

    def run_trial(self, study, **options):
        """Returns the seconds that the robot waited: for a suggestion, and for its report to be acknowledged."""
        asking, trial = timed(study.suggest, **options)
        return asking + timed(trial.report, self.outcome(trial.params))[0]


def timed(action, *arguments, **keywords):
    began = time.perf_counter()
    answer = action(*arguments, **keywords)
    return time.perf_counter() - began, answer


@contextmanager
def default_server(database=None, ray="local"):
    """A real `surefoot serve` whose Ray is ready, a client of it, and a scratch folder that holds the outbox."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.pop("SUREFOOT_CREDENTIALS", None)
        os.environ["SUREFOOT_OUTBOX"] = str(folder / "outbox")
        with (
            ServeProcess(database or folder / "surefoot.db", ray=ray) as server,
            surefoot.connect(server.address) as client,
        ):
            wait_until(lambda: server.dashboard_url in server.output)
            wait_until(lambda: ray == "off" or "CPUs for fitting" in server.output, seconds=180)
            yield server, client, folder


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*headings):
    print()
    print_row(*headings)
    print("|---" + "|--:" * (len(headings) - 1) + "|")
