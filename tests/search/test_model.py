"""What fits and models promise, whatever their size."""

import numpy as np
import pytest

from surefoot_engine.search import ACQUISITIONS, KERNELS, Fit, Model, Problem, fit, fit_size
from tests.search.helpers import NO_CONTEXT, ask, bowl, box, history_of, model_of, search


def noisy_history(count, size=4, seed=0):
    rng = np.random.default_rng(seed)
    settings = rng.random((count, size))
    return history_of(settings, np.where(settings[:, 0] > 0.8, np.nan, bowl(settings) + rng.normal(0, 0.03, count)))


def test_the_schedule_never_lags_far_or_goes_back():
    sizes = np.array([fit_size(count) for count in range(5000)])
    assert (np.diff(sizes) >= 0).all()
    assert (sizes <= np.arange(5000)).all()
    assert (sizes >= 0.9 * np.arange(5000)).all()


@pytest.mark.parametrize(("fitted", "count"), [(0, 9), (30, 36), (450, 590)])
def test_a_stored_fit_gives_the_same_suggestion_however_results_are_batched(fitted, count):
    problem, history = Problem(box(4)), noisy_history(count)
    made = fit(problem, history[:fitted], quick=True)
    grown = Model(problem, history[:fitted], made)
    for known in [*range(fitted, count, 4), count]:
        grown = grown.extended(history[:known])
    assert ask(Model(problem, history, Fit.from_json(made.to_json())), 3) == pytest.approx(ask(grown, 3), abs=1e-4)


def test_a_fit_of_another_version_is_not_used():
    text = fit(Problem(box(4)), noisy_history(5)).to_json()
    assert Fit.from_json(text.replace('"version":', '"version":9', 1)) is None


def test_the_first_fall_counts_before_the_next_fit():
    problem, settings = Problem(box(1)), np.linspace(0, 1, 9)[:, None]
    history = history_of(settings, np.append(settings[:-1, 0], np.nan))
    left, right = Model(problem, history, fit(problem, history[:8])).predict(settings[[0, -1]], NO_CONTEXT).p_feasible
    assert right < left - 0.15


def test_relevance_follows_the_variance_that_each_parameter_causes():
    settings = np.random.default_rng(0).random((80, 3))
    shares = model_of(Problem(box(3)), history_of(settings, settings @ [2, 1, 0])).relevance()
    assert shares == pytest.approx([0.8, 0.2, 0], abs=0.07)


def test_a_stated_error_discounts_a_reading():
    settings = np.linspace(0, 1, 15)[:, None]
    history = history_of(settings, settings[:, 0] + 0.3 * (np.arange(15) == 7))
    history.stderr[7] = 1.0
    assert model_of(Problem(box(1)), history).predict(settings[[7]], NO_CONTEXT).mean == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    "options",
    [{"kernel": name} for name in KERNELS]
    + [{"acquisition": name} for name in ACQUISITIONS[1:3]]
    + [{"margin": 1e-3}, {"mcmc": True}],
    ids=str,
)
def test_every_way_of_searching_beats_random_search(options):
    def regret(**options):
        return -bowl(search(Problem(box(3), **options), bowl, 20).recommend(NO_CONTEXT).setting)

    assert regret(**options) < regret(acquisition="random") / 3


def test_minimising_mirrors_maximising():
    up = noisy_history(30)
    down = history_of(up.settings, -up.metrics)
    high = model_of(Problem(box(4)), up).recommend(NO_CONTEXT).prediction
    low = model_of(Problem(box(4), maximize=False), down).recommend(NO_CONTEXT).prediction
    assert np.ravel([low.mean, low.low, low.high]) == pytest.approx(-np.ravel([high.mean, high.high, high.low]))


def test_falls_that_separate_perfectly_leave_the_classifier_sound():
    rng = np.random.default_rng(0)
    settings = 0.5 + rng.normal(size=(150, 2)) * np.logspace(-1, -5, 150)[:, None]
    model = model_of(Problem(box(2)), history_of(settings, np.where(settings[:, 0] > 0.5, np.nan, settings[:, 0])))
    safe, unsafe = model.predict(np.array([[0.48, 0.5], [0.52, 0.5]]), NO_CONTEXT).p_feasible
    assert safe > 0.7
    assert unsafe < 0.3
