import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit, ndtr
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process import kernels as sk

from surefoot_engine import gp
from tests.gp.support import LIKELIHOODS, SCALES, assert_gradient, assert_same_belief, labels, points

HYPER = gp.Hyperparameters(gp.Matern52(2.0, length_scale=SCALES), mean=0.3)
CLEAN = labels()
DATA = gp.Labels(CLEAN.x, CLEAN.y * np.where(np.arange(25) == 3, -1, 1))
DEFINITIONS = {
    gp.Probit(): ndtr,
    gp.Logistic(): expit,
    gp.Threshold(): lambda f: 1.0 * (f > 0),
    gp.RobustThreshold(0.05): lambda f: 0.05 + 0.9 * (f > 0),
    gp.LapsingProbit(0.1): lambda f: 0.9 * ndtr(f),
}
INFERENCES = [(each, "ep") for each in LIKELIHOODS] + [(each, "laplace") for each in LIKELIHOODS[:2]]
every_inference = pytest.mark.parametrize(("likelihood", "method"), INFERENCES, ids=str)


@pytest.mark.parametrize("likelihood", LIKELIHOODS, ids=str)
@pytest.mark.parametrize(("y", "mean", "variance"), [(1, 0.3, 0.5), (-1, 2.0, 30.0), (-1, 6.0, 2.0)])
def test_tilted_moments_match_quadrature(likelihood, y, mean, variance):
    def moment(power):
        def integrand(f):
            p_true = DEFINITIONS[likelihood](f)
            return (f - mean) ** power * (p_true if y > 0 else 1 - p_true) * np.exp(-((f - mean) ** 2) / (2 * variance))

        return quad(integrand, -60, 60, points=[0, mean], epsabs=1e-13)[0] * norm.pdf(0, scale=variance**0.5)

    mass, first, second = (moment(power) for power in range(3))
    expected = [np.log(mass), first / mass / variance, (variance - second / mass + (first / mass) ** 2) / variance**2]
    found = likelihood.tilted(y, np.array([mean]), np.array([variance]))
    np.testing.assert_allclose(np.ravel(found), expected, atol=1e-6)


@every_inference
def test_evidence_gradient(likelihood, method):
    options = {"likelihood": likelihood, "method": method, "tolerance": 1e-7, "sweeps": 500}
    _, gradient, sites = gp.classifier_evidence(HYPER, DATA, **options)

    def value(theta):
        return gp.Classifier.of(HYPER.with_theta(theta), DATA, sites=sites, **options).log_evidence

    assert_gradient(gradient, value, HYPER.theta, 1e-4)


@pytest.mark.parametrize("likelihood", LIKELIHOODS, ids=str)
def test_log_probability_gradient(likelihood):
    model, x = gp.Classifier.of(HYPER, DATA, likelihood=likelihood), points(4)
    value, gradient = model.log_probability_with_gradient(x)
    np.testing.assert_allclose(np.exp(value), model.probability(x))
    assert_gradient(gradient, lambda moved: model.log_probability(moved).sum(), x)


def test_laplace_matches_scikit_learn():
    reference = GaussianProcessClassifier(2 * sk.Matern(SCALES, nu=2.5), optimizer=None).fit(DATA.x, DATA.y)
    model = gp.Classifier.of(gp.Hyperparameters(HYPER.kernel), DATA, likelihood=gp.Logistic(), method="laplace")
    assert model.log_evidence == pytest.approx(reference.log_marginal_likelihood_value_, abs=1e-5)
    expected = reference.latent_mean_and_variance(points(5))
    np.testing.assert_allclose(model.posterior.predict(points(5)), expected, atol=1e-4)


