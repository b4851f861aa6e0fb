"""The first runs in a new context, or away from the one setting of a long log."""

import numpy as np
import pytest

from surefoot_engine.search import Categories, Limit, NoRecommendation, Problem, Range, Space, due_size, fit_size
from tests.search.helpers import NO_CONTEXT, ask, bowl, box, history_of, model_of, sample

FLOORS = Space((Categories(2),))
BEST, USUAL, NEW = np.full((1, 2), 0.3), np.zeros(1), np.ones(1)


def moved(usual, new, level):
    """Readings near 1, and then some near `level` in another context, where the power is three times as high."""
    rng, is_new = np.random.default_rng(0), np.arange(usual + new) >= usual
    settings = rng.random((usual + new, 2))
    speeds = np.where(is_new, level, 1) + rng.normal(0.1 * bowl(settings), 0.005)
    return history_of(settings, np.stack([speeds, 10 + 20 * is_new + settings[:, 0]], axis=1), is_new[:, None])


@pytest.mark.parametrize("context", [FLOORS, Space((Range(0.0, 1.0),))])
@pytest.mark.parametrize(("usual", "new", "level"), [(42, 1, 0.3), (200, 3, 0.3), (200, 3, -100), (450, 2, 3)])
def test_a_new_context_is_believed_at_once(context, usual, new, level):
    model = model_of(Problem(box(2), context=context, limits=(Limit(high=20),)), moved(usual, new, level))
    assert model.predict(BEST, NEW).mean[0, 0] == pytest.approx(level, abs=0.4 * abs(level - 1))
    assert model.recommend(USUAL).prediction.mean[0, 0] == pytest.approx(1, abs=0.02)
    with pytest.raises(NoRecommendation, match="limits"):
        model.recommend(NEW)


def test_a_glitch_in_a_rare_context_is_still_set_aside():
    history = moved(116, 12, 0.3)
    history.metrics[-2, 0] = 9
    model = model_of(Problem(box(2), context=FLOORS, limits=(Limit(high=40),)), history)
    assert model.predict(history.settings[[-2]], NEW).mean[0, 0] == pytest.approx(0.3, abs=0.1)


@pytest.mark.parametrize("robots", [np.arange(50) % 10, np.minimum(np.arange(50) // 46, 1)], ids=["even", "new"])
def test_a_glitch_is_not_put_down_to_a_robot_that_otherwise_reads_like_the_rest(robots):
    settings, readings = sample(50)
    readings[np.argmin(readings[-3:]) - 3] = 50
    model = model_of(Problem(box(2), context=Space((Categories(10),))), history_of(settings, readings, robots[:, None]))
    assert all(model.recommend(np.array([robot], float)).prediction.mean[0, 0] < 0.1 for robot in robots[-3:])


def test_a_fit_that_was_brought_forward_stays_due():
    problem, history = Problem(box(2), context=FLOORS), moved(37, 12, 0.3)
    assert (np.diff([due_size(problem, history[:count]) for count in range(50)]) >= 0).all()


def test_only_a_few_surprises_bring_a_fit_forward():
    problem, history = Problem(box(2), context=FLOORS), moved(1024, 40, 0.3)
    assert {due_size(problem, history[:count]) - 1024 for count in range(1024, 1065)} == {0, 1, 2, 4, 8, 16}
    history.metrics[1024:] = history.metrics[:40]
    assert due_size(problem, history) == fit_size(len(history))


@pytest.mark.parametrize("logged", [60, 200])
def test_a_long_log_of_one_setting_does_not_hold_the_search_back(logged):
    rng, problem = np.random.default_rng(0), Problem(box(4))
    settings = rng.normal(0.8, 0.003, (logged, 4))
    readings = rng.normal(bowl(settings), 0.01)
    for _ in range(21):
        model = model_of(problem, history_of(settings, readings, added=logged))
        settings = np.concatenate([settings, ask(model)])
        readings = np.append(readings, rng.normal(bowl(settings[-1]), 0.01))
    assert bowl(model.recommend(NO_CONTEXT).setting) > -0.03
