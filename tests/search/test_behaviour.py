"""How the search deals with glitches, losses, limits, context and borrowed results."""

import numpy as np
import pytest

from surefoot_engine.search import Limit, NoRecommendation, Problem, Range, Space
from tests.search.helpers import NO_CONTEXT, ask, bowl, box, history_of, model_of, sample, search


def test_a_wild_reading_is_repeated_and_not_recommended():
    settings, values = sample(30)
    wild = values.argmin()
    values[wild] = 5.0
    model = model_of(Problem(box(2)), history_of(settings, values))
    assert model.diagnostics().outlier_ids.tolist() == [wild + 1]
    assert bowl(model.recommend(NO_CONTEXT).setting) > -0.05
    assert (ask(model)[0] == settings[wild]).all()


def test_a_surprise_that_repeats_is_believed():
    settings, values = sample(30)
    values[3] = 5.0
    model = model_of(Problem(box(2)), history_of([*settings, settings[3], settings[0]], [*values, 5.01, values[0]]))
    assert model.recommend(NO_CONTEXT).trial_id == 4


def test_a_glitch_whose_repeat_glitches_too_is_still_found_out():
    settings, values = sample(60)
    wild = values.argmin()
    settings, values, honest = [*settings, settings[wild]], [*values, 5.5], values[wild]
    values[wild] = 5.0
    for _ in range(2):
        assert (ask(model_of(Problem(box(2)), history_of(settings, values)))[0] == settings[wild]).all()
        settings, values = [*settings, settings[wild]], [*values, honest + 0.001 * len(values)]
    model = model_of(Problem(box(2)), history_of(settings, values))
    assert bowl(model.recommend(NO_CONTEXT).setting) > -0.05


def test_a_glitch_too_mild_to_be_set_aside_is_not_recommended():
    settings, values = sample(120, size=1, noise=0.02)
    middling = np.argsort(values)[80]
    values[middling] += 0.22
    model = model_of(Problem(box(1)), history_of(settings, values))
    assert not len(model.diagnostics().outlier_ids)
    assert model.recommend(NO_CONTEXT).trial_id != middling + 1


def test_readings_that_repeat_exactly_are_trusted_over_the_model():
    settings, values = sample(39, noise=0.15, seed=1)
    best = values.argmax()
    model = model_of(Problem(box(2)), history_of([*settings, settings[0]], [*values, values[0]]))
    assert model.recommend(NO_CONTEXT).trial_id == best + 1


def test_a_setting_that_falls_half_the_time_loses_to_a_steady_one():
    history = history_of(
        [[0.2]] * 10 + [[0.8]] * 10, [-1.0, np.nan, -1.02, np.nan] * 2 + [-1.01, np.nan] + [-1.1, -1.11] * 5
    )
    assert model_of(Problem(box(1)), history).recommend(NO_CONTEXT).setting == [0.8]


def test_the_search_keeps_away_from_where_trials_are_lost():
    settings = np.random.default_rng(0).uniform(0, 0.6, (12, 2))
    model, lost = model_of(Problem(box(2)), history_of(settings, settings.sum(axis=1))), []
    for _ in range(8):
        lost.append(ask(model, lost=lost)[0])
    assert lost[0].sum() > 1.6
    assert min(setting.sum() for setting in lost) < lost[0].sum() - 0.3


def test_steps_are_no_larger_than_asked():
    problem = Problem(box(2), start=(0.9, 0.9), max_step=(0.05, np.inf))
    first = search(problem, bowl, 30).history.settings[:, 0]
    assert all(np.abs(first[:index] - first[index]).min() <= 0.05 + 1e-9 for index in range(1, 30))
    assert first.min() < 0.5


def test_the_recommendation_meets_the_limits():
    problem = Problem(box(2), limits=(Limit(high=0.6), Limit(low=0.1)))
    best = search(problem, lambda x: [2 * x[0] + x[1], x.sum(), x[1]], 30).recommend(NO_CONTEXT)
    assert best.setting == pytest.approx([0.5, 0.1], abs=0.03)
    assert best.setting.sum() <= 0.6


def test_a_setting_that_was_measured_beyond_a_limit_is_not_recommended():
    settings, values = sample(60)
    overheated = np.arange(60) == values.argmax()
    model = model_of(Problem(box(2), limits=(Limit(high=0.5),)), history_of(settings, np.c_[values, overheated]))
    assert model.recommend(NO_CONTEXT).trial_id != values.argmax() + 1


