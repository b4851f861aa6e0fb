"""A small Gaussian-process library: immutable models on numpy arrays. The manual is docs/gp.md."""

from .algebra import Array, solve_positive, whitener
from .calibration import Calibration, Recalibration, calibration, recalibration
from .classification import Classifier, LabelEvidence, LabelPredictor, classifier_evidence
from .data import Labels, Observations, some_rows
from .fitting import fit_classifier, fit_regression, fresh_starts
from .hyperparameters import Hyperparameters
from .kernels import Bias, Gram, Kernel, Linear, Sum
from .likelihoods import LapsingProbit, Likelihood, Logistic, Probit, RobustThreshold, Threshold
from .optimize import Optimum, log_posterior, maximize
from .posterior import Posterior, Prediction, PredictionWithGradients
from .priors import LogDensity, flat, independent, shrunk, student
from .propagation import NO_SITES, Sites
from .pseudo_inputs import Summary, choose_pseudo_inputs
from .regression import Evidence, Regression, regression_evidence
from .sampling import sample_density, sample_regressions
from .sparse_classification import SparseClassifier, sparse_classifier_evidence
from .sparse_fitting import fit_pseudo_inputs, fit_sparse_classifier, fit_sparse_regression
from .sparse_regression import SparseRegression, sparse_regression_evidence
from .stationary import Matern12, Matern32, Matern52, PowerExponential, SquaredExponential, Stationary

__all__ = [
    "NO_SITES",
    "Array",
    "Bias",
    "Calibration",
    "Classifier",
    "Evidence",
    "Gram",
    "Hyperparameters",
    "Kernel",
    "LabelEvidence",
    "LabelPredictor",
    "Labels",
    "LapsingProbit",
    "Likelihood",
    "Linear",
    "LogDensity",
    "Logistic",
    "Matern12",
    "Matern32",
    "Matern52",
    "Observations",
    "Optimum",
    "Posterior",
    "PowerExponential",
    "Prediction",
    "PredictionWithGradients",
    "Probit",
    "Recalibration",
    "Regression",
    "RobustThreshold",
    "Sites",
    "SparseClassifier",
    "SparseRegression",
    "SquaredExponential",
    "Stationary",
    "Sum",
    "Summary",
    "Threshold",
    "calibration",
    "choose_pseudo_inputs",
    "classifier_evidence",
    "fit_classifier",
    "fit_pseudo_inputs",
    "fit_regression",
    "fit_sparse_classifier",
    "fit_sparse_regression",
    "flat",
    "fresh_starts",
    "independent",
    "log_posterior",
    "maximize",
    "recalibration",
    "regression_evidence",
    "sample_density",
    "sample_regressions",
    "shrunk",
    "solve_positive",
    "some_rows",
    "sparse_classifier_evidence",
    "sparse_regression_evidence",
    "student",
    "whitener",
]
