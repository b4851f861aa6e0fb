"""The search's own formulas, against slow versions and finite differences."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from surefoot_engine import gp
from surefoot_engine.search.acquisition import (
    Acquisition,
    Factor,
    Inward,
    anticipating,
    chance,
    expected_improvement,
    tempered,
    upright,
)
from surefoot_engine.search.learning import warped_evidence
from surefoot_engine.search.swell import Swell
from surefoot_engine.search.tasks import Tasks
from surefoot_engine.search.trend import Trend
from surefoot_engine.search.warp import Warp
from tests.search.helpers import slopes

LOCAL = gp.Matern52(1.3, length_scale=[0.4, 0.7, 1.1])
KERNEL = Tasks(Swell(LOCAL, np.array([1.5, -2.5])) + Trend(np.array([0.3, 0.2, 0.1])), np.array([0.8, 0.3]))


def rows(count, seed):
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.uniform(-0.5, 0.5, (count, 3)), np.arange(count) % 3])


def regression(seed=0):
    x = rows(12, seed)
    return gp.Regression.of(gp.Hyperparameters(KERNEL, noise=0.01), gp.Observations(x, np.sin(4 * x[:, 0])))


@pytest.mark.parametrize("mean", [-8.0, -1.0, 0.0, 0.4, 6.0])
def test_expected_improvement_is_the_integral(mean):
    integral = quad(lambda f: (f - 0.3) * norm.pdf(f, mean, 1.4), 0.3, 30, epsabs=0)[0]
    value, _, _ = expected_improvement(0.3, widening=2)(np.array([mean]), np.array([0.7**2]))
    assert value[0] == pytest.approx(np.log(integral), abs=1e-6)


def test_expected_improvement_still_ranks_where_it_underflows():
    value, in_mean, in_variance = expected_improvement(0.0)(-np.logspace(1, 7, 40), np.ones(40))
    assert (np.diff(value) < 0).all()
    assert in_mean == pytest.approx(np.logspace(1, 7, 40), rel=0.03)
    assert (in_variance > 0).all()


def test_acquisition_gradient():
    posteriors = [regression(seed).posterior for seed in (0, 1)]
    factors = [Factor(posteriors, expected_improvement(0.8, 1.5)), Factor(posteriors[:1], chance(0.2, -1))]
    factors += [Factor(posteriors, tempered(expected_improvement(5.0))), Factor(posteriors, upright(3, 0.7))]
    acquisition, x = Acquisition([*factors, Inward(np.array([0.5, 2.0, 0.0, 0.0]))]), rows(4, 5)
    value, gradient = acquisition.with_gradient(x)
    assert value == pytest.approx(acquisition(x))
    assert gradient == pytest.approx(slopes(lambda moved: acquisition(moved).sum(), x), rel=1e-4, abs=1e-5)


def test_anticipating_a_trial_removes_doubt_and_keeps_the_mean():
    before, x = regression().posterior, rows(2, 7)
    after = anticipating(before, x)
    assert after.mean(rows(9, 8)) == pytest.approx(before.mean(rows(9, 8)))
    assert (after.predict(x).variance < 0.01 * before.predict(x).variance).all()


def test_the_kernel_is_its_formula():
    x = rows(6, 0)
    shares = [1, 0.8, 0.3]

    def slow(a, b):
        s, t, u, v = int(a[3]), int(b[3]), a[:3], b[:3]
        p, q = u**2 - 1 / 12, v**2 - 1 / 12
        trend = (0.3 * 12 * u @ v + 0.2 * 180 * p @ q + 0.1 * 180 * p.sum() * q.sum()) / 3
        swell = np.prod([np.exp(3 * np.tanh((1.5 * each[0] - 2.5 * each[1]) / 3)) for each in (u, v)])
        within = swell * LOCAL.gram(u[None], v[None]).matrix[0, 0] + trend
        return within * (1 if s == t else shares[s] * shares[t]) + (s == t > 0)

    assert KERNEL.gram(x).matrix == pytest.approx(np.array([[slow(a, b) for b in x] for a in x]))
    assert KERNEL.diagonal(x).matrix == pytest.approx(KERNEL.gram(x).matrix.diagonal())


@pytest.mark.parametrize("evaluate", [lambda k, x: k.gram(x, rows(5, 1)), lambda k, x: k.diagonal(x)])
def test_kernel_gradients(evaluate):
    x = rows(4, 0)
    gram = evaluate(KERNEL, x)
    weights = np.random.default_rng(0).normal(size=gram.matrix.shape)
    in_theta = slopes(lambda theta: np.vdot(weights, evaluate(KERNEL.with_theta(theta), x).matrix), KERNEL.theta)
    in_x = slopes(lambda moved: np.vdot(weights, evaluate(KERNEL, moved).matrix), x)
    assert gram.theta_gradient(weights) == pytest.approx(in_theta, abs=1e-6)
    assert gram.input_gradient(weights) == pytest.approx(in_x, abs=1e-6)


@pytest.mark.parametrize("knee", [0.01, 1.0, 1000.0])
def test_the_warp_rises_and_can_be_undone(knee):
    y = -np.random.default_rng(0).lognormal(size=30)
    warp, values = Warp.anchored(y).bent(knee, y), np.linspace(y.min(), 3, 50)
    assert (warp(y).mean(), warp(y).std()) == pytest.approx((0, 1))
    assert warp.inverse(warp(values)) == pytest.approx(values)
    assert warp.slope(values) == pytest.approx(slopes(lambda moved: warp(moved).sum(), values), rel=1e-3)


def test_gradient_of_the_evidence_in_hyperparameters_and_warp():
    x, rng = rows(15, 0), np.random.default_rng(0)
    hyper = gp.Hyperparameters(KERNEL, noise=0.05)
    y = -rng.lognormal(size=15)
    evidence = warped_evidence(hyper, Warp.anchored(y), x, y, rng.uniform(0, 0.1, 15))
    theta = np.append(hyper.theta, 0.3)
    assert evidence(theta)[1] == pytest.approx(slopes(lambda moved: evidence(moved)[0], theta), rel=1e-3, abs=1e-4)
