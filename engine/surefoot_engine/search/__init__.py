"""Choosing trials with Gaussian processes. `fit` learns from a `History`, and a `Model` puts the `Fit` to use.

docs/search.md describes the method.
"""

from .constraints import Constraint
from .dimensions import Categories, Range
from .fitting import Fit, due_size, fit, fit_size, is_outgrown, restarts
from .history import History
from .insight import Diagnostics
from .model import Model
from .outlook import Outlook
from .prediction import NoRecommendation, Prediction
from .problem import ACQUISITIONS, KERNELS, Limit, Problem
from .recommendation import Recommendation
from .space import Space

__all__ = [
    "ACQUISITIONS",
    "KERNELS",
    "Categories",
    "Constraint",
    "Diagnostics",
    "Fit",
    "History",
    "Limit",
    "Model",
    "NoRecommendation",
    "Outlook",
    "Prediction",
    "Problem",
    "Range",
    "Recommendation",
    "Space",
    "due_size",
    "fit",
    "fit_size",
    "is_outgrown",
    "restarts",
]
