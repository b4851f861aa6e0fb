from dataclasses import replace

import numpy as np
import pytest

from benchmarks.suite import measure, records
from benchmarks.suite.peers.ledger import Ledger
from benchmarks.suite.peers.random_search import RandomSearch
from benchmarks.suite.problem import Float, Problem, Reading
from benchmarks.suite.problems import PROBLEMS
from benchmarks.suite.records import STORED, Run, Setup
from benchmarks.suite.run import run_missing, run_once


def truth(params):
    return Reading(params["x"], {"heat": params["x"]})


RAMP = Problem(
    {"x": Float(0.0, 1.0)},
    {"x": 0.1},
    first_is_start=True,
    noisy=False,
    measure=lambda params, _: None if params["x"] > 0.8 else truth(params),
    truth=truth,
    floor=-1.0,
)


class Scripted:
    """Tries the given values in order, and recommends the latest that did not fall."""

    def __init__(self, *values):
        self.values, self.asked, self.in_flight, self.latest = values, 0, [], None

    def ask(self):
        self.asked += 1
        return {"x": self.values[self.asked - 1]}

    def tell(self, trial, reading):
        self.in_flight.append(self.asked - trial)
        self.latest = {"x": self.values[trial]} if reading else self.latest

    def recommend(self):
        return self.latest


def test_a_run_scores_recommendations_counts_falls_and_keeps_trials_in_flight():
    optimiser = Scripted(0.1, 0.9, 0.4, 0.7, 0.2)
    run = run_once(replace(RAMP, limits={"heat": 0.5}), lambda *_: optimiser, 0, Setup(trials=5, in_flight=3))
    assert run.curve().tolist() == [0.1, 0.1, 0.4, -1.0, 0.2]
    assert run.falls == [1]
    assert run.ends_within_limits()
    assert optimiser.in_flight == [3, 3, 3, 2, 1]


def test_another_first_point_is_refused():
    with pytest.raises(ValueError, match="first trial must be"):
        run_once(RAMP, lambda *_: Scripted(0.7), 0, Setup(trials=1))


def test_a_glitch_fools_the_highest_reading_but_not_the_score():
    clean, glitched = (run_once(RAMP, RandomSearch, 0, Setup(wild=wild)) for wild in (0.0, 0.05))
    assert glitched.recommends_wild
    assert not clean.recommends_wild
    assert glitched.curve()[-1] < clean.curve()[-1] <= 0.8


def test_a_second_call_makes_only_the_missing_runs(tmp_path):
    made = []

    def make(problem, seed):
        made.append(seed)
        return RandomSearch(problem, seed)

    for seeds, trials in [(2, 10), (3, 10), (1, 20)]:
        run_missing(make, ["branin"], seeds, Setup(trials), tmp_path)
    assert made == [0, 1, 2, 0]
    assert [run.seed for run in records.load(tmp_path, "branin", Setup(10))] == [0, 1, 2]


def test_peers_are_told_a_fall_as_the_worst_reading_so_far():
    ledger = Ledger(replace(RAMP, limits={"heat": 0.5}))
    assert ledger.enter({"x": 0.9}, None).value == RAMP.floor
    for x in (0.3, 0.2, 0.7):
        ledger.enter({"x": x}, truth({"x": x}))
    assert ledger.enter({"x": 0.9}, None) == Reading(0.2, {"heat": 0.7})
    assert ledger.best == {"x": 0.3}


def test_the_stored_random_search_is_of_todays_quadruped():
    stored = records.load(STORED / "random", "quadruped", Setup())[0]
    fresh = run_once(PROBLEMS["quadruped"](0), RandomSearch, 0, Setup(trials=30))
    assert fresh.curve() == pytest.approx(stored.curve()[:30], rel=0.05)


def test_speed_up_is_judged_at_the_lower_final_score_against_the_quickest_rival():
    trials = np.arange(1.0, 151)
    assert measure.speed_up(3 * trials, [trials, trials / 2]) == 3
    assert measure.speed_up(trials / 3, [trials]) == pytest.approx(1 / 3)
    assert measure.speed_up(np.minimum(trials, 40), [trials, np.minimum(4 * trials, 40)]) == 1 / 4


def test_the_table_gives_each_problem_and_their_geometric_mean(tmp_path):
    for name, problem, reached, falls in [
        ("us", "quadruped", 10, [1] * 3),
        ("them", "quadruped", 80, [1] * 30),
        ("us", "hartmann", 50, []),
        ("them", "hartmann", 25, []),
    ]:
        for seed in range(3):
            records.append(
                tmp_path / name, problem, Run(seed, Setup(), 0.0, [(reached, 1.0, True)], falls, False, 0, "")
            )
    quadruped, hartmann, mean = list(measure.table(tmp_path / "us", [tmp_path / "them"], Setup()))[2:]
    assert quadruped == "| quadruped | 3 | 8.00 | 8.00 to 8.00 | 1 | 1 (them) | 2.0% | 20.0% (them) |"
    assert hartmann.startswith("| hartmann | 3 | 0.50 |")
    assert "2 of 8 problems** | | **2.00**" in mean