def test_a_setting_from_before_a_limit_was_measured_can_still_be_recommended():
    settings, values = sample(40)
    power = np.where(values == values.max(), np.nan, settings[:, 0])
    model = model_of(Problem(box(2), limits=(Limit(high=0.9),)), history_of(settings, np.c_[values, power]))
    assert model.recommend(NO_CONTEXT).trial_id == values.argmax() + 1


def test_a_trial_is_not_spent_on_repeating_one_that_broke_a_limit():
    settings, values = sample(40)
    values += np.random.default_rng(1).normal(0, 0.05, 40)
    lucky = np.argsort(values)[-12]
    values[lucky] = values.max() + 0.01
    history = history_of(settings, np.c_[values, np.arange(40) == lucky])
    loose, tight = (ask(model_of(Problem(box(2), limits=(Limit(high=high),)), history))[0] for high in (2, 0.5))
    assert np.array_equal(loose, settings[lucky])
    assert not np.array_equal(tight, settings[lucky])


def test_nothing_is_recommended_while_every_setting_breaks_a_limit():
    settings, values = sample(10)
    model = model_of(Problem(box(2), limits=(Limit(high=1),)), history_of(settings, np.c_[values, 5 + values]))
    with pytest.raises(NoRecommendation, match="limits"):
        model.recommend(NO_CONTEXT)


def test_the_recommendation_follows_the_context():
    rng = np.random.default_rng(0)
    settings, context = rng.random((60, 1)), rng.uniform(0, 10, (60, 1))
    problem = Problem(box(1), context=Space((Range(0, 10),)))
    model = model_of(problem, history_of(settings, bowl(settings, context / 10), context))
    for load in (2.0, 8.0):
        assert model.recommend(np.array([load])).setting == pytest.approx([load / 10], abs=0.05)


def test_better_readings_in_another_context_do_not_send_the_search_after_long_shots():
    rng = np.random.default_rng(0)
    settings, loads = rng.random((80, 4)), np.arange(80)[:, None] % 2
    values = rng.normal(bowl(settings) - 3 * loads[:, 0], 0.02)
    models = [
        model_of(Problem(box(4), context=box(1), seed=seed), history_of(settings, values, loads)) for seed in range(6)
    ]
    assert np.median([bowl(ask(model, context=np.ones(1))) for model in models]) > -0.03


@pytest.mark.parametrize("units", [1.0, 1000.0])
def test_a_similar_study_gives_a_head_start(units):
    settings, values = sample(100, size=6)
    source = history_of(settings, units * (values + 0.1))
    warm, cold = (search(Problem(box(6), sources=sources), bowl, 6) for sources in ((source,), ()))
    assert bowl(warm.recommend(NO_CONTEXT).setting) > bowl(cold.recommend(NO_CONTEXT).setting) / 4


def test_a_misleading_study_is_seen_through():
    settings, _ = sample(100, size=3)
    source = history_of(settings, np.sin(7 * settings).sum(axis=1) - 3 * bowl(settings))
    model = search(Problem(box(3), sources=(source,)), bowl, 30)
    assert bowl(model.recommend(NO_CONTEXT).setting) > -0.01
    assert model.diagnostics().source_agreement[0] < 0.5


def test_a_source_that_never_fell_vouches_for_nothing():
    settings, values = sample(60)
    history = history_of([[0.3, 0.3], [0.7, 0.7], [0.8, 0.6], [0.6, 0.8]], [np.nan, -0.32, -0.34, -0.34])
    warm, cold = (model_of(Problem(box(2), sources=each), history) for each in ((history_of(settings, values),), ()))
    chances = [model.predict(settings, NO_CONTEXT).p_feasible for model in (warm, cold)]
    assert chances[0] == pytest.approx(chances[1], abs=0.03)


def test_the_search_leaves_successes_that_are_hemmed_in_by_falls():
    rng = np.random.default_rng(0)
    settings = rng.normal(0.3, 0.003, (19, 4))
    values = np.where(np.arange(19) < 3, 1 + bowl(settings), np.nan)
    mapped = rng.random((150, 4))
    source = history_of(mapped, 1 + bowl(mapped))
    models = [
        model_of(Problem(box(4), seed=seed, sources=(source,)), history_of(settings, values)) for seed in range(4)
    ]
    assert min(np.linalg.norm(ask(model) - 0.3) for model in models) > 0.05


