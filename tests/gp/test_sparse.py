import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import multivariate_normal

from surefoot_engine import gp
from surefoot_engine.gp import pseudo_inputs
from tests.gp.support import (
    LIKELIHOODS,
    SCALES,
    assert_gradient,
    assert_same_belief,
    every_kernel,
    labels,
    observations,
    points,
)

HYPER = gp.Hyperparameters(gp.Matern52(1.3, length_scale=SCALES), mean=0.4, noise=0.05)
LATENT = gp.Hyperparameters(HYPER.kernel, mean=0.4)
DATA, LABELS, Z = observations(), labels(), points(5, seed=7)
both = pytest.mark.parametrize("approximation", ["variational", "fitc"])
every_likelihood = pytest.mark.parametrize("likelihood", LIKELIHOODS, ids=str)


@both
def test_equals_exact_regression_when_pseudo_inputs_are_the_data(approximation):
    sparse, exact = gp.SparseRegression.of(HYPER, DATA.x, DATA, approximation), gp.Regression.of(HYPER, DATA)
    assert_same_belief(sparse.posterior, exact.posterior, 1e-5)
    assert sparse.log_evidence == pytest.approx(exact.log_evidence, abs=1e-4)
    np.testing.assert_allclose(sparse.leave_one_out(DATA), exact.leave_one_out(), atol=1e-5)


@every_likelihood
def test_equals_exact_classifier_when_pseudo_inputs_are_the_data(likelihood):
    options = {"likelihood": likelihood, "tolerance": 1e-7}
    sparse = gp.SparseClassifier.of(LATENT, LABELS.x, LABELS, **options)
    exact = gp.Classifier.of(LATENT, LABELS, **options)
    assert_same_belief(sparse.posterior, exact.posterior, 1e-5)
    assert sparse.log_evidence == pytest.approx(exact.log_evidence, abs=1e-4)


@both
def test_matches_the_textbook_formulas(approximation):
    def k(a, b):
        return HYPER.kernel.gram(a, b).matrix

    def q(a, b):
        return k(a, Z) @ np.linalg.solve(k(Z, Z), k(Z, b))

    x, noise, residual = points(4), DATA.noise(0.05), 1.3 - q(DATA.x, DATA.x).diagonal()
    covariance = q(DATA.x, DATA.x) + np.diag(noise + residual * (approximation == "fitc"))
    penalty = (residual / noise).sum() / 2 * (approximation == "variational")
    gain = np.linalg.solve(covariance, q(DATA.x, x)).T
    model = gp.SparseRegression.of(HYPER, Z, DATA, approximation)
    assert model.log_evidence == pytest.approx(multivariate_normal(cov=covariance).logpdf(DATA.y - 0.4) - penalty)
    np.testing.assert_allclose(model.posterior.mean(x), 0.4 + gain @ (DATA.y - 0.4), atol=1e-6)
    np.testing.assert_allclose(model.posterior.covariance(x), k(x, x) - gain @ q(DATA.x, x), atol=1e-6)


@both
@every_kernel
def test_regression_gradients(kernel, approximation):
    hyper = gp.Hyperparameters(kernel, 0.4, 0.05)

    def value(theta=hyper.theta, z=Z, y=DATA.y):
        data = gp.Observations(DATA.x, y, DATA.variance, DATA.count)
        return gp.SparseRegression.of(hyper.with_theta(theta), z, data, approximation).log_evidence

    evidence = gp.sparse_regression_evidence(hyper, Z, DATA, approximation)
    assert_gradient(evidence.gradient, value, hyper.theta)
    assert_gradient(evidence.z_gradient, lambda z: value(z=z), Z)
    assert_gradient(evidence.y_gradient, lambda y: value(y=y), DATA.y)


@every_likelihood
def test_classifier_gradients(likelihood):
    data = gp.Labels(LABELS.x, LABELS.y * np.where(np.arange(25) == 3, -1, 1))
    options = {"likelihood": likelihood, "tolerance": 1e-8}
    evidence = gp.sparse_classifier_evidence(LATENT, Z, data, **options)

    def value(theta=LATENT.theta, z=Z):
        return gp.SparseClassifier.of(LATENT.with_theta(theta), z, data, sites=evidence.sites, **options).log_evidence

    assert_gradient(evidence.gradient, value, LATENT.theta)
    assert_gradient(evidence.z_gradient, lambda z: value(z=z), Z)


def test_prediction_gradients():
    posterior, x = gp.SparseRegression.of(HYPER, Z, DATA).posterior, points(4)
    found = posterior.predict_with_gradients(x)
    assert_gradient(found.mean_gradient, lambda moved: posterior.mean(moved).sum(), x)
    assert_gradient(found.variance_gradient, lambda moved: posterior.predict(moved).variance.sum(), x)


@both
def test_adding_to_a_restored_model_equals_rebuilding(approximation):
    first = gp.SparseRegression.of(HYPER, Z, DATA[:10], approximation)
    before = first.posterior.predict(Z)
    stored = gp.Summary(*(np.copy(part) for part in first.add(DATA[10:15]).summary))
    grown = gp.SparseRegression.restore(HYPER, stored, approximation).add(DATA[15:])
    whole = gp.SparseRegression.of(HYPER, Z, DATA, approximation)
    assert_same_belief(grown.posterior, whole.posterior)
    assert grown.log_evidence == pytest.approx(whole.log_evidence)
    np.testing.assert_array_equal(first.posterior.predict(Z), before)


