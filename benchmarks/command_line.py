"""Times the start of the client and of a command, and a large import and export: python -m benchmarks.command_line"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import surefoot
from surefoot_apps.cli.serving import temporary_server

SUREFOOT = str(Path(sys.executable).with_name("surefoot"))


def seconds(*command: str, repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def write_log(path: Path, names: list[str], rows: int) -> None:
    """Every digit of every number, a time, and a fall in one row of five."""
    draw = random.Random(0)
    with path.open("w") as file:
        print(*names, "speed", "fell", "time", sep=",", file=file)
        for row in range(rows):
            measured = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1.7e9 + row))
            print(*(draw.random() for _ in range(len(names) + 1)), row % 5 == 0, measured, sep=",", file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--parameters", type=int, default=15)
    options = parser.parse_args()
    names = [f"x{index}" for index in range(options.parameters)]
    size = f"{options.rows:,} rows, {options.parameters} parameters"

    with tempfile.TemporaryDirectory() as folder, temporary_server(ray="off") as address:
        os.environ.pop("SUREFOOT_CREDENTIALS", None)
        os.environ.update(SUREFOOT_ADDRESS=address, SUREFOOT_OUTBOX=folder)
        log, csv, jsonl = (str(Path(folder, name)) for name in ("log.csv", "export.csv", "export.jsonl"))
        write_log(Path(log), names, options.rows)
        for study in ("log", "csv", "jsonl"):
            surefoot.connect().create_study(study, dict.fromkeys(names, surefoot.Float(0, 1)), maximize="speed")
        timings = {
            "`python -c 'import surefoot'`": seconds(sys.executable, "-c", "import surefoot", repeats=9),
            "`surefoot list`": seconds(SUREFOOT, "list", repeats=9),
            f"Import a log, {size}": seconds(SUREFOOT, "import", "log", log, "--infeasible", "fell"),
            "Export it as CSV": seconds(SUREFOOT, "export", "log", "--output", csv),
            "Export it as JSON Lines": seconds(SUREFOOT, "export", "log", "--output", jsonl),
            "Import the CSV export": seconds(SUREFOOT, "import", "csv", csv),
            "Import the JSON Lines export": seconds(SUREFOOT, "import", "jsonl", jsonl),
        }
    print("| What | Seconds |\n|---|---|")
    for what, taken in timings.items():
        print(f"| {what} | {taken:.2f} |")


if __name__ == "__main__":
    main()
