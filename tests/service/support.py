"""Small things that the service's tests share."""

import re
from contextlib import contextmanager

import numpy as np
import pytest

import surefoot
from surefoot import Float, Result
from tests.processes import wait_until


def cube(dimensions):
    return {f"x{i}": Float(0, 1) for i in range(dimensions)}


def bowl(params, centre=0.3):
    return -sum((value - centre) ** 2 for value in params.values())


def scattered(parameters, count, reward=bowl, seed=0):
    """Results at random settings of float parameters."""
    rng = np.random.default_rng(seed)
    points = [{name: rng.uniform(p.low, p.high) for name, p in parameters.items()} for _ in range(count)]
    return [Result(params, reward(params)) for params in points]


def tune(study, reward, count, **options):
    """Runs trials one after another, and returns them. A reward of None is a fall."""
    trials = []
    for _ in range(count):
        trials.append(trial := study.suggest(**options))
        if (value := reward(trial.params)) is None:
            trial.infeasible("fell")
        else:
            trial.report(value)
    return trials


def lapse(trial):
    """Lets the trial's lease run out."""
    trial.renew(0.001)
    wait_until(lambda: trial.study.trial(trial.id).state == "abandoned")


@contextmanager
def refused(*words, error=surefoot.InvalidArgument, unchanged=None):
    """Expects an error that holds all the words, and that leaves the study `unchanged` as it was."""
    revision = unchanged and unchanged.refresh().revision
    with pytest.raises(error, match="".join(f"(?=.*{re.escape(word)})" for word in words) or None):
        yield
    assert revision == (unchanged and unchanged.refresh().revision)
