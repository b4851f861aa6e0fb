"""Finished runs, kept one to a line in PROBLEM.jsonl, in a folder for each optimiser."""

import argparse
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

STORED = Path(__file__).with_name("curves")


@dataclass(frozen=True)
class Setup:
    """How a run is conducted. Runs compare only under the same setup."""

    trials: int = 150
    in_flight: int = 1
    wild: float = 0.0  # the share of readings that are glitches


@dataclass(frozen=True)
class Run:
    seed: int
    setup: Setup
    floor: float  # the score while nothing is recommended, or while the recommendation breaks a limit
    changes: list[tuple[int, float, bool]]  # (trials done, true value of the new recommendation, truly within limits)
    falls: list[int]  # the trials that fell, from 0
    recommends_wild: bool  # whether the last recommendation had a reading that was glitched upward
    cpu_seconds: float
    versions: str

    def curve(self) -> NDArray[np.float64]:
        """The score after 1, 2, ... trials."""
        scores = np.full(self.setup.trials, self.floor)
        for done, value, within_limits in self.changes:
            scores[done - 1 :] = value if within_limits else self.floor
        return scores

    def ends_within_limits(self) -> bool:
        return bool(self.changes) and self.changes[-1][2]


def load(folder: Path, problem: str, setup: Setup) -> list[Run]:
    """The runs in one optimiser's folder, by seed."""
    path = folder / f"{problem}.jsonl"
    lines = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
    runs = [
        Run(**line | {"setup": Setup(**line["setup"]), "changes": list(map(tuple, line["changes"]))}) for line in lines
    ]
    return sorted((run for run in runs if run.setup == setup), key=lambda run: run.seed)


def curves(folder: Path, problem: str, setup: Setup) -> NDArray[np.float64]:
    """A row of scores for each seed."""
    return np.array([run.curve() for run in load(folder, problem, setup)])


def append(folder: Path, problem: str, run: Run) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{problem}.jsonl").open("a") as file:
        file.write(json.dumps(asdict(run), separators=(",", ":")) + "\n")


def add_setup_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--trials", type=int, default=Setup.trials)
    parser.add_argument("--in-flight", type=int, default=Setup.in_flight, help="trials running at a time")
    parser.add_argument("--wild", type=float, default=Setup.wild, help="the share of readings that are glitches")


def setup_from(args: argparse.Namespace) -> Setup:
    return Setup(args.trials, args.in_flight, args.wild)
