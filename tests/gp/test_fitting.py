import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

from surefoot_engine import gp
from tests.gp.support import every_kernel, observations, points

START = gp.Hyperparameters(gp.Matern52(length_scale=np.ones(3)), noise=0.1)
DATA = observations(50)
OPEN = np.tile([-np.inf, np.inf], (2, 1))


def test_maximum_likelihood_matches_scikit_learn():
    x, y = DATA.x[:, :2], DATA.y
    reference = GaussianProcessRegressor(1.0 * sk.RBF([0.5, 0.5]) + sk.WhiteKernel(0.1)).fit(x, y)
    start = gp.Hyperparameters(gp.SquaredExponential(length_scale=[0.5, 0.5]), noise=0.1)
    model = gp.fit_regression(start, gp.Observations(x, y), prior=gp.flat, fixed=["mean"])
    assert model.log_evidence == pytest.approx(reference.log_marginal_likelihood_value_, abs=1e-3)
    np.testing.assert_allclose(np.delete(model.hyper.theta, 3), reference.kernel_.theta, atol=0.02)


def test_restarts_escape_all_noise():
    x = points(60, inputs=1)
    data = gp.Observations(x, np.sin(40 * x[:, 0]) + 0.1 * np.random.default_rng(0).standard_normal(60))
    start = gp.Hyperparameters(gp.SquaredExponential(0.1, length_scale=100.0), noise=0.5)
    assert gp.fit_regression(start, data, prior=gp.flat, restarts=0).hyper.noise > 0.3
    assert gp.fit_regression(start, data, prior=gp.flat).hyper.noise < 0.02


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e3, 1e3), (1e-3, 1e-3), (1e6, 1e8), (1e-7, 1e-8)])
def test_maximum_likelihood_does_not_depend_on_units(x_unit, y_unit):
    def predict(x_unit, y_unit):
        data = gp.Observations(DATA.x * x_unit, (DATA.y + 50) * y_unit)
        return gp.fit_regression(START, data, prior=gp.flat).posterior.mean(points(9) * x_unit) / y_unit

    np.testing.assert_allclose(predict(x_unit, y_unit), predict(1, 1), atol=0.02)


def test_the_default_prior_refuses_data_far_from_its_scale():
    with pytest.raises(ValueError, match="standardise y"):
        gp.fit_regression(START, gp.Observations(DATA.x, 1e4 * DATA.y))
    with pytest.raises(ValueError, match="unit box"):
        gp.fit_classifier(gp.Hyperparameters(START.kernel), gp.Labels(1e4 * DATA.x, DATA.y > 0))


def test_fixed_values_bounds_and_priors_are_obeyed():
    bounds = START.bounds(["mean", "noise"])
    bounds[3] = np.log([0.1, 1.5])
    hyper = gp.fit_regression(START, DATA, bounds=bounds).hyper
    assert (hyper.mean, hyper.noise, hyper.kernel.scales[2]) == pytest.approx((0, 0.1, 1.5))
    insisting = gp.student(START.theta + 0.1, 1e-3)
    found = gp.fit_regression(START, DATA, prior=insisting, restarts=0).hyper
    np.testing.assert_allclose(found.theta, START.theta + 0.1, atol=0.01)


@every_kernel
@pytest.mark.parametrize("rows", [0, 1, 20])
def test_constant_targets_and_too_few_rows(kernel, rows):
    model = gp.fit_regression(gp.Hyperparameters(kernel, 0.7, 0.1), gp.Observations(points(rows), 0.7), iterations=20)
    np.testing.assert_allclose(model.posterior.mean(points(rows + 1)), 0.7 * (rows > 0), atol=0.3 if rows < 2 else 1e-3)


@pytest.mark.parametrize("power", [0.8, 1.7])
def test_roughness_is_learned(power):
    x = points(200, inputs=1)
    truth = gp.Posterior.prior(gp.PowerExponential(length_scale=0.2, power=power), inputs=1)
    data = gp.Observations(x, truth.sample(x, np.random.default_rng(0))[0])
    model = gp.fit_regression(gp.Hyperparameters(gp.PowerExponential(power=1.2)), data, restarts=0)
    assert model.hyper.kernel.power == pytest.approx(power, abs=0.2)


def test_the_optimiser_backs_away_from_failures():
    def objective(theta):
        if theta[0] > 0.3:
            raise np.linalg.LinAlgError
        return -((theta - 0.2) ** 2).sum(), -2 * (theta - 0.2)

    np.testing.assert_allclose(gp.maximize(objective, np.zeros(2), OPEN, tolerance=1e-9).theta, 0.2, atol=1e-3)


def test_the_sampler_draws_from_a_known_density():
    covariance = np.array([[1.0, 0.06], [0.06, 0.01]])
    precision = np.linalg.inv(covariance)

    def density(theta):
        return -theta @ precision @ theta / 2, -precision @ theta

    draws = gp.sample_density(density, np.zeros(2), OPEN, np.random.default_rng(0), 4000)
    np.testing.assert_allclose(np.cov(draws.T), covariance, rtol=0.12)
    half = gp.sample_density(density, np.ones(2), np.array([[0, 9], [0, 0]]), np.random.default_rng(0), 4000)
    np.testing.assert_allclose(half.mean(axis=0), [0.8 * (2 / np.pi) ** 0.5, 0], rtol=0.1)


def test_sampled_hyperparameters_match_a_grid():
    start, data = gp.Hyperparameters(gp.Bias(), noise=0.3), DATA[:8]
    grid = np.linspace(-9, 9, 300)
    thetas = np.column_stack([grid, np.full((300, 2), start.theta[1:])])
    heights = [gp.Regression.of(start.with_theta(t), data).log_evidence + start.prior(3)(t)[0] for t in thetas]
    weights = np.exp(heights) / np.exp(heights).sum()
    models = gp.sample_regressions(
        gp.Regression.of(start, data), np.random.default_rng(0), 500, fixed=["mean", "noise"]
    )
    drawn = np.log([model.hyper.kernel.variance for model in models])
    assert drawn.mean() == pytest.approx(weights @ grid, abs=0.2)
    assert drawn.var() == pytest.approx(weights @ grid**2 - (weights @ grid) ** 2, rel=0.3)


def test_function_draws_have_the_posterior_moments():
    posterior, x, rng = gp.Regression.of(START, DATA[:10]).posterior, points(4), np.random.default_rng(0)
    draws = np.array([posterior.draw(x, rng).mean(x) for _ in range(2000)])
    scale = posterior.predict(x).variance.max()
    np.testing.assert_allclose(draws.mean(axis=0), posterior.mean(x), atol=0.1 * scale**0.5)
    np.testing.assert_allclose(np.cov(draws.T), posterior.covariance(x), atol=0.1 * scale)


def test_calibration():
    score = gp.calibration(np.array([-2.0, 0.0, 2.0, 4.0]), gp.Prediction(np.zeros(4), np.full(4, 4.0)))
    assert score == pytest.approx((0.75, 1.5**0.5, 6 / 5, (1.5 + np.log(8 * np.pi)) / 2))
