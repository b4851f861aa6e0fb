"""Robots that run something other than was suggested, and say so."""

import numpy as np
import pytest

from surefoot import Float, Int, Result
from tests.service.support import bowl, cube


def single_precision(params):
    return {name: float(np.float32(value)) for name, value in params.items()}


def drive(study, actuate, reward, count):
    """Returns what was suggested."""
    suggested = []
    for _ in range(count):
        trial = study.suggest()
        suggested.append(tuple(trial.params.values()))
        ran = actuate(trial.params)
        trial.report(reward(ran), params=ran)
    return suggested


def test_the_search_leaves_a_start_that_never_runs_exactly(create):
    study = create(cube(2), start={"x0": 0.6, "x1": 0.1})
    assert len(set(drive(study, single_precision, bowl, 10))) == 10


def test_an_exact_study_does_not_ask_again_for_what_was_clamped(create):
    study = create({"a": Int(1, 8), "b": Int(1, 8)}, noisy=False)
    suggested = drive(
        study, lambda p: {name: min(value, 6) for name, value in p.items()}, lambda p: p["a"] + p["b"], 20
    )
    assert len(set(suggested)) == 20


def test_the_search_does_not_stick_beyond_a_clamp(create):
    study = create(cube(3))
    suggested = drive(
        study, lambda p: {**p, "x0": min(p["x0"], 0.7)}, lambda p: p["x0"] + bowl({1: p["x1"], 2: p["x2"]}), 40
    )
    assert len(np.unique(np.round(suggested[20:], 2), axis=0)) >= 12


def test_a_glitch_is_checked_once_even_if_repeats_come_out_a_little_different(create):
    study, rng = create(cube(2)), np.random.default_rng(0)
    study.add(Result(p, bowl(p)) for p in (dict(zip(cube(2), row, strict=True)) for row in rng.random((30, 2))))
    study.add(Result({"x0": 0.9, "x1": 0.9}, 50.0))
    suggested = drive(study, lambda p: {name: value + rng.normal(0, 1e-3) for name, value in p.items()}, bowl, 5)
    assert suggested.count((0.9, 0.9)) == 1


def test_rounding_does_not_put_results_outside_the_space(create):
    parameters = {"top": Float(0.25, 0.8), "held": Float(0, 1), "stepped": Float(0, 1, step=0.1)}
    study = create(parameters, fixed={"held": 0.2}, start={"top": 0.8, "stepped": 0.3})
    drive(study, single_precision, bowl, 1)
    assert study.best().params == {"top": 0.8, "held": 0.2, "stepped": 0.3}
    assert study.trial(1).params["top"] > 0.8


def test_a_result_between_steps_can_be_recommended(create):
    study = create({"x": Float(0, 1, step=0.25)})
    study.add(Result({"x": x}, bowl({"x": x})) for x in (0.0, 0.11, 0.31, 0.5, 0.62, 1.0))
    assert study.best().params["x"] == pytest.approx(0.31)