def test_small_steps_reach_the_whole_of_a_finite_space():
    problem = Problem(Space((Range(0, 9, step=1),)), noisy=False, start=(5.0,), max_step=(1.0,))
    model = search(problem, np.sum, 10)
    assert sorted(model.history.settings[:, 0]) == list(range(10))
    assert not len(ask(model))


def ramp_to_a_cliff(setting):
    """On the grid below, 55 settings work and 89 fall."""
    return np.nan if setting.sum() > 9 else setting[0] + setting[1] / 2


GRID = Space((Range(0, 11, step=1),) * 2)


@pytest.mark.parametrize(("max_risk", "most_falls"), [(None, 10), (0.03, 4)])
def test_a_finite_space_is_not_used_up_at_the_price_of_falls(max_risk, most_falls):
    model = search(Problem(GRID, start=(2.0, 2.0), max_risk=max_risk), ramp_to_a_cliff, 80)
    assert np.count_nonzero(~model.history.feasible) <= most_falls
    assert ramp_to_a_cliff(model.recommend(NO_CONTEXT).setting) >= 8


@pytest.mark.parametrize(("max_risk", "offered"), [(None, 1), (0.03, 0)])
def test_with_nothing_to_repeat_only_careful_mode_leaves_risky_settings_untried(max_risk, offered):
    settings = GRID.grid()[GRID.grid().sum(axis=1) <= 12]
    history = history_of(settings, [ramp_to_a_cliff(setting) for setting in settings])
    assert len(ask(model_of(Problem(GRID, noisy=False, start=(2.0, 2.0), max_risk=max_risk), history))) == offered


def test_readings_too_small_to_divide_by_do_no_harm():
    settings, values = sample(12)
    model = model_of(Problem(box(2)), history_of(settings, 1e-310 * values))
    assert box(2).contains(ask(model)).all()
    assert abs(model.recommend(NO_CONTEXT).prediction.mean[0, 0]) < 1e-100


def test_a_source_has_its_favourite_tried_first():
    settings = np.linspace(0, 1, 21)[:, None]
    problem = Problem(box(1), sources=(history_of(settings, bowl(settings, 0.8)),))
    assert search(problem, bowl, 1).history.settings[0] == pytest.approx([0.8])


def test_an_untried_gait_is_in_more_doubt_where_its_phases_matter():
    rng = np.random.default_rng(0)
    settings = rng.random((80, 5))
    speeds = settings[:, 0] ** 2 * np.sin(2 * np.pi * settings[:, 1:] @ [1, -1, 2, 1])
    model = model_of(
        Problem(Space((Range(0.0, 1.0), *[Range(0.0, 1.0, periodic=True)] * 4))), history_of(settings, speeds)
    )
    still, lively = (model.predict(np.array([[amplitude, 0.3, 0.3, 0.3, 0.3]]), NO_CONTEXT) for amplitude in (0.1, 0.9))
    assert lively.high - lively.low > 3 * (still.high - still.low)


def steep_slope(extra_setting, extra_value):
    """A model that has seen a slope only in one corner, and then one more reading."""
    rng = np.random.default_rng(0)
    settings = rng.uniform(0, 0.3, (64, 2))
    values = settings.sum(axis=1) + rng.normal(0, 0.002, 64)
    return model_of(Problem(box(2)), history_of([*settings, extra_setting], [*values, extra_value]))


def test_a_terrible_reading_is_not_recommended_on_the_models_word():
    model = steep_slope([0.5, 0.5], -5.0)
    assert model.diagnostics().outlier_ids.tolist() == [65]
    assert model.recommend(NO_CONTEXT).trial_id != 65


def test_an_ordinary_reading_corrects_an_extraordinary_expectation():
    model = steep_slope([0.5, 0.5], 0.3)
    assert not len(model.diagnostics().outlier_ids)
    assert model.predict(np.array([[0.5, 0.5]]), NO_CONTEXT).mean < 0.5


def test_a_glitch_that_its_repeat_refutes_is_set_aside_beside_a_worse_one():
    settings, values = sample(63)
    width, (low, high) = np.ptp(np.sort(values)[5:-5]), np.argsort(values)[[50, 40]]
    settings, values = [*settings, settings[high]], np.append(values, values[high] + 0.001)
    values[high], values[low] = values.max() + width, values.min() - width
    model = model_of(Problem(box(2)), history_of(settings, values))
    assert set(model.diagnostics().outlier_ids) == {low + 1, high + 1}
