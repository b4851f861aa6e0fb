import numpy as np
import pytest

from benchmarks.suite.problem import sample
from benchmarks.suite.problems import FLAKY, HELD_OUT, HUNT, PROBLEMS, TUNE, functions


def test_the_halves_share_nothing():
    assert not TUNE.keys() & HELD_OUT.keys()


@pytest.mark.parametrize("name", [name for name in PROBLEMS if name not in FLAKY | HUNT])
def test_the_first_point_is_repeatable_upright_and_measured_near_its_truth(name):
    problem, rng = PROBLEMS[name](3), np.random.default_rng(0)
    assert problem.first == PROBLEMS[name](3).first
    assert problem.first.keys() == problem.parameters.keys()
    truth = problem.truth(problem.first)
    values = [problem.measure(problem.first, rng).value for _ in range(8)]
    assert problem.within_limits(truth)
    assert np.mean(values) == pytest.approx(truth.value, rel=0.3, abs=0.05)
    assert (len(set(values)) > 1) == problem.noisy


@pytest.mark.parametrize("name", [name for name in HUNT if name != "blind_biped"])
def test_little_of_a_scarce_problem_works(name):
    problem, rng = HUNT[name](3), np.random.default_rng(0)
    works = [problem.measure(sample(problem.parameters, rng), rng) is not None for _ in range(3000)]
    assert np.mean(works) == pytest.approx(0.03, abs=0.01)


def test_a_flaky_problem_falls_at_its_rate_and_is_otherwise_the_same():
    flaky, steady, rng = FLAKY["flaky_hartmann"](3), TUNE["hartmann"](3), np.random.default_rng(0)
    readings = [flaky.measure(flaky.first, rng) for _ in range(1000)]
    assert readings.count(None) == pytest.approx(150, abs=30)
    assert {reading.value for reading in readings if reading} == {steady.truth(steady.first).value}


@pytest.mark.parametrize("seed", range(4))
def test_a_failing_region_is_large_and_spares_the_optimum(seed):
    problem, rng = TUNE["rastrigin"](seed), np.random.default_rng(0)
    optimum = dict(zip(problem.parameters, functions._instance(15, seed, 15)[1], strict=True))
    assert problem.measure(optimum, rng).value == pytest.approx(0, abs=1e-9)
    assert 0.3 < np.mean([problem.measure(sample(problem.parameters, rng), rng) is None for _ in range(300)]) < 0.6


@pytest.mark.parametrize(
    ("name", "optimum"),
    [("branin", [np.pi, 2.275]), ("hartmann", [0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.6573])],
)
def test_published_optima_score_zero(name, optimum):
    problem = PROBLEMS[name](0)
    assert problem.truth(dict(zip(problem.parameters, optimum, strict=True))).value == pytest.approx(0, abs=1e-5)


def test_the_optimum_of_a_mixed_problem_is_on_its_grid():
    problem, (_, optimum) = TUNE["mixed_powers"](1), functions._instance(14, 1, 5)
    grid = [{"x2": i, "x3": j, "x4": c} for i in range(10) for j in range(10) for c in "abcd"]
    best = max(problem.truth({"x0": optimum[0], "x1": optimum[1]} | point).value for point in grid)
    assert best == pytest.approx(0, abs=1e-9)


def test_the_blind_biped_is_the_biped_without_its_start():
    seeing, blind = PROBLEMS["biped"](3), HUNT["blind_biped"](3)
    assert not blind.first_is_start
    assert blind.first not in (seeing.first, HUNT["blind_biped"](4).first)
    assert blind.truth(seeing.first) == seeing.truth(seeing.first)
