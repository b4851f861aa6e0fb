"""What the search does once its model of all runs has mapped a peak."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from surefoot_engine.search import Categories, Problem, Range, Space, closeup, strategy
from surefoot_engine.search.acquisition import Inward
from surefoot_engine.search.closeup import Lens, Magnified
from tests.search.helpers import NO_CONTEXT, ask, box, search, slopes


@pytest.fixture(autouse=True)
def no_scouting(monkeypatch):
    """Close-ups soon finish these peaks, and scouts would then take over."""
    monkeypatch.setattr(strategy, "scout", lambda _: None)


def distance(settings):
    return np.linalg.norm(np.asarray(settings)[..., :2] - 0.3, axis=-1)


def cone_study(seed, trials=60, space=None, **options):
    """Noise in proportion to the loss, so that there is always something finer to find."""
    rng = np.random.default_rng(seed)
    problem = Problem(space or box(2), seed=seed, **options)
    return search(problem, lambda x: -(distance(x) + x[2:].sum()) * rng.lognormal(0, 0.1), trials)


def test_a_close_up_finds_what_one_model_takes_for_noise(monkeypatch):
    def miss():
        return np.median([distance(cone_study(seed).recommend(NO_CONTEXT).setting) for seed in range(5)])

    with_close_ups = miss()
    monkeypatch.setattr(closeup, "_SHARE", 0.0)
    assert with_close_ups < miss() / 3


def test_most_trials_stay_at_the_peak_but_some_still_look_elsewhere():
    space = Space((Range(0.0, 1.0), Range(0.0, 1.0), Categories(3)))
    late = np.concatenate([cone_study(seed, 70, space).history.settings[45:] for seed in range(2)])
    assert 0.6 < np.mean((distance(late) < 0.05) & (late[:, 2] == 0)) < 1


def test_close_ups_do_not_bunch_up_on_noise(monkeypatch):
    def bunched(seed):
        rng = np.random.default_rng(seed)
        model = search(Problem(box(2), seed=seed), lambda x: rng.normal(-np.tanh(20 * distance(x) ** 2), 0.02), 60)
        return np.sum(pdist(np.unique(model.history.settings, axis=0)) < 0.003)

    wary = sum(map(bunched, range(4)))
    monkeypatch.setattr(closeup, "_NOISIEST", np.inf)
    assert wary < sum(map(bunched, range(4))) / 2


def test_close_ups_that_run_together_differ():
    settings = ask(cone_study(0, 40), 8)
    assert (distance(settings) < 0.05).sum() >= 3
    assert len(np.unique(settings, axis=0)) == 8


def test_a_magnified_term_has_the_right_gradient():
    rng = np.random.default_rng(0)
    term, x = Magnified(Inward(rng.random(3)), Lens(rng.random(3), 1 + rng.random(3))), rng.random((4, 3))
    assert term.with_gradient(x)[1] == pytest.approx(slopes(lambda x: term(x).sum(), x), abs=1e-5)
