"""Small problems and slow, obvious references."""

import numpy as np
import pytest

from surefoot_engine import gp

SCALES = [0.4, 0.9, 0.6]
KERNELS = {
    "squared exponential": gp.SquaredExponential(1.3, length_scale=SCALES),
    "matern 1/2": gp.Matern12(1.3, length_scale=SCALES),
    "matern 3/2, one scale": gp.Matern32(1.3, length_scale=0.5),
    "matern 5/2, grouped": gp.Matern52(1.3, length_scale=[0.4, 0.9], groups=[1, 0, 1]),
    "power exponential": gp.PowerExponential(1.3, length_scale=SCALES, power=1.4),
    "sum": gp.Matern52(0.8, length_scale=SCALES) + gp.Linear(0.3) + gp.Bias(0.2),
}
every_kernel = pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)

LIKELIHOODS = [gp.Probit(), gp.Logistic(), gp.Threshold(), gp.RobustThreshold(0.05), gp.LapsingProbit(0.1)]


def points(count, seed=1, inputs=3):
    return np.random.default_rng(seed).random((count, inputs))


def observations(count=25, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random((count, 3))
    y = np.sin(5 * x[:, 0]) + x[:, 1] + 0.1 * rng.standard_normal(count)
    return gp.Observations(x, y, variance=0.02 * rng.random(count), count=rng.integers(1, 4, count))


def labels(count=25, seed=0):
    data = observations(count, seed)
    return gp.Labels(data.x, data.y > 0.6)


def numeric_gradient(function, at, step=1e-5):
    gradient = np.zeros(at.shape)
    for index in np.ndindex(at.shape):
        move = np.zeros(at.shape)
        move[index] = step
        gradient[index] = (function(at + move) - function(at - move)) / (2 * step)
    return gradient


def assert_gradient(gradient, function, at, tolerance=1e-5):
    np.testing.assert_allclose(gradient, numeric_gradient(function, at), rtol=tolerance, atol=tolerance)


def assert_same_belief(left, right, tolerance=1e-7):
    x = points(7, seed=99, inputs=left.z.shape[1])
    np.testing.assert_allclose(left.mean(x), right.mean(x), atol=tolerance)
    np.testing.assert_allclose(left.covariance(x), right.covariance(x), atol=tolerance)
