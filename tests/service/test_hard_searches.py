"""Histories and spaces that are known to break Bayesian optimisers."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import surefoot
from surefoot import Float, Int, Result
from tests.service.support import bowl, cube, refused, scattered, tune


def as_array(trials):
    return np.array([list(trial.params.values()) for trial in trials])


def test_a_small_exact_space_is_tried_once_and_then_exhausted(create):
    study = create({"a": Int(0, 3), "b": Int(0, 3)}, noisy=False)
    trials = tune(study, bowl, 16)
    assert {tuple(trial.params.values()) for trial in trials} == set(itertools.product(range(4), repeat=2))
    with refused("exhausted", error=surefoot.Exhausted):
        study.suggest()


def test_running_trials_can_hold_all_of_an_exact_space(create):
    study = create({"a": Int(0, 3), "b": Int(0, 3)}, noisy=False)
    trials = study.suggest_many(17)
    assert len({tuple(trial.params.values()) for trial in trials}) == len(trials) == 16
    with refused("exhausted", error=surefoot.TryLater):
        study.suggest()
    trials[5].abandon()
    assert study.suggest().params == trials[5].params


def test_clients_that_ask_at_the_same_moment_get_trials_well_apart(create):
    study = create(cube(15))
    study.add(scattered(cube(15), 30))
    together = threading.Barrier(8)

    def ask(_):
        together.wait()
        return study.suggest()

    with ThreadPoolExecutor(8) as pool:
        trials = list(pool.map(ask, range(8)))
    assert sorted(trial.id for trial in trials) == list(range(31, 39))
    assert pdist(as_array(trials)).min() > 0.15


def test_conflicting_values_at_one_point_are_kept_as_repeats(create):
    study = create()
    study.add([Result({"x": 0.5}, value) for value in (1.0, 1.2, 0.8)])
    assert [trial.value for trial in study.trials()] == [1.0, 1.2, 0.8]
    best = study.best()
    assert best.runs == 3
    assert best.mean == pytest.approx(1.0, abs=0.1)


def test_nearly_identical_points_with_no_stated_noise_do_not_break_the_model(create):
    study = create(cube(2))
    rng = np.random.default_rng(0)
    study.add(Result({"x0": 0.5 + 1e-9 * rng.random(), "x1": 0.5}, rng.normal(), stderr=0) for _ in range(60))
    assert all(0 <= value <= 1 for value in study.suggest().params.values())


def test_zero_is_a_result_and_a_flat_history_still_spreads_out(create):
    study = create(cube(3))
    trials = tune(study, lambda _: 0.0, 20)
    assert [trial.value for trial in study.trials()] == [0.0] * 20
    assert study.best().mean == pytest.approx(0, abs=1e-6)
    assert as_array(trials[10:]).std(axis=0).min() > 0.1


def test_many_suggestions_before_any_result_spread_out(create):
    study = create(cube(3))
    points = as_array(study.suggest() for _ in range(11))
    assert pdist(points).min() > 0.05
    assert points.std(axis=0).min() > 0.08


@pytest.mark.parametrize(("factor", "goal"), [(1e-12, "maximize"), (1e12, "maximize"), (-1, "minimize")])
def test_the_units_and_sign_of_rewards_do_not_matter(create, factor, goal):
    plain, scaled = create(cube(3)), create(cube(3), **{goal: "reward"})
    plain.add(scattered(cube(3), 25))
    scaled.add(scattered(cube(3), 25, lambda params: factor * bowl(params)))
    assert scaled.suggest().params == pytest.approx(plain.suggest().params, abs=0.01)


def test_one_enormous_penalty_does_not_flatten_the_good_results(create):
    study = create()
    study.add([Result({"x": x}, 1 - (x - 0.4) ** 2) for x in np.linspace(0, 0.9, 30)] + [Result({"x": 1.0}, -1e50)])
    assert study.best().params["x"] == pytest.approx(0.4, abs=0.1)
    peak, side = study.predict([{"x": 0.4}, {"x": 0.05}])
    assert peak.mean - side.mean == pytest.approx(0.35**2, abs=0.05)


def test_huge_and_tiny_ranges_are_searched_like_the_unit_square(create):
    study = create({"big": Float(0, 2e6), "tiny": Float(1e-9, 1e-8)})

    def reward(params):
        return bowl({"big": params["big"] / 2e6, "tiny": (params["tiny"] - 1e-9) / 9e-9})

    tune(study, reward, 25)
    assert reward(study.best().params) > -1e-3


def test_falls_become_rare_where_the_reward_leads_over_a_cliff(create):
    study = create()
    trials = tune(study, lambda params: params["x"] if params["x"] <= 0.6 else None, 40)
    assert sum(trial.state == "infeasible" for trial in trials[20:]) <= 6
    assert 0.5 < study.best().params["x"] <= 0.6


def test_the_search_moves_on_when_the_first_trials_all_fall(create):
    study = create(cube(2))
    fallen = tune(study, lambda _: None, 10)
    with refused("infeasible", error=surefoot.FailedPrecondition):
        study.best()
    following = tune(study, lambda _: -5.0, 1)
    assert np.linalg.norm(as_array(fallen) - as_array(following), axis=1).min() > 0.05
    assert study.best().params == following[0].params


def test_steps_land_exactly_on_their_decimals(create):
    study = create({"x": Float(0, 0.3, step=0.1)}, noisy=False)
    assert sorted(trial.params["x"] for trial in tune(study, bowl, 4)) == [0, 0.1, 0.2, 0.3]


def test_a_log_range_reaches_its_top_and_never_passes_it(create):
    study = create({"x": Float(1e-4, 0.2, log=True)})
    values = [trial.params["x"] for trial in tune(study, lambda params: np.log(params["x"]), 16)]
    assert min(values) >= 1e-4
    assert max(values) == 0.2


def test_a_log_integer_is_spread_evenly_in_the_logarithm(create):
    study = create({"n": Int(1, 1024, log=True)}, acquisition="random")
    values = np.array([trial.params["n"] for trial in study.suggest_many(200)])
    assert np.percentile(np.log2(values), [25, 50, 75]) == pytest.approx([2.5, 5, 7.5], abs=1.3)
    searched = create({"n": Int(1, 1024, log=True)}).suggest_many(10)
    assert 3 < np.median([np.log2(trial.params["n"]) for trial in searched]) < 7


def test_a_steady_setting_is_recommended_over_one_lucky_reading(create):
    study = create()
    spread = np.linspace(-1, 1, 10) / np.linspace(-1, 1, 10).std()
    study.add(Result({"x": 0.2}, 1.0 + 0.3 * deviation) for deviation in spread)
    study.add(Result({"x": 0.8}, value) for value in [1.6, *np.linspace(0.2, 0.8, 9)])
    best = study.best()
    assert best.params == {"x": 0.2}
    assert (best.highest_reading.params, best.highest_reading.value) == ({"x": 0.8}, 1.6)


def test_the_search_goes_on_after_all_improvement_has_vanished(create):
    study = create(minimize="x", budget=100)
    for trial in study.iterate():
        trial.report(trial.params["x"])
    assert study.refresh().counts.completed == 100
    assert study.best().params["x"] < 0.01


def test_a_constraint_holds_after_rounding_and_the_search_does_not_stick(create):
    study = create({"a": Float(0, 1, step=0.3), "b": Float(0, 1, step=0.3)}, constraints=["a + b <= 1"])
    points = as_array(tune(study, lambda params: 2 * params["a"] + params["b"] - 3 * (params["a"] - 0.6) ** 2, 20))
    assert points.sum(axis=1).max() <= 1
    assert len(np.unique(points, axis=0)) >= 6
    assert sum(study.best().params.values()) == pytest.approx(0.9)


def test_rewards_too_small_for_a_normal_float_do_not_stop_the_study(create):
    study = create()
    tune(study, lambda params: 1e-310 * (1 + params["x"]), 8)
    assert 0 <= study.best().params["x"] <= 1


def test_small_steps_reach_every_setting_before_the_space_counts_as_exhausted(create):
    study = create({"a": Int(0, 9)}, noisy=False, start={"a": 5}, max_step={"a": 1})
    for trial in study.iterate():
        trial.report(trial.params["a"])
    assert sorted(trial.params["a"] for trial in study.trials()) == list(range(10))


def test_a_row_that_was_logged_twice_does_not_prove_that_there_is_no_noise(create):
    study, rng = create(cube(2)), np.random.default_rng(0)
    log = scattered(cube(2), 30, lambda params: bowl(params) + rng.normal(0, 0.1))
    study.add([*log, log[7]])
    best = study.best()
    assert best.high - best.low > 0.05
