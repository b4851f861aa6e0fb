"""What goes in comes back, in Python's own types; a wrong type is refused by name."""

import subprocess
import sys
from collections import namedtuple
from datetime import UTC, datetime

import numpy as np
import pytest

import surefoot
from surefoot import Choice, Float, Infeasible, Int, Result

MIXED = {"period": Float(0.25, 0.8, unit="s"), "window": Int(1, 15, step=2), "mode": Choice(["a", 3, 0.5, True])}
SETTINGS = {"period": 0.5, "window": 5, "mode": "a"}


def test_the_client_imports_only_grpc_and_protobuf():
    heavy = "{'numpy', 'scipy', 'rich', 'typer', 'surefoot_service', 'surefoot_apps'}"
    code = f"import sys, surefoot; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_keyword_of_a_definition_comes_back(client, new_study):
    keywords = {
        "unit": "m/s",
        "start": SETTINGS,
        "budget": 9,
        "seed": 0,
        "noisy": False,
        "constraints": ["period + window <= 12"],
        "limits": ["power <= 20"],
        "max_risk": 0.05,
        "max_step": {"period": 0.1},
        "context": {"load": Float(0, 2)},
        "drift": True,
        "learn_from": [new_study(MIXED).name],
        "kernel": "matern32",
        "acquisition": "thompson",
        "margin": 0.01,
        "mcmc": True,
        "fixed": {"window": 5},
    }
    study = new_study(MIXED, **keywords)
    assert client.study(id=study.id).definition == surefoot.Definition(MIXED, maximize="y", **keywords)


def test_values_keep_their_types_and_the_order_of_the_definition(new_study):
    study = new_study(MIXED)
    study.add([Result({"mode": mode, "window": 5.0, "period": 0.5}, 1) for mode in ("a", 3.0, 0.5, True)])
    assert [repr(trial.params) for trial in study.trials()] == [
        repr({**SETTINGS, "mode": mode}) for mode in ("a", 3, 0.5, True)
    ]


def test_numpy_values_are_accepted(new_study):
    study = new_study({"x": Float(np.float32(0), np.int64(1)), "n": Choice(np.array([1, 2]))}, budget=np.int32(5))
    first, second = study.suggest_many(np.int64(2))
    first.report(np.float32(0.5), stderr=np.array(0.25), params={"x": np.float32(0.25), "n": np.int8(2)})
    second.report(np.array([1.0, 2.0]))
    assert (first.params, first.runs) == ({"x": 0.25, "n": 2}, [surefoot.Run({"y": 0.5}, {"y": 0.25})])
    assert second.value == 1.5


def test_repeats_may_include_falls(new_study):
    trial = new_study().suggest()
    measured = datetime(2024, 3, 1, tzinfo=UTC)
    runs = iter([1.0, Infeasible("fell"), {"y": 2, "power": 7}])
    trial.report(runs, notes="wet floor", time=measured)
    assert (trial.state, trial.value, trial.reason) == ("completed", 1.5, "fell")
    assert (trial.metrics, trial.notes, trial.time) == ({"y": 1.5, "power": 7}, "wet floor", measured.timestamp())


@pytest.mark.parametrize(
    ("value", "keywords", "named"),
    [
        ("0.4", {}, "value is '0.4'"),
        (True, {}, "value is True"),
        (np.bool_(True), {}, "value is"),
        (None, {}, "value is None"),
        ([], {}, "value is"),
        (1j, {}, "value is"),
        (10**400, {}, "value is"),
        ([[1, 2]], {}, "value is"),
        ({"y": "fast"}, {}, "value.y is 'fast'"),
        ({1: 2}, {}, "a name in value"),
        (1, {"stderr": "low"}, "stderr is"),
        (1, {"params": {"x": "0.5"}}, "params.x is"),
        (1, {"params": [0.5]}, "params is"),
        (1, {"notes": 7}, "notes is"),
        (1, {"notes": "\ud800"}, "notes is"),
        (1, {"time": "noon"}, "time is"),
        (1, {"notes": "x" * 5_000_000}, "4 MiB"),
    ],
    ids=lambda each: ascii(each)[:20],
)
def test_a_wrong_report_is_refused_by_name(new_study, value, keywords, named):
    study = new_study()
    with pytest.raises(surefoot.InvalidArgument, match=named):
        study.suggest().report(value, **keywords)
    assert study.trial(1).state == "running"


