"""Limits, careful steps, context, drift and a head start, from the definition to the recommendation."""

import numpy as np
import pytest

import surefoot
from surefoot import Choice, Float, Result
from tests.service.support import bowl, cube, refused, scattered, tune


def test_the_recommendation_meets_limits_on_other_metrics(create):
    study = create(limits=["2 <= power <= 12"])
    tune(study, lambda params: {"reward": params["x"], "power": 20 * params["x"]}, 20)
    best = study.best()
    assert 0.5 < best.params["x"] <= 0.6
    assert best.metrics["power"].mean == pytest.approx(20 * best.params["x"], abs=0.3)
    assert study.predict([{"x": 0.9}])[0].p_within_limits < 0.1
    trial = study.suggest()
    with refused("'power'", "limit", unchanged=study):
        trial.report(0.5)


def test_best_says_so_when_nothing_tried_meets_a_limit_added_later(create):
    study = create()
    study.add(Result({"x": x}, {"reward": x, "power": 10 + x}) for x in np.linspace(0, 1, 9))
    study.add(Result({"x": 0.95}, 0.95))
    study.edit(limits=["power <= 5"])
    with refused("power <= 5", error=surefoot.FailedPrecondition):
        study.best()
    study.edit(limits=["power <= 10.55"])
    assert study.best().params == {"x": 0.5}


def test_careful_mode_takes_small_steps_from_what_has_worked(create):
    study = create(cube(2), start={"x0": 0.1, "x1": 0.1}, max_risk=0.03, max_step={"x0": 0.05})
    trials = tune(study, lambda params: sum(params.values()) if params["x1"] < 0.7 else None, 25)
    worked = [0.1]
    for trial in trials:
        assert min(abs(trial.params["x0"] - value) for value in worked) <= 0.05 + 1e-9
        worked += [trial.params["x0"]] * (trial.state == "completed")
    assert sum(trial.state == "infeasible" for trial in trials) <= 2
    assert study.best().mean > 0.5


def test_each_context_gets_its_own_best(create):
    study = create(context={"floor": Choice(["ice", "grass"]), "payload": Float(0, 2)})
    optimum = {"ice": 0.2, "grass": 0.8}
    for floor in ["ice", "grass"] * 15:
        trial = study.suggest(context={"floor": floor, "payload": 1.0})
        trial.report(bowl(trial.params, optimum[floor]), context={"payload": 1.1})
    assert study.trial(1).context == {"floor": "ice", "payload": 1.1}
    for floor, x in optimum.items():
        assert study.best(context={"floor": floor, "payload": 1.1}).params["x"] == pytest.approx(x, abs=0.1)
    with refused("context lacks 'floor', 'payload'"):
        study.best()
    with refused("'flor'", "did you mean 'floor'", unchanged=study):
        study.suggest(context={"flor": "ice", "payload": 1})
    with refused("context lacks", unchanged=study):
        study.add(Result({"x": 0.5}, 1.0))


def test_drift_is_noticed_and_the_new_best_is_found(create):
    study = create(drift=True)
    rng = np.random.default_rng(0)
    tune(study, lambda params: bowl(params, 0.2) + 0.005 * rng.normal(), 25)
    tune(study, lambda params: bowl(params, 0.8) + 0.005 * rng.normal(), 25)
    assert study.best().params["x"] == pytest.approx(0.8, abs=0.12)
    assert study.diagnostics().changed_at_trial_id == pytest.approx(26, abs=3)


def test_a_head_start_reads_the_source_by_name_goal_and_option(create, client):
    """The source minimizes, has a parameter more, and orders its parameters and options differently."""
    rng = np.random.default_rng(0)

    def reward(params):
        return bowl({name: params[name] for name in cube(3)}, 0.85) - (params["gait"] == "trot")

    source = create({"gait": Choice(["pace", "trot"]), "extra": Float(0, 1), **cube(3)}, minimize="cost")
    points = [
        {"gait": ["pace", "trot"][i % 2], "extra": rng.random(), **dict(zip(cube(3), rng.random(3), strict=True))}
        for i in range(100)
    ]
    source.add(Result(params, -reward(params)) for params in points)
    space = {**cube(3), "gait": Choice(["trot", "pace"])}
    warm, cold = create(space, learn_from=[source.name]), create(space)
    source.delete()
    client.create_study(source.name, {"other": Float(0, 1)}, maximize="reward")
    found_warm, found_cold = (max(trial.value for trial in tune(study, reward, 5)) for study in (warm, cold))
    assert found_warm > max(found_cold, -0.05)
    assert warm.diagnostics().source_agreement[source.name] > 0.5
    source.purge()
    assert (warm.refit().fitted_runs, warm.diagnostics().source_agreement) == (5, {})


