"""Predictions of a function with detail too fine for the model, which must not be taken for noise."""

import numpy as np
import pytest

from surefoot_engine.search import Limit, Problem
from tests.search.helpers import NO_CONTEXT, bowl, box, history_of, model_of


def rippled(settings, depth):
    return bowl(settings) + depth * np.sin(1e5 * settings.sum(axis=-1))


def study(seed, depth, noise, **options):
    """A model of 74 settings, six of them run twice."""
    rng = np.random.default_rng(seed)
    settings = rng.random((74, 2))[np.arange(80) % 74]
    return model_of(Problem(box(2), **options), history_of(settings, rng.normal(rippled(settings, depth), noise)))


def holds(prediction, truth):
    return (prediction.low[:, 0] <= truth) & (truth <= prediction.high[:, 0])


@pytest.mark.parametrize(("depth", "noise"), [(0.15, 0.02), (0.1, 0.07), (0.0, 0.1)])
def test_intervals_hold_the_true_value_whether_scatter_is_detail_or_noise(depth, noise):
    fresh, best, untried = np.random.default_rng(99).random((100, 2)), [], []
    for seed in range(20):
        model = study(seed, depth, noise)
        chosen = model.recommend(NO_CONTEXT)
        best.append(holds(chosen.prediction, rippled(chosen.setting, depth)))
        untried.append(holds(model.predict(fresh, NO_CONTEXT), rippled(fresh, depth)))
    assert np.mean(best) >= 0.75
    assert 0.75 < np.mean(untried) < 0.99


def test_a_setting_is_predicted_as_it_was_read_once_repeats_agree_exactly():
    model = study(0, depth=0.15, noise=0.0)
    chosen = model.recommend(NO_CONTEXT)
    for prediction in (chosen.prediction, model.predict(chosen.setting[None], NO_CONTEXT)):
        bands = [prediction.low[0, 0], prediction.mean[0, 0], prediction.high[0, 0]]
        assert bands == pytest.approx([rippled(chosen.setting, 0.15)] * 3)


def test_an_exact_objective_does_not_make_a_noisy_metric_exact():
    rng = np.random.default_rng(0)
    settings = rng.random((34, 2))[np.arange(40) % 34]
    history = history_of(settings, np.c_[bowl(settings), rng.normal(1, 0.3, 40)])
    prediction = model_of(Problem(box(2), limits=(Limit(high=5),)), history).recommend(NO_CONTEXT).prediction
    assert prediction.high[0, 1] - prediction.low[0, 1] > 0.1


def test_the_best_of_many_readings_may_be_detail_before_anything_has_been_repeated():
    held = []
    for seed in range(20):
        settings = np.random.default_rng(seed).random((40, 2))
        chosen = model_of(Problem(box(2)), history_of(settings, rippled(settings, 0.1))).recommend(NO_CONTEXT)
        held.append(holds(chosen.prediction, rippled(chosen.setting, 0.1)))
    assert np.mean(held) >= 0.75


def test_many_noisy_readings_still_pin_down_a_tried_setting():
    rng = np.random.default_rng(0)
    settings = rng.random((300, 1))
    model = model_of(Problem(box(1)), history_of(settings, rng.normal(bowl(settings), 0.1)))
    prediction = model.predict(settings, NO_CONTEXT)
    assert np.median(prediction.high - prediction.low) < 0.1
    assert holds(prediction, bowl(settings)).mean() > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_a_repeat_with_a_large_stated_error_does_not_lift_the_runner_up(seed):
    rng = np.random.default_rng(seed)
    tried = rng.random((80, 2))
    readings = bowl(tried) + rng.normal(0, 0.03, 80)
    order = np.argsort(readings)
    # Repeats of poor settings show that most of the scatter is detail, so a setting's own readings count.
    again, runner_up = np.tile(order[:8], 5), order[-2]
    repeated = [*(readings[again] + rng.normal(0, 1e-3, 40)), readings[runner_up] + 0.04]
    history = history_of([*tried, *tried[again], tried[runner_up]], [*readings, *repeated])
    history.stderr[-1] = 1.0
    before, after = (model_of(Problem(box(2)), each).recommend(NO_CONTEXT) for each in (history[:-1], history))
    assert after.trial_id == before.trial_id


def test_a_few_lucky_successes_are_not_taken_for_certainty():
    held = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        settings = rng.random((34, 2))[np.arange(40) % 34]
        chance = 0.8 * np.exp(3 * bowl(settings))
        chosen = model_of(Problem(box(2)), history_of(settings, rng.random(40) < chance)).recommend(NO_CONTEXT)
        held.append(holds(chosen.prediction, 0.8 * np.exp(3 * bowl(chosen.setting))))
    assert np.mean(held) >= 0.75
