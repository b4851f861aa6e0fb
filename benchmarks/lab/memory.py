"""The memory of one server, with its dashboard and Ray, while it holds many active studies.

    python -m benchmarks.lab.memory

Needs Linux. Pages that several processes share are counted once (PSS).
"""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

import surefoot
from tests.processes import ServeProcess, descendants, wait_until


def use_study(client, index, parameters, results):
    chance = np.random.default_rng(index)
    names = [f"p{number}" for number in range(parameters)]
    study = client.create_study(f"study-{index}", dict.fromkeys(names, surefoot.Float(0, 1)), maximize="height")
    study.add(
        surefoot.Result(dict(zip(names, row, strict=True)), infeasible="fell")
        if row[0] > 0.85
        else surefoot.Result(dict(zip(names, row, strict=True)), -np.sum((row - 0.4) ** 2) + chance.normal(0, 0.05))
        for row in chance.random((results, parameters))
    )
    study.suggest().report(-1.0)
    study.best()


def megabytes(processes):
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in {"studies": 1000, "parameters": 15, "results": 150}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        ServeProcess(Path(folder, "lab.db"), ray="local") as server,
        surefoot.connect(server.address, outbox=False) as client,
        ThreadPoolExecutor(4) as threads,
    ):
        wait_until(lambda: "CPUs for fitting" in server.output)
        uses = [
            threads.submit(use_study, client, index, options.parameters, options.results)
            for index in range(options.studies)
        ]
        samples, finished = [], False
        while not finished:
            finished = not wait(uses, timeout=2).not_done
            own = megabytes([psutil.Process(server.process.pid)])
            samples.append((own, own + megabytes(descendants(server.process.pid))))
        for use in uses:
            use.result()
    print("| Studies | Parameters | Results each | Peak of the server, MB | With dashboard and Ray, MB |")
    print("|---:|---:|---:|---:|---:|")
    own, whole = np.max(samples, axis=0)
    print(f"| {options.studies:,} | {options.parameters} | {options.results} | {own:,.0f} | {whole:,.0f} |")


if __name__ == "__main__":
    main()