@both
def test_leave_one_out_equals_leaving_one_out(approximation):
    mean, variance = gp.SparseRegression.of(HYPER, Z, DATA[1:], approximation).posterior.predict(DATA.x[:1])
    found = gp.SparseRegression.of(HYPER, Z, DATA, approximation).leave_one_out(DATA[:1])
    np.testing.assert_allclose(found, [mean, variance + DATA.noise(0.05)[0]], atol=1e-7)


@every_likelihood
def test_an_added_label_moves_a_restored_classifier_as_it_does_an_exact_one(likelihood):
    options = {"likelihood": likelihood, "tolerance": 1e-7}
    summary = gp.SparseClassifier.of(LATENT, LABELS.x, LABELS[5:], **options).summary
    sparse = gp.SparseClassifier.restore(LATENT, summary, likelihood).add(LABELS[:5])
    exact = gp.Classifier.of(LATENT, LABELS[5:], **options).add(LABELS[:5])
    assert_same_belief(sparse.posterior, exact.posterior, 1e-5)
    assert sparse.log_evidence == pytest.approx(exact.log_evidence, abs=1e-4)


def test_data_too_large_to_keep_gives_the_same_result(monkeypatch):
    data, z = observations(3000), points(60)
    kept = gp.sparse_regression_evidence(HYPER, z, data)
    monkeypatch.setattr(pseudo_inputs, "_CACHED_ENTRIES", 0)
    for found, expected in zip(gp.sparse_regression_evidence(HYPER, z, data), kept, strict=True):
        np.testing.assert_allclose(found, expected)
    grown = gp.SparseRegression.of(HYPER, z, data[:1]).add(data[1:])
    assert grown.log_evidence == pytest.approx(kept.value)


def test_pseudo_inputs_skip_repeats():
    x = np.repeat(points(6), 50, axis=0)
    z = gp.choose_pseudo_inputs(HYPER.kernel, x, 20, np.random.default_rng(0))
    assert sorted(map(tuple, z)) == sorted(map(tuple, points(6)))


@pytest.mark.parametrize(("approximation", "jointly"), [("variational", False), ("variational", True), ("fitc", True)])
def test_fitting_recovers_a_noisy_function(approximation, jointly):
    def truth(x):
        return np.sin(6 * x[:, 0]) + x[:, 1]

    rng, x, held_out = np.random.default_rng(0), points(3000), points(500, seed=2)
    data = gp.Observations(x, truth(x) + 0.3 * rng.standard_normal(3000))
    z = gp.choose_pseudo_inputs(HYPER.kernel, x, 20, rng)
    options = {"approximation": approximation, "jointly": jointly, "iterations": 25}
    model = gp.fit_sparse_regression(HYPER, z, data, rows=1000, **options)
    if approximation == "variational":  # FITC lets the residual variance stand in for noise.
        assert model.hyper.noise == pytest.approx(0.09, rel=0.25)
    assert gp.calibration(truth(held_out), model.posterior.predict(held_out)).relative_error < 0.005


def test_fitting_recovers_a_probability():
    def truth(x):
        return ndtr(1 + 2 * np.sin(6 * x[:, 0]))

    rng, x, held_out = np.random.default_rng(0), points(3000), points(500, seed=2)
    z = gp.choose_pseudo_inputs(LATENT.kernel, x, 20, rng)
    model = gp.fit_sparse_classifier(LATENT, z, gp.Labels(x, rng.random(3000) < truth(x)), rows=1000)
    assert np.abs(model.probability(held_out) - truth(held_out)).mean() < 0.03


@both
def test_crowded_points_without_noise(approximation):
    x = np.concatenate([points(10), 0.5 + 1e-9 * points(60)])
    data = gp.Observations(x, np.sin(x.sum(axis=1)))
    model = gp.SparseRegression.of(LATENT, x[:20], data[:40], approximation).add(data[40:])
    np.testing.assert_allclose(model.posterior.mean(x), data.y, atol=1e-4)


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="use 'variational' or 'fitc'"):
        gp.SparseRegression.of(HYPER, Z, DATA, "dtc")
    with pytest.raises(ValueError, match="at least one pseudo-input"):
        gp.SparseRegression.of(HYPER, Z[:0], DATA)


@pytest.mark.parametrize("variance", [0.3, 10.0])
def test_recalibration_recovers_the_size_of_the_errors(variance):
    rng, x = np.random.default_rng(0), points(900, inputs=2)
    truth = np.sin(9 * x[:, 0]) * np.cos(7 * x[:, 1])
    data = gp.Observations(x, truth + 0.2 * rng.standard_normal(900))[:400]
    hyper = gp.Hyperparameters(gp.Matern52(variance, length_scale=0.3), noise=0.04)
    model = gp.SparseRegression.of(hyper, x[:10], data)
    mean, variance = model.posterior.predict(x[400:])
    corrected = gp.recalibration(model, data[100:], data[:100])
    assert corrected(variance).mean() == pytest.approx(np.mean((mean - truth[400:]) ** 2), rel=0.25)
    assert corrected(np.array([1e4])) == pytest.approx(1e4, rel=0.01)


def test_recalibration_counts_an_input_that_the_kernel_ignores():
    rng, x = np.random.default_rng(0), points(600, inputs=2)
    data = gp.Observations(x, x[:, 0] + 0.2 * np.sin(6 * x[:, 1]) + 0.2 * rng.standard_normal(600))
    model = gp.SparseRegression.of(gp.Hyperparameters(gp.Matern52(length_scale=[2, 1e5]), noise=0.06), x[:8], data)
    variance = gp.recalibration(model, data[100:], data[:100])(model.posterior.predict(x).variance)
    assert variance.mean() == pytest.approx(0.2**2 / 2, rel=0.3)