def test_a_source_that_grows_is_read_again_at_the_next_fit(create):
    source = create()
    study = create(learn_from=[source.name])
    study.add(Result({"x": x}, bowl({"x": x}, 0.7)) for x in (0.0, 0.1, 0.2, 0.3))
    before = study.predict([{"x": 1.0}])[0]
    source.add(scattered({"x": Float(0, 1)}, 30, lambda params: bowl(params, 0.7)))
    study.refit()
    after = study.predict([{"x": 1.0}])[0]
    assert abs(after.mean + 0.09) < abs(before.mean + 0.09)


def test_a_source_with_no_parameter_in_common_is_refused(create):
    source = create({"x": Choice(["a", "b"]), "y": Float(0, 1)})
    with refused(source.name, "no parameter in common"):
        create(learn_from=[source.name])


def test_relevance_and_predictions_follow_the_results(create):
    study = create(cube(3))
    with refused("report", error=surefoot.FailedPrecondition):
        study.relevance()
    study.add(scattered(cube(3), 40, lambda params: 10 * params["x1"]))
    relevance = study.relevance()
    assert sum(relevance.values()) == pytest.approx(1)
    assert relevance["x1"] > 0.9
    (prediction,) = study.predict([{"x0": 0.5, "x1": 0.25, "x2": 0.5}])
    assert prediction.low <= prediction.mean == pytest.approx(2.5, abs=0.1)
    assert len(study.diagnostics().left_out) == 40
    with refused("params[0] lacks 'x2'"):
        study.predict([{"x0": 0.5, "x1": 0.25}])


def test_flags_that_sit_on_their_limits_meet_them(create):
    study = create(limits=["slip <= 0", "ok >= 1"])
    study.add(Result({"x": x}, {"reward": x, "slip": float(x > 0.72), "ok": 1}) for x in np.linspace(0, 1, 21))
    best = study.best()
    assert 0.55 < best.params["x"] < 0.72
    assert best.p_within_limits > 0.9


def test_a_penalty_is_not_recommended_in_a_context_that_never_repeats(create):
    study, rng = create(context={"battery": Float(0, 1)}), np.random.default_rng(0)
    for x in np.linspace(0, 1, 21):
        reading = -100 if x == 0.5 else bowl({"x": x}, 0.5) + rng.normal(0, 0.001)
        study.add(Result({"x": x}, reading, context={"battery": rng.random()}))
    assert abs(study.best(context={"battery": 0.5}).params["x"] - 0.5) == pytest.approx(0.05)


def test_added_falls_do_not_use_up_the_accepted_risk(create):
    study, rng = create(cube(2), start={"x0": 0.05, "x1": 0.05}, max_risk=0.05), np.random.default_rng(0)
    study.add(Result({"x0": rng.uniform(0.9, 1), "x1": rng.random()}, infeasible="fell") for _ in range(20))
    tune(study, bowl, 25)
    assert bowl(study.best().params) > -0.005


def test_repeated_runs_do_not_lengthen_the_first_steps(create):
    study = create(cube(4), start=dict.fromkeys(cube(4), 0.5))
    second = tune(study, lambda params: [bowl(params) + run / 1000 for run in range(10)], 2)[1]
    assert max(abs(value - 0.5) for value in second.params.values()) <= 0.1


def test_a_careful_study_stops_if_everything_around_its_start_falls(create):
    study = create(start={"x": 0.9}, max_risk=0.05)
    tune(study, lambda params: None, 12)
    with refused("nothing but falls", error=surefoot.FailedPrecondition):
        next(study.iterate())
    study.queue({"x": 0.3})
    tune(study, bowl, 1)
    assert study.suggest().params["x"] == pytest.approx(0.3, abs=0.1)


def test_results_that_are_added_for_suggestions_count_as_the_studys_own(create):
    study = create(start={"x": 0.9}, max_risk=0.05)
    for _ in range(12):
        trial = study.suggest()
        trial.abandon()
        study.add(Result(trial.params, infeasible="fell"))
    with refused("nothing but falls", error=surefoot.FailedPrecondition):
        study.suggest()


def test_the_search_leaves_a_place_where_a_limited_metric_leaps(create):
    study, rng = create(cube(4), limits=["force <= 3"]), np.random.default_rng(0)

    def measure(params):
        force = 100 if bowl(params) > -0.04 else 1 + params["x0"]
        return {"reward": bowl(params) + rng.normal(0, 0.01), "force": force}

    study.add(scattered(cube(4), 150, measure))
    assert sum(trial.metrics["force"] > 3 for trial in tune(study, measure, 30)) < 15
    assert bowl(study.best().params) > -0.06


def test_a_range_that_is_narrowed_to_a_sliver_no_longer_matters(create):
    study = create(cube(3))
    study.add(scattered(cube(3), 40))
    study.edit(parameters={"x0": Float(0.49, 0.51)})
    assert study.relevance()["x0"] < 0.03
