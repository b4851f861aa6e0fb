"""What the search does at the end of a budget."""

import numpy as np
import pytest

from surefoot_engine.search import Categories, Limit, Problem, Range, Space
from surefoot_engine.search.beliefs import Beliefs
from surefoot_engine.search.blending import blend, middle
from surefoot_engine.search.fitting import fit
from surefoot_engine.search.situation import Situation
from tests.search.helpers import NO_CONTEXT, ask, bowl, box, history_of, model_of


def around_a_peak(count=48, size=6):
    return np.clip(np.random.default_rng(0).normal(0.3, 0.12, (count, size)), 0, 1)


def blended(settings, metrics, budget, **options):
    problem, history = Problem(box(settings.shape[1]), budget=budget, **options), history_of(settings, metrics)
    beliefs, none = Beliefs.of(problem, history, fit(problem, history)), settings[:0]
    plan = blend(Situation(beliefs, NO_CONTEXT, none, none, none, 0, np.random.default_rng(0)))
    return plan.settings if plan else none


def is_among(setting, settings):
    return (settings == setting).all(axis=1).any()


def test_the_middle_goes_round_a_phase_and_keeps_the_first_choice():
    space = Space((Range(0.0, 1.0), Range(0.0, 1.0, periodic=True), Categories(3)))
    settings = np.array([[0.2, 0.95, 2], [0.6, 0.15, 0]])
    share = np.log(1.25) / (np.log(2.5) + np.log(1.25))
    (found,) = space.settings(middle(space, space.points(settings))[None])
    assert found == pytest.approx([0.2 + 0.4 * share, (0.95 + 0.2 * share) % 1, 2])


def test_a_blend_beats_the_settings_that_it_is_made_from():
    settings = around_a_peak()
    (between,) = blended(settings, bowl(settings), budget=51)
    assert bowl(between) > bowl(settings).max()
    (asked,) = ask(model_of(Problem(box(6), budget=51), history_of(settings, bowl(settings))))
    assert np.linalg.norm(asked - between) < np.linalg.norm(settings - between, axis=1).min()


@pytest.mark.parametrize(
    ("count", "options"),
    [(48, {"budget": None}), (48, {"budget": 52}), (30, {"budget": 32}), (48, {"budget": 51, "max_risk": 0.05})],
)
def test_there_is_no_blend_before_the_end_or_in_a_short_or_careful_study(count, options):
    settings = around_a_peak(count)
    assert not len(blended(settings, bowl(settings), **options))


def test_a_search_that_is_still_climbing_does_not_step_back():
    settings = around_a_peak()
    assert not len(blended(settings, settings.sum(axis=1), budget=51))


def test_a_blend_is_made_from_settings_that_meet_the_limits():
    settings = around_a_peak(96)
    metrics = np.column_stack([bowl(settings), settings[:, 0]])
    (between,) = blended(settings, metrics, budget=99, limits=(Limit(high=0.25),))
    assert between[0] < 0.25


def test_a_budget_ends_with_a_repeat_of_a_recommendation_that_is_in_doubt():
    settings = around_a_peak(size=2)
    history = history_of(settings, bowl(settings) + np.random.default_rng(1).normal(0, 0.03, len(settings)))
    closing, earlier = (model_of(Problem(box(2), budget=budget), history) for budget in (49, 60))
    assert ask(closing)[0] == pytest.approx(closing.recommend(NO_CONTEXT).setting)
    assert not np.array_equal(ask(earlier)[0], earlier.recommend(NO_CONTEXT).setting)


def test_a_clear_leader_is_not_repeated():
    settings = around_a_peak(size=2)
    model = model_of(Problem(box(2), budget=49), history_of(settings, settings.sum(axis=1)))
    assert not is_among(ask(model)[0], settings)


@pytest.mark.parametrize("noisy", [True, False])
def test_late_steps_change_with_a_budget_only_where_there_is_no_noise(noisy):
    settings = around_a_peak(49)
    history = history_of(settings, bowl(settings))
    told, untold = (ask(model_of(Problem(box(6), noisy=noisy, budget=budget), history)) for budget in (55, None))
    assert np.array_equal(told, untold) == noisy
