"""Falls that have nothing to do with the settings: a slip, a flat battery, a crashed job.

A plain classifier blames each on where it happened, and the search then flees its best settings for no gain in safety.
"""

import numpy as np

from surefoot_engine import gp

_FEWEST = 3
_MOST = 0.5
_CREDIBLE_PER_RUN = 1 / 300
"""From a foothold, no higher rate is believed.

The first runs are then so close together that falls at an edge look like lapses. Taken for those they are not avoided,
which bears the guess out. Only falls that go on while the search tries to avoid them tell the two apart.
"""


def lapse_of(classifier: gp.LabelPredictor | None) -> float:
    """The share of runs that the classifier expects to fall whatever their settings."""
    likelihood = classifier and classifier.likelihood
    return likelihood.lapse if isinstance(likelihood, gp.LapsingProbit) else 0.0


def likelihood_with(lapse: float) -> gp.Likelihood:
    return gp.LapsingProbit(lapse) if lapse else gp.Probit()


def apparent_lapse(plain: gp.Classifier) -> float:
    """The rate of falls in the half of the runs that look safest, each judged by the others, or 0 if they are few."""
    fell = plain.data.y < 0
    expected = np.exp(plain.leave_one_out())
    safest = np.argsort(np.where(fell, expected, 1 - expected))[: len(fell) // 2]
    # Leaving a fall out makes its place look safer, so the half can hold more than its share.
    return float(min(fell[safest].mean(), fell.mean(), _MOST)) if fell[safest].sum() >= _FEWEST else 0.0


def is_credible(lapse: float, count: int, has_foothold: bool) -> bool:
    """Whether a rate of lapses may be believed on the strength of that many runs."""
    return lapse > 0 and (not has_foothold or lapse <= _CREDIBLE_PER_RUN * count)
