import numpy as np
import pytest
from sklearn.gaussian_process import kernels as sk

from surefoot_engine import gp
from tests.gp.support import SCALES, assert_gradient, every_kernel, points


@pytest.mark.parametrize(
    ("kernel", "reference"),
    [
        (gp.SquaredExponential(2.0, length_scale=SCALES), 2 * sk.RBF(SCALES)),
        (gp.Matern12(2.0, length_scale=SCALES), 2 * sk.Matern(SCALES, nu=0.5)),
        (gp.Matern32(2.0, length_scale=0.3), 2 * sk.Matern(0.3, nu=1.5)),
        (gp.Matern52(2.0, length_scale=[0.2, 0.7], groups=[1, 1, 0]), 2 * sk.Matern([0.7, 0.7, 0.2], nu=2.5)),
        (gp.PowerExponential(length_scale=SCALES, power=1.0), sk.Matern(SCALES, nu=0.5)),
        (gp.PowerExponential(length_scale=2**0.5, power=2 - 1e-12), sk.RBF(1.0)),
        (gp.Linear(2.0) + gp.Bias(3.0), 2 * sk.DotProduct(0.0) + 3),
    ],
)
def test_values_match_scikit_learn(kernel, reference):
    x, z = points(6), points(9, seed=2)
    np.testing.assert_allclose(kernel.gram(x, z).matrix, reference(x, z), atol=1e-10)
    np.testing.assert_allclose(kernel.diagonal(x).matrix, reference.diag(x))


@every_kernel
def test_gradients(kernel):
    x, z = points(5), points(7, seed=2)
    for evaluate in (lambda k, x: k.gram(x, z), lambda k, x: k.diagonal(x)):
        gram = evaluate(kernel, x)
        weights = np.random.default_rng(0).standard_normal(gram.matrix.shape)

        def total(k, x, evaluate=evaluate, weights=weights):
            return np.vdot(weights, evaluate(k, x).matrix)

        assert_gradient(gram.theta_gradient(weights), lambda theta: total(kernel.with_theta(theta), x), kernel.theta)
        assert_gradient(gram.input_gradient(weights), lambda moved: total(kernel, moved), x)


@every_kernel
def test_theta_round_trip_and_prior_gradient(kernel):
    hyper = gp.Hyperparameters(kernel, 0.3, 0.1)
    theta = hyper.theta + np.random.default_rng(0).standard_normal(len(hyper.theta))
    np.testing.assert_allclose(hyper.with_theta(theta).theta, theta)
    assert hyper.bounds().shape == (len(theta), 2)
    prior = hyper.prior(3)
    assert_gradient(prior(theta)[1], lambda moved: prior(moved)[0], theta)


def test_inputs_far_from_the_origin_lose_no_accuracy():
    kernel, x = gp.Matern52(length_scale=0.3), points(10)
    np.testing.assert_allclose(kernel.gram(x + 1e6).matrix, kernel.gram(x).matrix, atol=1e-8)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: gp.Matern52(-1.0), "variance is -1.0"),
        (lambda: gp.Matern52(length_scale=[1.0, np.nan]), "length_scale"),
        (lambda: gp.Matern52(length_scale=[1.0, 1.0], groups=[0, 2]), "groups"),
        (lambda: gp.Matern52(length_scale=[1.0, 1.0]).gram(points(4)), "2 inputs, but the data has 3"),
        (lambda: gp.Matern52().gram(points(4, inputs=1), points(4)), "one row of 3 inputs"),
        (lambda: gp.PowerExponential(power=2.5), "power is 2.5"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
