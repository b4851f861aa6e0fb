"""Steps from a start whose safe region is narrower than they are."""

import numpy as np
import pytest

from surefoot_engine.search import Problem
from tests.search.helpers import NO_CONTEXT, ask, bowl, box, history_of, model_of, search

START = (0.4,) * 8


def island(x):
    return bowl(x, 0.415) if np.linalg.norm(x - 0.4) < 0.08 else np.nan


def next_step(settings, readings):
    """How far the next trial goes from the nearest setting that has worked, in any one parameter."""
    (setting,) = ask(model_of(Problem(box(8), start=START), history_of(settings, readings)))
    return np.abs(setting - settings[~np.isnan(readings)]).max(axis=1).min()


@pytest.mark.parametrize("max_risk", [None, 0.1])
@pytest.mark.parametrize("seed", range(3))
def test_steps_shrink_until_they_fit_the_safe_region(seed, max_risk):
    model = search(Problem(box(8), start=START, seed=seed, max_risk=max_risk), island, 50)
    assert model.history.feasible[25:].mean() > 0.55
    assert island(model.recommend(NO_CONTEXT).setting) > island(np.array(START))


def test_the_opening_looks_elsewhere_if_nothing_near_the_start_works():
    def measure(x):
        return bowl(x) if x[0] > 0.7 or tuple(x) == START else np.nan

    assert search(Problem(box(8), start=START), measure, 30).history.feasible[1:].any()


@pytest.mark.parametrize(("spread", "first", "shrinks"), [(0.1, -0.1, True), (0.4, -0.1, False), (0.1, np.nan, False)])
def test_only_falls_beside_a_working_start_shorten_the_steps(spread, first, shrinks):
    rng = np.random.default_rng(0)
    settings = np.vstack([START, 0.4 + rng.uniform(-spread, spread, (19, 8))])
    readings = np.concatenate([[first], bowl(settings[1:5]), np.full(15, np.nan)])
    assert (next_step(settings, readings) < 0.02) == shrinks


def test_the_classifier_resolves_a_narrow_safe_region():
    rng = np.random.default_rng(0)
    offsets = np.concatenate([rng.uniform(-reach, reach, (20, 4)) for reach in (0.08, 0.04, 0.03)])
    history = history_of(0.4 + offsets, np.where(np.linalg.norm(offsets, axis=1) < 0.035, 1.0, np.nan))
    model = model_of(Problem(box(4), start=START[:4]), history)
    inside, outside = model.predict(np.array([[0.4] * 4, [0.43] * 4]), NO_CONTEXT).p_feasible
    assert inside > 0.7
    assert outside < 0.2
