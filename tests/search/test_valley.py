"""The quadratic whose summit the search tries."""

import numpy as np
import pytest
from scipy.optimize import least_squares

from surefoot_engine.search import Categories, Problem, Range, Space, bowl, strategy
from surefoot_engine.search.bowl import Bowl
from surefoot_engine.search.summit import summit
from tests.search.helpers import ask, box, history_of, model_of


def gaps_at(fitted, u):
    return fitted.floor + ((u @ fitted.root[:, :-1].T + fitted.root[:, -1]) ** 2).sum(axis=1)


def test_the_fit_is_as_good_as_a_general_solvers(monkeypatch):
    monkeypatch.setattr(bowl, "_ITERATIONS", 200)
    rng = np.random.default_rng(0)
    u = rng.normal(0, 0.6, (30, 3))
    gaps = ((u @ rng.normal(size=(3, 3)) - 0.2) ** 2).sum(axis=1) * rng.lognormal(0, 0.1, 30)

    def residuals(theta):
        errors = gaps_at(Bowl(theta[1:].reshape(4, 4), theta[0], 0.0), u) - gaps
        return np.append(errors / (gaps + np.quantile(gaps, 0.1)), bowl._PENALTY**0.5 * theta[1:])

    ours, theirs = Bowl.fitted(u, gaps), least_squares(residuals, np.append(0, np.eye(4)))
    assert np.sum(residuals(np.append(ours.floor, ours.root)) ** 2) / 2 == pytest.approx(theirs.cost, rel=1e-3)


def test_a_few_steep_directions_are_found_from_fewer_readings_than_unknowns():
    rng = np.random.default_rng(0)
    u, shape = rng.normal(0, 15**-0.5, (200, 15)), rng.normal(0, 0.7, (15, 2))
    gaps = ((u @ shape - 0.1) ** 2).sum(axis=1)
    fitted = Bowl.fitted(u[:80], gaps[:80])
    assert np.median(np.abs(gaps_at(fitted, u[80:]) / gaps[80:] - 1)) < 0.1
    assert fitted.unexplained < 0.3


@pytest.mark.parametrize("seed", range(5))
def test_noise_stays_unexplained(seed):
    rng = np.random.default_rng(seed)
    assert Bowl.fitted(rng.normal(0, 0.3, (80, 10)), rng.uniform(0, 2, 80)).unexplained > 0.8


def test_the_descent_goes_to_the_bottom_or_as_far_as_it_may():
    tilted = Bowl(np.array([[2.0, 1.0, -1.0], [0.0, 1.0, 0.5], [0.0, 0.0, 0.0]]), 0.0, 0.0)
    assert tilted.descent(10.0) == pytest.approx([0.75, -0.5], abs=1e-4)
    assert 0.06 < np.linalg.norm(tilted.descent(0.1)) <= 0.1


def test_a_study_follows_a_valley_across_the_axes():
    rng = np.random.default_rng(0)
    shape = np.linalg.qr(rng.normal(size=(8, 8))).Q * np.logspace(0, 2, 8)

    def valley(x):
        return -(((x - 0.4) @ shape) ** 2).sum(axis=-1)

    settings = rng.random((60, 8))
    model = model_of(Problem(box(8), noisy=False), history_of(settings, valley(settings)))
    assert valley(ask(model, 12)).max() > valley(settings).max() / 10


def test_a_fit_tells_whether_a_summit_is_worth_a_clients_wait():
    rng = np.random.default_rng(0)
    settings = rng.random((60, 8))
    valley, noise = -(((settings - 0.4) @ rng.normal(size=(8, 8))) ** 2).sum(axis=1), rng.normal(size=60)
    fits = [model_of(Problem(box(8)), history_of(settings, values)).fit for values in (valley, noise)]
    assert [fit.record["may_have_valley"] for fit in fits] == [True, False]


def test_a_peak_that_an_edit_has_ruled_out_has_no_summit(monkeypatch):
    found = []
    monkeypatch.setattr(strategy, "summit", lambda situation: found.append(summit(situation)))
    settings = np.random.default_rng(0).random((60, 3))
    history = history_of(settings, -((settings - 0.2) ** 2).sum(axis=1))
    for space in (box(3), Space((Range(0.6, 1.0), *box(2).dimensions))):
        ask(model_of(Problem(space, noisy=False), history))
    assert [plan is not None for plan in found] == [True, False]


def test_a_valley_is_followed_though_another_option_has_another():
    rng = np.random.default_rng(0)
    shapes = np.linalg.qr(rng.normal(size=(2, 8, 8))).Q * np.logspace(0, 2, 8)

    def valleys(settings):
        return np.array([-(((x[:8] - 0.4) @ shapes[int(x[8])]) ** 2).sum() for x in settings])

    settings = np.column_stack([rng.random((120, 8)), np.arange(120) % 2])
    problem = Problem(Space((*box(8).dimensions, Categories(2))), noisy=False)
    model = model_of(problem, history_of(settings, valleys(settings)))
    assert valleys(ask(model, 12)).max() > valleys(settings).max() / 5


@pytest.mark.parametrize("seed", range(12))
def test_ties_repeats_and_extreme_scales_still_give_settings(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(2, 6)
    settings = np.clip(rng.normal(0.5, 10.0 ** -rng.integers(1, 12), (60, size)), 0, 1)
    settings[: rng.integers(30)] = rng.random(size)
    values = -np.round(rng.lognormal(0, rng.uniform(0, 20), 60)) * 10.0 ** rng.integers(-100, 100)
    assert box(size).contains(ask(model_of(Problem(box(size)), history_of(settings, values)), 4)).all()
