"""Two-class classification on all the data, by expectation propagation or Laplace's method."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from .algebra import Array, column_dots, inverse_cholesky
from .data import Labels
from .hyperparameters import Hyperparameters
from .likelihoods import Likelihood, Probit, SmoothLikelihood
from .posterior import Posterior
from .propagation import NO_SITES, Sites, cavity, propagate
from .regression import covariance_sensitivity

Method = Literal["ep", "laplace"]

PROBIT = Probit()


@dataclass(frozen=True, eq=False)
class LabelPredictor:
    """What exact and sparse classifiers share: a latent function, and the likelihood that turns it into labels."""

    hyper: Hyperparameters
    likelihood: Likelihood
    posterior: Posterior

    def log_probability(self, x: Array) -> Array:
        """log p(label is True) at each row of x."""
        return self.likelihood.tilted(1.0, *self.posterior.predict(x)).log_probability

    def probability(self, x: Array) -> Array:
        """p(label is True) at each row of x."""
        return np.exp(self.log_probability(x))

    def log_probability_with_gradient(self, x: Array) -> tuple[Array, Array]:
        """log p(label is True) at each row of x, and its gradient in that row."""
        mean, variance, mean_gradient, variance_gradient = self.posterior.predict_with_gradients(x)
        tilted = self.likelihood.tilted(1.0, mean, variance)
        gradient = tilted.slope[:, None] * mean_gradient + tilted.variance_slope[:, None] * variance_gradient
        return tilted.log_probability, gradient


@dataclass(frozen=True, eq=False)
class Classifier(LabelPredictor):
    """A Gaussian process conditioned on labels. `hyper.theta` and `sites` are all that must be stored to rebuild it."""

    data: Labels
    sites: Sites
    log_evidence: float

    @classmethod
    def of(
        cls,
        hyper: Hyperparameters,
        data: Labels,
        *,
        likelihood: Likelihood = PROBIT,
        method: Method = "ep",
        sites: Sites = NO_SITES,
        tolerance: float = 1e-3,
        sweeps: int = 100,
    ) -> Self:
        """The model under the given hyperparameters, refined from the `sites` of the first labels.

        With `sweeps=0` it is rebuilt from stored sites in one factorisation; labels beyond them are then taken in as
        by `add`.
        """
        known = len(sites.shift)
        if sweeps == 0 and known < len(data):
            return cls.of(hyper, data[:known], likelihood=likelihood, method=method, sites=sites, sweeps=0).add(
                data[known:]
            )
        covariance = hyper.kernel.matrix(data.x)
        belief, value = _infer(hyper, data, covariance, likelihood, method, sites, tolerance, sweeps)
        return cls(hyper, likelihood, belief.posterior(hyper, data), data, belief.sites, value)

    def add(self, new: Labels) -> Self:
        """The model with more labels, each taken in by one site update in O(n^2). Earlier sites stay as they are."""
        posterior, sites, value = self.posterior, [self.sites], self.log_evidence
        for x, y in zip(new.x[:, None], new.y, strict=True):
            mean, variance = posterior.predict(x)
            tilted = self.likelihood.tilted(y, mean, variance)
            factor = np.sqrt(np.abs(tilted.curvature))[None]
            posterior = posterior.extended(x, tilted.slope, factor, np.sign(tilted.curvature))
            sites.append(Sites.matching(tilted, mean, variance))
            value += float(tilted.log_probability[0])
        joined = Sites(*np.concatenate(sites, axis=1))
        return replace(self, posterior=posterior, data=self.data + new, sites=joined, log_evidence=value)

    def leave_one_out(self) -> Array:
        """The approximate log probability of each label, given all the others."""
        belief = _believe(self.hyper.kernel.matrix(self.data.x), self.hyper.mean, self.sites)
        return self.likelihood.tilted(self.data.y, *cavity(belief)).log_probability


class LabelEvidence(NamedTuple):
    """The approximate log p(labels), its gradient in the hyperparameters' theta, and the sites that gave them."""

    value: float
    gradient: Array
    sites: Sites


def classifier_evidence(
    hyper: Hyperparameters,
    data: Labels,
    *,
    likelihood: Likelihood = PROBIT,
    method: Method = "ep",
    sites: Sites = NO_SITES,
    tolerance: float = 1e-3,
    sweeps: int = 100,
) -> LabelEvidence:
    """The log evidence and its gradient. At EP's fixed point the gradient is that of regression on the sites."""
    gram = hyper.kernel.gram(data.x)
    belief, value = _infer(hyper, data, gram.matrix, likelihood, method, sites, tolerance, sweeps)
    sensitivity = covariance_sensitivity(belief.posterior(hyper, data))
    in_mean = belief.weights.sum()
    if method == "laplace":
        # The mode moves by inverse(I + K T) (dK a + dmean), and with it the curvature in the determinant.
        in_mode = -belief.variance * _smooth(likelihood).curvature_slope(data.y, belief.mean) / 2
        pulled = in_mode - (belief.signs * (belief.factor @ (gram.matrix @ in_mode))) @ belief.factor
        sensitivity += np.outer(pulled, belief.weights)
        in_mean += pulled.sum()
    return LabelEvidence(value, hyper.pack(gram.theta_gradient(sensitivity), in_mean), belief.sites)


