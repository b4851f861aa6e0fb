"""Breaks a busy server in every way that a lab might, then compares its database with the clients' own records.

    sudo .venv/bin/python -m benchmarks.lab.faults sqlite
    sudo .venv/bin/python -m benchmarks.lab.faults postgresql

Needs Linux, and root to mount the small disk that it fills. Everything listens on loopback.
"""

import argparse
import logging
import random
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import surefoot
from benchmarks.lab.robots import PATIENCE_SECONDS, Robots
from tests.lab.disk import small_disk
from tests.lab.link import Link
from tests.lab.support import fitted_on_ray, new_study
from tests.processes import Postgres, ServeProcess, descendants, kill, ray_workers, surefoot_command, wait_until


@dataclass(frozen=True)
class Outcome:
    trials: int
    faults: Counter
    evidence: Counter
    """That the faults were felt, and that the service rode them out."""
    damage: dict


class Lab:
    """A server with TLS, tokens and its own Ray, on a small disk, behind a link."""

    def __init__(self, parts, backend, clients, seed):
        folder = Path(parts.enter_context(tempfile.TemporaryDirectory()))
        self.disk = parts.enter_context(small_disk(512))
        self.postgres = parts.enter_context(Postgres(self.disk.folder)) if backend == "postgresql" else None
        db = self.postgres.create_database() if self.postgres else self.disk.folder / "lab.db"
        self.server = parts.enter_context(ServeProcess(db, "--secure", "--no-dashboard", ray="local"))
        credentials = folder / "robots.json"
        surefoot_command("token", "create", "robots", "--db", db, "--output", credentials).check_returncode()
        self.client = parts.enter_context(
            surefoot.connect(self.server.address, credentials=credentials, timeout=PATIENCE_SECONDS, outbox=False)
        )
        self.link = parts.enter_context(closing(Link(self.server.port)))
        self.robots = parts.enter_context(closing(Robots(clients, self.link.address, credentials, folder, seed)))
        self.evidence = Counter()
        self._probes = 0

    def kill_server(self):
        self.server.kill()
        self.server.start()

    def kill_ray_workers(self):
        workers = ray_workers(self.server.process.pid)
        kill(workers)
        self.evidence["Ray workers killed"] += len(workers)
        self.await_fit_on_ray()
        self.evidence["Returns of fits to Ray"] += 1

    def kill_ray_head(self):
        (head,) = descendants(self.server.process.pid, "gcs_server")
        starts, before = self._logged(r"Ray \(local\) has"), len(self.robots.suggested)
        head.kill()
        while_down = before
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._logged(r"Ray \(local\) has") == starts:
            assert time.monotonic() < deadline, "Ray never came back"
            while_down = len(self.robots.suggested)
            time.sleep(0.2)
        self.evidence["Suggestions while Ray was down"] += while_down - before
        self.await_fit_on_ray()
        self.evidence["Returns of fits to Ray"] += 1

    def restart_database(self):
        self.postgres.stop()
        self.postgres.start()

    def fill_disk(self):
        """Databases reuse their logs' space, so a full disk is felt only once they have to grow."""
        before = self._logged("disk is full|No space left|Not serving")
        self.disk.fill()
        deadline, felt = time.monotonic() + 20, False
        while not felt and time.monotonic() < deadline:
            self.robots.allow(5)
            time.sleep(0.2)
            felt = self._logged("disk is full|No space left|Not serving") > before
        time.sleep(1)
        self.disk.free()
        self.evidence["Full disks that failed a write"] += felt
        if self.postgres:  # It stops for good when it cannot write its log.
            self.restart_database()

    def cut_links(self):
        before = self.link.lost_bytes
        self.link.cut()
        self.evidence["Cuts that lost answers"] += self.link.lost_bytes > before

    def await_fit_on_ray(self):
        """A new study has no old fit, so one from Ray shows that Ray works now."""
        self._probes += 1
        probe = new_study(self.client, f"probe-{self._probes}")
        wait_until(lambda: time.sleep(0.5) or fitted_on_ray(probe), PATIENCE_SECONDS)

    def _logged(self, pattern):
        return len(re.findall(pattern, self.server.output))


def run(backend, clients, trials, faults, seed):
    chance = random.Random(seed)
    ray_faults = [Lab.kill_ray_workers, Lab.kill_ray_head]
    kinds = [*ray_faults, Lab.kill_server, Lab.fill_disk, Lab.cut_links]
    if backend == "postgresql":
        kinds.append(Lab.restart_database)
    plan = list(islice(cycle(kinds), faults))
    chance.shuffle(plan)
    share = -(-trials // faults)
    with ExitStack() as parts:
        lab = Lab(parts, backend, clients, seed)
        try:
            for number, fault in enumerate(plan, start=1):
                if fault in ray_faults:
                    lab.await_fit_on_ray()
                lab.robots.allow(share)
                lab.robots.wait_for(lab.robots.allowed - share + chance.randint(1, share // 3))
                print(f"{number}/{faults} {fault.__name__}", file=sys.stderr)
                fault(lab)
                lab.robots.wait_for(lab.robots.allowed)
        except BaseException:
            print(lab.server.output[-10_000:], file=sys.stderr)
            raise
        damage = lab.robots.audit(lab.client) | {"Tracebacks in the server's log": lab.server.output.count("Traceback")}
        if any(damage.values()):
            print(lab.server.output, file=sys.stderr)
        return Outcome(lab.robots.allowed, Counter(fault.__name__ for fault in plan), lab.evidence, damage)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("backend", choices=["sqlite", "postgresql"])
    for name, default in {"clients": 32, "trials": 5000, "faults": 50, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    logging.getLogger("surefoot").setLevel(logging.ERROR)  # Every robot would remark on every outage.
    outcome = run(**vars(options))
    faults = {f"Fault: {name.replace('_', ' ')}": number for name, number in sorted(outcome.faults.items())}
    print(f"| | {options.backend} |\n|---|---:|")
    for name, number in {"Trials": outcome.trials, **faults, **outcome.evidence, **outcome.damage}.items():
        print(f"| {name} | {number:,} |")
    sys.exit(any(outcome.damage.values()))


if __name__ == "__main__":
    main()
