"""Clients that keep their own records of what the server acknowledged, to be held against its database."""

import math
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import surefoot
from tests.lab.support import height, new_study
from tests.processes import wait_until

ROBOTS_A_STUDY = 4
PATIENCE_SECONDS = 600


class Robots:
    """Each has its own connection, name and outbox. Together they run as many trials as they are allowed."""

    def __init__(self, number, address, credentials, outboxes, seed):
        self.suggested = []  # (study, trial id)
        self.acknowledged = []  # (study, label, trial id or None, state, value)
        self.allowed = 0
        self._permits = threading.Semaphore(0)
        self._retiring = False
        self._threads = ThreadPoolExecutor(number)
        self._clients = [
            surefoot.connect(address, credentials=credentials, timeout=math.inf, outbox=outboxes / str(index))
            for index in range(number)
        ]
        self._lives = [
            self._threads.submit(self._work, client, index, random.Random(f"{seed} {index}"))
            for index, client in enumerate(self._clients)
        ]

    def allow(self, trials):
        self.allowed += trials
        self._permits.release(trials)

    def wait_for(self, trials):
        def reached():
            for life in self._lives:
                if life.done():
                    life.result()  # raises whatever ended the robot
            return len(self.acknowledged) >= trials

        wait_until(reached, PATIENCE_SECONDS)

    def close(self):
        self._retiring = True
        self._permits.release(len(self._lives))
        for client in self._clients:
            client.close()
        self._threads.shutdown()

    def _work(self, client, index, chance):
        study = new_study(client, f"robots-{index // ROBOTS_A_STUDY}")
        for step in count():
            self._permits.acquire()
            if self._retiring:
                return
            label = f"robot {index}, step {step}"
            self.acknowledged.append((study.name, label, *self._try(study, f"robot-{index}", label, chance)))

    def _try(self, study, worker, label, chance):
        luck = chance.random()
        if luck < 0.05:
            params = {"x": chance.random(), "y": chance.random()}
            study.add(surefoot.Result(params, height(params), notes=label))
            return None, "completed", height(params)
        trial = study.suggest(worker=worker)
        self.suggested.append((study.name, trial.id))
        if luck < 0.08:
            trial.abandon(label)
            return trial.id, "abandoned", None
        if trial.params["x"] > 0.8:
            trial.infeasible("fell", notes=label)
            return trial.id, "infeasible", None
        value = height(trial.params) + chance.gauss(0, 0.05)
        trial.report(value, notes=label)
        return trial.id, "completed", value

    def audit(self, client):
        """Counts the ways in which the database differs from the robots' records."""
        stored, stuck = Counter(), 0
        for name in {record[0] for record in self.acknowledged}:
            for trial in client.study(name).trials():
                stuck += trial.state == "running"
                label = trial.reason if trial.state == "abandoned" else trial.notes
                stored[name, label, trial.id if trial.worker else None, trial.state, trial.value] += 1
        recorded = Counter(self.acknowledged)
        return {
            "Acknowledged, but lost or changed": (recorded - stored).total(),
            "Stored twice, or unknown to any client": (stored - recorded).total(),
            "Handed out twice": len(self.suggested) - len(set(self.suggested)),
            "Stuck running": stuck,
        }