class _Belief(NamedTuple):
    sites: Sites
    mean: Array
    variance: Array
    log_mass: float
    weights: Array
    factor: Array
    signs: Array

    def posterior(self, hyper: Hyperparameters, data: Labels) -> Posterior:
        return Posterior(hyper.kernel, hyper.mean, data.x, self.weights, self.factor, self.signs)


def _believe(covariance: Array, prior_mean: float, sites: Sites) -> _Belief:
    """The prior times the sites. With T = diag(precision), it factors B = sign(T) + sqrt|T| K sqrt|T|."""
    # The floor lets marginal variances be read off inverse(B), which saves a matrix product in every sweep.
    size = np.maximum(np.abs(sites.precision), 1e-8 / (covariance.diagonal() + 1e-100))
    signs, root = np.where(sites.precision < -size / 2, -1.0, 1.0), np.sqrt(size)
    sites = Sites(signs * size, sites.shift)
    matrix = covariance * root
    matrix *= root[:, None]
    np.einsum("ii->i", matrix)[:] += signs
    if (signs > 0).all():
        factor = inverse_cholesky(matrix)
        inverse_diagonal = column_dots(factor, factor)
    else:
        factor = _signed_inverse_cholesky(matrix, signs)
        inverse_diagonal = signs @ factor**2
    log_determinant = -2 * np.log(factor.diagonal()).sum()
    factor *= root
    pull = sites.shift - sites.precision * prior_mean
    weights = pull - (signs * (factor @ (covariance @ pull))) @ factor
    offset = covariance @ weights
    log_mass = sites.log_at(prior_mean).sum() + (pull @ offset - log_determinant) / 2
    variance = (signs - inverse_diagonal) / size
    return _Belief(sites, prior_mean + offset, variance, float(log_mass), weights, factor, signs)


def _signed_inverse_cholesky(matrix: Array, signs: Array) -> Array:
    """R with R' diag(signs) R = inverse(matrix), by eliminating the positive rows first.

    A label that a robust likelihood doubts has a site of negative precision. The belief is proper just when what is
    left of those rows is negative definite.
    """
    plus, minus = np.flatnonzero(signs > 0), np.flatnonzero(signs < 0)
    first = inverse_cholesky(matrix[np.ix_(plus, plus)])
    coupling = matrix[np.ix_(minus, plus)] @ first.T
    second = inverse_cholesky(coupling @ coupling.T - matrix[np.ix_(minus, minus)])
    factor = np.zeros_like(matrix)
    factor[np.ix_(plus, plus)] = first
    factor[np.ix_(minus, minus)] = second
    factor[np.ix_(minus, plus)] = -second @ coupling @ first
    return factor


def _infer(
    hyper: Hyperparameters,
    data: Labels,
    covariance: Array,
    likelihood: Likelihood,
    method: Method,
    sites: Sites,
    tolerance: float,
    sweeps: int,
) -> tuple[_Belief, float]:
    sites = sites.padded(len(data))
    if method == "laplace":
        return _laplace(covariance, hyper.mean, data.y, _smooth(likelihood), sites, tolerance, sweeps)
    if method != "ep":
        raise ValueError(f"method is {method!r}: use 'ep' or 'laplace'")
    belief, _, value = propagate(
        lambda trial: _believe(covariance, hyper.mean, trial),
        lambda mean, variance: likelihood.tilted(data.y, mean, variance),
        sites,
        tolerance,
        sweeps,
    )
    return belief, value


def _laplace(
    covariance: Array, mean: float, y: Array, likelihood: Likelihood, sites: Sites, tolerance: float, sweeps: int
) -> tuple[_Belief, float]:
    """Newton's method for the mode. Each step is the belief under sites that expand the log likelihood at f."""
    certain = np.zeros(len(y))

    def height(f: Array, weights: Array) -> float:
        return float(likelihood.tilted(y, f, certain).log_probability.sum() - weights @ (f - mean) / 2)

    belief = _believe(covariance, mean, sites)
    f, weights = belief.mean, belief.weights
    for _ in range(sweeps):
        belief = _believe(covariance, mean, Sites.matching(likelihood.tilted(y, f, certain), f, certain))
        move, change = belief.mean - f, belief.weights - weights
        if np.abs(move).max(initial=0) < tolerance / 100:
            break
        step, floor = 1.0, height(f, weights) - 1e-8
        while step > 1e-6 and height(f + step * move, weights + step * change) < floor:
            step /= 2
        f, weights = f + step * move, weights + step * change
    at_mode = likelihood.tilted(y, belief.mean, certain).log_probability - belief.sites.log_at(belief.mean)
    return belief, belief.log_mass + float(at_mode.sum())


def _smooth(likelihood: Likelihood) -> SmoothLikelihood:
    if not isinstance(likelihood, SmoothLikelihood):
        raise ValueError(f"Laplace's method needs a smooth likelihood, and {likelihood} has a step: use method='ep'")
    return likelihood
