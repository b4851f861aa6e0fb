"""How long a robot waits, beside Optuna on SQLite in the same run. Prints Markdown tables.

    python -m benchmarks.wait [trial] [clients] [start] [--sizes 100 300 1000]

Surefoot is a real `surefoot serve` with default settings, reached through the Python client. Studies have 15
parameters, and begin with results at random settings. Needs Linux, and Optuna and PyTorch (the `peers` group).
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import surefoot
from benchmarks.lab.memory import megabytes
from benchmarks.service.workload import Workload, default_server, print_header, print_row, timed
from tests.processes import descendants

LARGEST_FOR_OPTUNA = 1_000
"""Its Gaussian process needs about a minute a trial at 3,000 results."""
GROWTH = 0.2
"""A study is replaced once the timed trials have grown it by this share, so that a row stays near its size."""


def optuna_waits(sampler, results, trials):
    import optuna  # With PyTorch it takes seconds to load, and `start` has no use for it.

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    workload = Workload()
    space = dict.fromkeys(workload.space, optuna.distributions.FloatDistribution(0, 1))
    with tempfile.TemporaryDirectory() as folder:
        study = optuna.create_study(
            storage=f"sqlite:///{folder}/optuna.db",
            sampler=getattr(optuna.samplers, sampler)(seed=0),
            direction="maximize",
        )
        study.add_trials(
            optuna.trial.create_trial(params=result.params, distributions=space, value=result.value["speed"])
            for result in workload.results(results)
        )
        waits = []
        for _ in range(1 + trials):
            asking, trial = timed(study.ask, space)
            waits.append(asking + timed(study.tell, trial, workload.speed(trial.params))[0])
    return waits[1:]  # The first loads its modules and fills its caches.


def surefoot_waits(server, client, size, falls, options):
    """The waits, and then the memory of the server's child processes while the last study was still in use."""
    waits = []
    while len(waits) < options.trials:
        workload = Workload(falls=falls, seed=len(waits))
        study = workload.fitted_study(client, size)
        workload.run_trial(study)
        for _ in range(min(max(1, int(GROWTH * size)), options.trials - len(waits))):
            time.sleep(options.walk)
            waits.append(workload.run_trial(study))
        children = megabytes(descendants(server.process.pid))
        study.delete()
    return waits, children


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def trial(options):
    print_header(
        "Results",
        *("Suggest and report, median (ms)", "99th percentile", "A fifth infeasible, median", "99th percentile"),
        *("Optuna's GPSampler, median", "Times faster", "Server's peak (MB)", "Ray and dashboard (MB)"),
    )
    for size in options.sizes:
        with default_server(ray=options.ray) as (server, client, _):
            waits, children = zip(
                *(surefoot_waits(server, client, size, falls, options) for falls in (False, True)), strict=True
            )
            memory = peak_megabytes(server.process.pid), max(children)
        peer = ["", ""]
        if size <= LARGEST_FOR_OPTUNA:
            theirs = np.median(optuna_waits("GPSampler", size, options.optuna_trials))
            peer = [f"{1e3 * theirs:,.0f}", f"{theirs / np.median(waits[0]):.1f}"]
        ours = [f"{1e3 * wait:.1f}" for each in waits for wait in np.percentile(each, [50, 99])]
        print_row(f"{size:,}", *ours, *peer, *(f"{each:,.0f}" for each in memory))


def clients(options):
    size, each = options.shared_size, max(1, 4 * options.trials // options.clients)
    with default_server(ray=options.ray) as (server, client, folder), ExitStack() as connections:
        name = Workload().fitted_study(client, size).name
        studies = [
            connections.enter_context(surefoot.connect(server.address, outbox=folder / str(number))).study(name)
            for number in range(options.clients)
        ]

        def work(number):
            workload = Workload(seed=1 + number)
            for _ in range(each):
                workload.run_trial(studies[number], worker=f"robot-{number}")

        with ThreadPoolExecutor(options.clients) as threads:
            seconds, _ = timed(lambda: list(threads.map(work, range(options.clients))))
    ours = options.clients * each / seconds
    theirs = 1 / np.mean(optuna_waits("RandomSampler", size, options.trials))
    print_header(f"On a study of {size:,} results", "Trials a second", "Ratio")
    print_row(f"Surefoot, {options.clients} clients", f"{ours:.1f}", f"{ours / theirs:.1f}")
    print_row("Optuna's RandomSampler, one client", f"{theirs:.1f}", "1.0")


def start(options):
    def python(code):
        return np.median([timed(subprocess.run, [sys.executable, "-c", code], check=True)[0] for _ in range(5)])

    figures = {
        "Start Python and import the client": python("import surefoot"),
        "Start Python alone": python("pass"),
    }
    with default_server(ray=options.ray) as (server, client, _):
        name = Workload().fitted_study(client, options.restart_size).name
        answers, suggestions = [], []
        for _ in range(3):
            server.stop()
            began = time.perf_counter()
            server.start()
            with surefoot.connect(server.address) as fresh:
                study = fresh.study(name)
                answers.append(time.perf_counter() - began)
                suggestions.append(timed(study.suggest)[0])
    figures["From `surefoot serve` to its first answer"] = np.median(answers)
    figures[f"The first suggestion after that, at {options.restart_size:,} results"] = np.median(suggestions)
    print_header("What", "Median (s)")
    for what, seconds in figures.items():
        print_row(what, f"{seconds:.2f}")


def main():
    parts = {"trial": trial, "clients": clients, "start": start}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 300, 1_000, 10_000, 100_000])
    parser.add_argument("--trials", type=int, default=200, help="timed at each size; four times this in clients")
    parser.add_argument("--optuna-trials", type=int, default=15, help="timed at each size, with its GPSampler")
    parser.add_argument("--walk", type=float, default=0, help="seconds between trials, during which Ray can fit")
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--shared-size", type=int, default=2_000, help="results in the study that the clients share")
    parser.add_argument("--restart-size", type=int, default=10_000, help="results in the study of start")
    parser.add_argument("--ray", default="local")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown part {unknown.pop()!r}; choose from {', '.join(parts)}")
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