@pytest.mark.parametrize(
    ("keywords", "named"),
    [
        ({"parameters": {"x": (0, 1)}}, "parameters.x is"),
        ({"parameters": {"x": Float("0", 1)}}, "parameters.x.low is"),
        ({"parameters": {"x": Int(0, 1.5)}}, "parameters.x.high is"),
        ({"parameters": {"x": Choice("abc")}}, "parameters.x.options is"),
        ({"parameters": {"x": Choice([None])}}, "parameters.x.options is"),
        ({"minimize": "y"}, "exactly one"),
        ({"maximize": True}, "maximize is"),
        ({"budget": 2**70}, "budget is"),
        ({"noisy": "no"}, "noisy is"),
        ({"start": {"x": "a"}}, "start.x is"),
    ],
)
def test_a_wrong_definition_is_refused_by_name(new_study, keywords, named):
    with pytest.raises(surefoot.InvalidArgument, match=named):
        new_study(**keywords)


def test_a_bulk_add_is_all_or_nothing_and_names_the_result_at_fault(new_study):
    study = new_study()
    results = [Result({"x": 0.5}, index, notes="n" * 60_000, key=str(index)) for index in range(90)]
    with pytest.raises(surefoot.InvalidResult, match=r"results\[90\]"):
        study.add([*results, Result({"x": 0.5}, float("nan"))])
    assert study.trials() == []
    assert study.add(iter(results)) == surefoot.Added(90, 0)
    assert study.add(results[0]) == surefoot.Added(0, 1)
    assert [trial.value for trial in study.trials()] == list(range(90))
    assert [trial.value for trial in study.trials(descending=True, skip=2, limit=80)] == list(range(87, 7, -1))


def test_a_correction_keeps_the_metrics_that_it_does_not_name(new_study):
    trial = new_study().suggest()
    trial.report({"y": 120, "power": 7})
    trial.correct(1.2, reason="typo")
    assert trial.metrics == {"y": 1.2, "power": 7}
    assert [(old.result.runs[0].metrics["y"], old.reason) for old in trial.corrections] == [(120, "typo")]


def test_predictions_come_in_order_however_many_calls_they_take(new_study):
    study = new_study()
    study.add(Result({"x": x}, x) for x in np.linspace(0, 1, 8))
    grid = np.linspace(0, 1, 10_500)
    predictions = study.predict({"x": x} for x in grid)
    np.testing.assert_allclose([each.mean for each in predictions], grid, atol=0.1)


@pytest.mark.parametrize(
    "value",
    [
        namedtuple("Reading", "y power")(0.5, 18),
        np.rec.array([(0.5, 18.0)], names="y,power")[0],
        np.rec.array([(0.5, 18.0)], names="y,power"),
    ],
)
def test_named_numbers_are_metrics_and_not_repeats(new_study, value):
    trial = new_study().suggest()
    trial.report(value)
    assert trial.metrics == {"y": 0.5, "power": 18}


@pytest.mark.parametrize("value", [np.ma.masked, np.ma.masked_greater([0.4, 99], 5), bytearray(b"0.41")])
def test_what_holds_no_reading_is_not_taken_for_one(new_study, value):
    with pytest.raises(surefoot.InvalidArgument):
        new_study().suggest().report(value)


def test_an_old_object_does_not_undo_a_correction(new_study):
    trial = new_study().suggest()
    trial.report({"y": 1, "power": 180})
    trial.study.trial(trial.id).correct({"power": 18})
    trial.correct(0.5)
    assert trial.metrics == {"y": 0.5, "power": 18}
