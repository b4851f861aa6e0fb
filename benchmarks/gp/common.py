"""The public data sets, and what the commands share."""

import argparse
import csv
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits


def parser(description, needs_data=True):
    """A command's options. Every figure is for one core."""
    threadpool_limits(1)
    options = argparse.ArgumentParser(description=description)
    if needs_data:
        options.add_argument("--data", type=_folder, required=True, help="folder of public reference data sets")
    return options


def _folder(name):
    if not (Path(name) / "regression").is_dir():
        raise argparse.ArgumentTypeError(f"no reference data in {name}: it must hold regression/ and classification/")
    return Path(name)


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def timed(job, *arguments, **options):
    """The job's result, its CPU seconds and its wall seconds."""
    cpu, wall = time.process_time(), time.perf_counter()
    result = job(*arguments, **options)
    return result, time.process_time() - cpu, time.perf_counter() - wall


def standardised(values):
    spread = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)


def snelson(folder):
    x, y = (np.loadtxt(folder / "regression" / f"snelson_{part}.dat") for part in ("inputs", "outputs"))
    return x[:, None], y - y.mean()


def robot_arm(folder, name, training_rows):
    """Training inputs and targets, then test inputs and targets."""
    table = np.loadtxt(folder / "regression" / f"{name}.csv.gz", delimiter=",")
    train, test = table[:training_rows], table[training_rows:]
    return train[:, :-1], train[:, -1], test[:, :-1], test[:, -1]


def two_classes(folder, name):
    """Standardised inputs, and labels."""
    with (folder / "classification" / f"{name}.csv").open(newline="") as file:
        table = np.array([row for row in csv.reader(file) if row])
    if name == "crabs":
        labels, inputs = table[1:, 1], np.column_stack([table[1:, 0] == "B", table[1:, 2:].astype(float)])
    else:
        labels, inputs = table[:, -1], table[:, :-1].astype(float)
    return standardised(inputs), labels == labels[0]
