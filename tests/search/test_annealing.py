"""What the search does once it has stalled."""

from dataclasses import replace

import numpy as np
import pytest

from surefoot_engine.search import Categories, Problem, Range, Space, strategy
from surefoot_engine.search.beliefs import Beliefs
from surefoot_engine.search.fitting import fit
from surefoot_engine.search.situation import Situation
from surefoot_engine.search.stalls import sweep
from tests.search.helpers import NO_CONTEXT, ask, bowl, box, history_of, model_of, search


def stalled(count, spread=0.05, size=3):
    """Trials around the top of a bowl, which the tenth of them hit."""
    settings = np.clip(np.random.default_rng(0).normal(0.3, spread, (count, size)), 0, 1)
    settings[9] = 0.3
    return history_of(settings, bowl(settings))


def trials_left(history, running=0, **options):
    problem = Problem(box(3), **options)
    beliefs = Beliefs.of(problem, history, fit(problem, history, quick=True))
    busy, rng = np.full((running, 3), 0.5), np.random.default_rng(0)
    under_way = sweep(Situation(beliefs, NO_CONTEXT, busy, busy[:0], busy[:0], 0, rng))
    return under_way and under_way.left


@pytest.mark.parametrize(("count", "left"), [(209, None), (210, 600), (809, 1), (810, None), (1010, None), (1011, 600)])
def test_long_sweeps_take_turns_with_the_ordinary_search(count, left):
    assert trials_left(stalled(count)) == left


def test_running_trials_count_towards_a_sweep():
    assert trials_left(stalled(220), running=8) == 582


@pytest.mark.parametrize(
    ("count", "budget", "left"), [(100, 500, None), (210, 370, 140), (210, 2000, 600), (700, 770, None)]
)
def test_with_a_budget_long_sweeps_are_cut_to_fit(count, budget, left):
    assert trials_left(stalled(count), budget=budget, noisy=False) == left


def test_a_long_sweep_leaves_room_for_the_closing_repeats():
    assert trials_left(stalled(210), budget=400) == 7 * (400 - 4 - 210) // 8


def test_the_runs_of_one_trial_count_once():
    history = stalled(220)
    runs = history_of(np.repeat(history.settings, 3, axis=0), np.repeat(history.metrics, 3, axis=0))
    assert trials_left(replace(runs, trial_ids=np.repeat(history.trial_ids, 3))) == 590


def rough(count, depth=0.01, noise=0.0, astray=0.0):
    """Trials on a rippled bowl, ten of them repeats. The first 70 lie `astray` of its top."""
    settings = stalled(count).settings
    settings[:70] += astray
    settings[20:30] = settings[10:20]
    readings = bowl(settings) + depth * np.sin(1e5 * settings.sum(axis=1))
    return history_of(settings, np.random.default_rng(1).normal(readings, noise))


@pytest.mark.parametrize(("count", "left"), [(99, None), (100, 30), (129, 1), (130, None)])
def test_a_budget_on_rough_ground_closes_with_a_short_sweep(count, left):
    assert trials_left(rough(count, noise=0.001), budget=135) == left


@pytest.mark.parametrize(
    ("history", "budget"),
    [
        (rough(100), None),
        (rough(100, depth=0.0, noise=0.01), 135),
        (rough(100, astray=0.25), 135),
        (rough(50), 85),
        (rough(70), 85),
    ],
    ids=["no budget", "noise", "still gaining", "short study", "end of a short study"],
)
def test_other_studies_have_no_closing_sweep(history, budget):
    assert trials_left(history, budget=budget) is None


def test_a_search_that_is_still_improving_is_left_alone():
    history = stalled(300)
    assert trials_left(history_of(history.settings, np.arange(300.0))) is None


def test_a_lucky_reading_that_stands_for_a_while_is_not_a_stall():
    readings = np.arange(380.0)
    readings[250] = 400
    assert trials_left(history_of(stalled(380).settings, readings)) is None


def test_an_imported_survey_is_not_a_stall():
    settings = np.random.default_rng(0).random((220, 3))
    settings[9] = 0.3
    assert trials_left(history_of(settings, bowl(settings))) is None


@pytest.mark.parametrize("options", [{"max_risk": 0.05}, {"drift": True}, {"acquisition": "thompson"}])
def test_some_studies_never_sweep(options):
    assert trials_left(stalled(220), **options) is None


def test_a_peak_too_fine_for_the_model_is_climbed_before_the_budget_ends():
    def rippled(x):
        return 10 * bowl(x) + 0.1 * (np.cos(2 * np.pi * (x - 0.3) / 0.05) - 1).sum(axis=-1)

    best = search(Problem(box(8), budget=160), rippled, 160).recommend(NO_CONTEXT).setting
    assert np.cos(2 * np.pi * (best - 0.3) / 0.05).mean() > 0.9


def test_the_summit_of_a_quadratic_is_tried_during_a_sweep():
    history = stalled(220)
    history = history_of(history.settings, bowl(history.settings, 0.302))
    assert trials_left(history, noisy=False)
    asked = ask(model_of(Problem(box(3), noisy=False), history), 4)
    assert np.abs(asked - 0.302).max(axis=1).min() < 1e-4


def test_repeats_of_the_best_setting_do_not_hold_a_long_sweep_back(monkeypatch):
    monkeypatch.setattr(strategy, "summit", lambda *_: None)
    rng = np.random.default_rng(0)
    # The sweep has drifted to a hill that is lower so far, while every fourth trial went back to the best.
    sweep_trials = rng.normal(0.7, 0.03, (180, 3))
    values = bowl(sweep_trials, 0.7) - 0.005
    sweep_trials[::4], values[::4] = rng.normal(0.3, 0.005, (45, 3)), -0.001
    before = stalled(210)
    history = history_of([*before.settings, *sweep_trials], [*before.metrics[:, 0], *values])
    asked = ask(model_of(Problem(box(3), noisy=False), history), 4)
    assert np.abs(asked - 0.7).max() < 0.2


def test_a_sweep_stays_in_the_space_and_goes_round_a_phase():
    space = Space((Range(0.0, 1.0, periodic=True), Range(0.0, 1.0), Range(1.0, 5.0, step=1.0), Categories(3)))
    rng = np.random.default_rng(0)
    offsets = rng.normal(0, 0.02, (220, 2)) * (np.arange(220) != 9)[:, None]
    settings = np.column_stack([offsets[:, 0] % 1, np.abs(offsets[:, 1]), np.full((220, 2), 2.0)])
    asked = ask(model_of(Problem(space, noisy=False, budget=400), history_of(settings, bowl(offsets, 0.0))), 32)
    assert space.contains(asked).all()
    assert len(np.unique(asked, axis=0)) == 32
    assert space.gaps(asked, settings[9])[:, :2].max() < 0.25
    assert 0 < np.mean(asked[:, 0] > 0.5) < 1