@every_inference
def test_agrees_with_mcmc(likelihood, method):
    """Many Metropolis chains side by side, whose proposals leave the prior unchanged, sample the true posterior."""
    rng, data, x = np.random.default_rng(0), DATA[:10], points(5)
    definition = DEFINITIONS[likelihood]
    root = np.linalg.cholesky(HYPER.kernel.gram(np.concatenate([data.x, x])).matrix)

    def likelihood_of(f):
        p_true = definition(f[:, :10] + HYPER.mean)
        return np.where(data.y > 0, p_true, 1 - p_true).prod(axis=1)

    draws = rng.standard_normal((200_000, 15)) @ root.T
    weights = likelihood_of(draws)
    chains = draws[rng.choice(len(draws), 3000, p=weights / weights.sum())]
    for _ in range(60):
        proposal = 0.96 * chains + 0.28 * rng.standard_normal(chains.shape) @ root.T
        accepted = rng.random(len(chains)) * likelihood_of(chains) < likelihood_of(proposal)
        chains[accepted] = proposal[accepted]

    model = gp.Classifier.of(HYPER, data, likelihood=likelihood, method=method)
    expected = definition(chains[:, 10:] + HYPER.mean).mean(axis=0)
    np.testing.assert_allclose(model.probability(x), expected, atol=0.03 if method == "ep" else 0.05)
    assert model.log_evidence == pytest.approx(np.log(weights.mean()), abs=0.15)


@pytest.mark.parametrize("likelihood", LIKELIHOODS, ids=str)
def test_added_labels_are_rebuilt_from_their_sites(likelihood):
    first = gp.Classifier.of(HYPER, DATA[5:], likelihood=likelihood)
    grown = first.add(DATA[:5])
    for sites in (first.sites, grown.sites):
        rebuilt = gp.Classifier.of(HYPER, grown.data, likelihood=likelihood, sites=sites, sweeps=0)
        assert_same_belief(rebuilt.posterior, grown.posterior, 1e-5)


def test_one_added_label_is_close_to_full_inference():
    grown, whole = gp.Classifier.of(HYPER, DATA[:24]).add(DATA[24:]), gp.Classifier.of(HYPER, DATA)
    np.testing.assert_allclose(grown.probability(points(20)), whole.probability(points(20)), atol=0.01)
    assert grown.log_evidence == pytest.approx(whole.log_evidence, abs=0.01)


def test_leave_one_out_is_close_to_leaving_one_out():
    without = gp.Classifier.of(HYPER, DATA[1:]).probability(DATA.x[:1])[0]
    found = np.exp(gp.Classifier.of(HYPER, DATA).leave_one_out()[0])
    assert found == pytest.approx(without if DATA.y[0] > 0 else 1 - without, abs=0.01)


def test_a_robust_likelihood_doubts_a_flipped_label():
    x = np.linspace(0, 1, 30)[:, None]
    data = gp.Labels(x, (x[:, 0] > 0.5) ^ (np.arange(30) == 24))
    hyper = gp.Hyperparameters(gp.Matern52(length_scale=0.5))
    options = {"likelihood": gp.RobustThreshold(), "tolerance": 1e-7, "sweeps": 500}
    model = gp.Classifier.of(hyper, data, **options)
    assert model.probability(x[[24]])[0] > 0.9
    assert model.sites.precision.min() < 0
    gradient = gp.classifier_evidence(hyper, data, **options).gradient
    assert_gradient(
        gradient, lambda theta: gp.Classifier.of(hyper.with_theta(theta), data, **options).log_evidence, hyper.theta
    )


@pytest.mark.parametrize("label", [True, False])
def test_all_labels_equal(label):
    model = gp.fit_classifier(HYPER, gp.Labels(points(40), label))
    np.testing.assert_allclose(model.probability(points(10, seed=5)), label, atol=0.1)


@pytest.mark.parametrize("variance", [1.0, 1e4])
def test_conflicting_labels_at_one_input_give_their_rate(variance):
    data = gp.Labels(np.full((100, 3), 0.5), np.arange(100) < 80)
    hyper = gp.Hyperparameters(gp.Matern52(variance))
    for model in (gp.Classifier.of(hyper, data), gp.fit_classifier(hyper, data)):
        assert model.probability(data.x[:1])[0] == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: gp.Labels(points(3), [0, 1, 2]), "use True and False"),
        (lambda: gp.Labels(points(3), [0, 1, -1]), "use True and False"),
        (lambda: gp.RobustThreshold(0.5), "error is 0.5"),
        (lambda: gp.LapsingProbit(0.0), "lapse is 0.0"),
        (lambda: gp.Classifier.of(HYPER, DATA, method="mcmc"), "use 'ep' or 'laplace'"),
        (lambda: gp.Classifier.of(HYPER, DATA, likelihood=gp.Threshold(), method="laplace"), "smooth likelihood"),
        (lambda: gp.Classifier.of(HYPER, DATA[:3], sites=gp.NO_SITES.padded(4)), "4 sites for 3 labels"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
