"""What the search does once it has climbed a peak to its very top."""

import numpy as np
import pytest

from surefoot_engine.search import Categories, Problem, Range, Space, strategy
from surefoot_engine.search.beliefs import Beliefs
from surefoot_engine.search.scouting import scout
from surefoot_engine.search.situation import Situation
from tests.search.helpers import NO_CONTEXT, bowl, box, history_of, model_of, search


def two_hills(x):
    """A broad hill in the middle, and a higher, narrow one."""
    return np.maximum(np.exp(8 * bowl(x, 0.5)), 2 * np.exp(150 * bowl(x, np.array([0.15, 0.5]))))


def finished(space, width=1e-4, **options):
    """A study whose last 20 runs lie within `width` of the top of a bowl."""
    rng = np.random.default_rng(0)
    points = np.concatenate([rng.random((20, len(space))), 0.3 + rng.uniform(-width, width, (20, len(space)))])
    settings = space.settings(points)
    return model_of(Problem(space, **options), history_of(settings, bowl(space.points(settings))))


def scouted(model):
    """What scouting offers in 20 draws."""
    beliefs, nothing = Beliefs.of(model.problem, model.history, model.fit), model.history.settings[:0]
    plans = (
        scout(Situation(beliefs, NO_CONTEXT, nothing, nothing, nothing, 0, np.random.default_rng(n))) for n in range(20)
    )
    return np.array([plan.settings[0] for plan in plans if plan and len(plan.settings)])


def test_scouting_finds_a_higher_hill_than_the_first(monkeypatch):
    def found():
        models = (search(Problem(box(2), seed=seed), two_hills, 60) for seed in range(6))
        return sum(two_hills(model.recommend(NO_CONTEXT).setting) > 1.5 for model in models)

    scouting = found()
    monkeypatch.setattr(strategy, "scout", lambda _: None)
    assert scouting >= found() + 2


def test_scouts_leave_the_peak_but_keep_to_the_space():
    space = Space((Range(0.0, 1.0), Range(0.0, 6.0, periodic=True), Range(0, 9, step=1), Range(0.0, 1.0, fixed=0.5)))
    space = Space((*space.dimensions, Categories(3)))
    model = finished(space)
    settings = scouted(model)
    assert 12 <= len(settings) < 20
    assert space.contains(settings).all()
    assert np.median(np.abs(space.points(settings) - space.points(model.history.settings[-1:])).max(axis=1)) > 0.2


@pytest.mark.parametrize("options", [{"width": 0.02}, {"max_risk": 0.05}, {"drift": True}])
def test_there_is_no_scouting_before_the_top_or_with_care_or_drift(options):
    assert not len(scouted(finished(box(3), **options)))


def test_a_peak_that_an_edit_has_ruled_out_starts_no_scouting():
    narrowed = Space((Range(0.5, 1.0), Range(0.0, 1.0), Range(0.0, 1.0)))
    assert not len(scouted(model_of(Problem(narrowed), finished(box(3)).history)))


def test_a_plateau_is_no_finished_peak():
    settings = finished(box(3)).history.settings
    assert not len(scouted(model_of(Problem(box(3)), history_of(settings, bowl(settings).round(3)))))
