"""Studies with no start, in a space where nearly everything falls."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from surefoot_engine.search import Problem, Range, Space
from surefoot_engine.search.hunt import quarry
from tests.search.helpers import NO_CONTEXT, ask, bowl, box, history_of, model_of, search

FOUND = np.full(6, 0.25)


def after_a_hunt(problem, falls_beside=0):
    """Twenty far falls, a success, and then some falls beside it."""
    rng = np.random.default_rng(0)
    settings = [rng.uniform(0.5, 1, (20, 6)), FOUND, FOUND + rng.uniform(-0.1, 0.1, (falls_beside, 6))]
    return model_of(problem, history_of(np.vstack(settings), [np.nan] * 20 + [1.0] + [np.nan] * falls_beside))


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ("", None),
        ("xxxxxxxxxx", None),
        ("xxxxxx.", None),
        ("...xxxxxxxxxx", None),
        ("xxxxxxx.", 7),
        (".xxxxxxx", 0),
        (".xxxxxxx.x..x.", 8),
    ],
)
def test_only_many_falls_before_the_third_success_make_a_hunt(runs, expected):
    assert quarry(np.array([run == "." for run in runs], dtype=bool)) == expected


@pytest.mark.parametrize("seed", range(3))
def test_a_hunt_looks_between_its_trials_too(seed):
    settings = search(Problem(box(2), seed=seed), lambda _: np.nan, 40).history.settings
    places = np.random.default_rng(0).random((500, 2))
    assert cdist(places, settings).min(axis=1).max() < 0.18


@pytest.mark.parametrize("options", [{}, {"max_risk": 0.1}, {"start": (0.9,) * 6}])
def test_trials_gather_around_the_first_success(options):
    model = after_a_hunt(Problem(box(6), **options))
    # An untried start is still owed its turn.
    settings = ask(model, 5)[1:]
    assert np.abs(settings - FOUND).max() < 0.11
    assert len(np.unique(settings, axis=0)) == 4


def test_steps_from_it_shrink_with_falls_and_then_the_hunt_goes_on():
    assert np.abs(ask(after_a_hunt(Problem(box(6)), falls_beside=8), 4) - FOUND).max() < 0.02
    assert np.abs(ask(after_a_hunt(Problem(box(6)), falls_beside=16), 4) - FOUND).max() > 0.2


def test_a_success_that_an_edit_left_outside_the_space_gives_settings_inside_it():
    space = Space((Range(0.4, 1.0),) * 6)
    assert space.contains(ask(after_a_hunt(Problem(space)), 4)).all()


def test_a_random_search_stays_random():
    assert np.ptp(ask(after_a_hunt(Problem(box(6), acquisition="random")), 20), axis=0).min() > 0.5


@pytest.mark.parametrize("seed", range(3))
def test_few_trials_fall_once_a_small_safe_region_is_found(seed):
    def measure(x):
        return bowl(x) if np.linalg.norm(x - 0.3) < 0.25 else np.nan

    model = search(Problem(box(4), seed=seed), measure, 90)
    since = model.history.feasible[model.history.feasible.argmax() :]
    assert since.mean() > 0.7
    assert measure(model.recommend(NO_CONTEXT).setting) > -0.01
