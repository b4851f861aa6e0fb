import pickle

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

from surefoot_engine import gp
from tests.gp.support import SCALES, assert_gradient, assert_same_belief, every_kernel, observations, points

HYPER = gp.Hyperparameters(gp.Matern52(1.3, length_scale=SCALES), mean=0.4, noise=0.05)
DATA = observations()


def test_matches_scikit_learn():
    model, x = gp.Regression.of(HYPER, DATA), points(6)
    noise = 0.05 / DATA.count + DATA.variance
    reference = GaussianProcessRegressor(1.3 * sk.Matern(SCALES, nu=2.5), alpha=noise, optimizer=None)
    mean, covariance = reference.fit(DATA.x, DATA.y - 0.4).predict(x, return_cov=True)
    np.testing.assert_allclose(model.posterior.predict(x), [mean + 0.4, covariance.diagonal()], atol=1e-8)
    np.testing.assert_allclose(model.posterior.covariance(x[:2], x), covariance[:2], atol=1e-8)
    assert model.log_evidence == pytest.approx(reference.log_marginal_likelihood_value_)


@every_kernel
def test_evidence_gradient(kernel):
    hyper = gp.Hyperparameters(kernel, 0.4, 0.05)
    gradient = gp.regression_evidence(hyper, DATA).gradient
    assert_gradient(gradient, lambda theta: gp.Regression.of(hyper.with_theta(theta), DATA).log_evidence, hyper.theta)


def test_evidence_gradients_in_the_data():
    def value(y=DATA.y, variance=DATA.variance):
        return gp.Regression.of(HYPER, gp.Observations(DATA.x, y, variance, DATA.count)).log_evidence

    evidence = gp.regression_evidence(HYPER, DATA)
    assert_gradient(evidence.y_gradient, value, DATA.y)
    assert_gradient(evidence.variance_gradient, lambda variance: value(variance=variance), DATA.variance)


@every_kernel
def test_prediction_gradients(kernel):
    posterior, x = gp.Regression.of(gp.Hyperparameters(kernel, 0.4, 0.05), DATA).posterior, points(4)
    found = posterior.predict_with_gradients(x)
    np.testing.assert_allclose(found[:2], posterior.predict(x))
    assert_gradient(found.mean_gradient, lambda moved: posterior.mean(moved).sum(), x)
    assert_gradient(found.variance_gradient, lambda moved: posterior.predict(moved).variance.sum(), x)


def test_leave_one_out_equals_leaving_one_out():
    mean, variance = gp.Regression.of(HYPER, DATA).leave_one_out()
    for row in (0, 11, 24):
        without = gp.Regression.of(HYPER, DATA[np.arange(25) != row]).posterior.predict(DATA.x[[row]])
        assert mean[row] == pytest.approx(without.mean[0])
        assert variance[row] == pytest.approx(without.variance[0] + DATA.noise(0.05)[row])


def test_adding_and_swapping_targets_equal_rebuilding():
    whole = gp.Regression.of(HYPER, DATA)
    blank = gp.Observations(DATA.x, 0.0, DATA.variance, DATA.count)
    grown = gp.Regression.of(HYPER, DATA[:0]).add(DATA[:20]).add(DATA[20:21]).add(DATA[:0]).add(DATA[21:])
    swapped = gp.Regression.of(gp.Hyperparameters(HYPER.kernel, 9.0, 0.05), blank).with_targets(DATA.y, mean=0.4)
    for model in (grown, swapped):
        assert_same_belief(model.posterior, whole.posterior)
        assert model.log_evidence == pytest.approx(whole.log_evidence)
        np.testing.assert_allclose(model.leave_one_out(), whole.leave_one_out())


@every_kernel
def test_crowded_points_without_noise(kernel):
    x = np.concatenate([points(10), 0.5 + 1e-9 * points(60)])
    data, hyper = gp.Observations(x, np.sin(x.sum(axis=1))), gp.Hyperparameters(kernel)
    grown = gp.Regression.of(hyper, data[:10])
    for row in range(10, 70):
        grown = grown.add(data[row : row + 1])
    for model in (grown, gp.Regression.of(hyper, data), gp.fit_regression(hyper, data, iterations=5, restarts=0)):
        mean, variance = model.posterior.predict(x)
        np.testing.assert_allclose(mean, data.y, atol=1e-4)
        assert ((variance > 0) & (variance < 1e-5)).all()


def test_many_rows_are_predicted_like_few():
    posterior, x = gp.Regression.of(HYPER, DATA).posterior, points(6000)
    np.testing.assert_allclose(np.array(posterior.predict(x))[:, -5:], posterior.predict(x[-5:]))
    np.testing.assert_allclose(posterior.mean(x), posterior.predict(x).mean)


@pytest.mark.parametrize("posterior", [gp.Regression.of(HYPER, DATA).posterior, gp.Posterior.prior(HYPER.kernel, 3)])
def test_samples_have_the_stated_moments(posterior):
    x = points(4)[[0, 0, 1, 2, 3]]
    draws = posterior.sample(x, np.random.default_rng(0), 40_000)
    scale = posterior.predict(x).variance.max()
    np.testing.assert_allclose(draws.mean(axis=0), posterior.mean(x), atol=0.03 * scale**0.5)
    np.testing.assert_allclose(np.cov(draws.T), posterior.covariance(x), atol=0.03 * scale)


def test_a_used_model_can_be_sent_to_another_process():
    model = gp.Regression.of(HYPER, DATA)
    model.posterior.mean(points(1))
    assert_same_belief(pickle.loads(pickle.dumps(model)).posterior, model.posterior)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: gp.Observations([1.0, 2.0], [1.0, 2.0]), "one row per point"),
        (lambda: gp.Observations([[np.inf]], [1.0]), "x holds NaN or infinity"),
        (lambda: gp.Observations([[1.0]], [np.nan]), "y holds NaN"),
        (lambda: gp.Observations([[1.0], [2.0]], [[1.0], [2.0]]), "each of the 2 rows"),
        (lambda: gp.Observations([[1.0]], [1.0], variance=-1), "variance must be 0 or more"),
        (lambda: gp.Hyperparameters(gp.Bias(), noise=-1.0), "noise -1.0"),
        (lambda: HYPER.bounds(["variance"]), "fixed holds"),
        (lambda: gp.Regression.of(HYPER, DATA).posterior.predict(np.full((1, 3), np.nan)), "check x for NaN"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
