"""Creating, finding, editing and deleting studies."""

import math
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

import surefoot
from surefoot import Choice, Float, Int, Result
from surefoot_api.v1 import surefoot_pb2 as pb
from tests.service.support import bowl, cube, lapse, refused, scattered, tune

GOOD = {"a": Float(0, 1), "n": Int(1, 9, step=2), "gait": Choice(["trot", "pace"])}
START = {"a": 0.5, "n": 3, "gait": "trot"}


@pytest.fixture
def name():
    return uuid.uuid4().hex


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"parameters": {}}, ["parameters", "empty"]),
        ({"parameters": cube(201)}, ["201", "limit of 200"]),
        ({"parameters": {"a": Float(2, 1)}}, ["parameters.a", "reversed"]),
        ({"parameters": {"a": Float(1, 1)}}, ["parameters.a", "nothing to search"]),
        ({"parameters": {"a": Float(0, math.inf)}}, ["parameters.a.high", "inf"]),
        ({"parameters": {"a": Float(0, 1, log=True)}}, ["parameters.a.low", "above 0"]),
        ({"parameters": {"a": Float(1, 2, log=True, periodic=True)}}, ["parameters.a", "log and periodic"]),
        ({"parameters": {"a": Float(0, 1, step=0)}}, ["parameters.a.step", "above 0"]),
        ({"parameters": {"a": Float(0, 1, step=2)}}, ["parameters.a.step is 2"]),
        ({"parameters": {"a": Int(0, 2**60)}}, ["parameters.a.high", "2^53"]),
        ({"parameters": {"a": Choice([])}}, ["parameters.a", "no options"]),
        ({"parameters": {"a": Choice([1, 1.0])}}, ["parameters.a", "twice"]),
        ({"parameters": {"a": Choice(range(1001))}}, ["parameters.a", "limit of 1,000"]),
        ({"parameters": {"a" * 201: Float(0, 1)}}, ["201 characters"]),
        ({"parameters": {"a\0": Float(0, 1)}}, ["NUL"]),
        ({"context": {"a": Float(0, 1)}}, ["context", "'a'", "twice"]),
        ({"start": START | {"a": 1.5}}, ["start.a is 1.5", "0 to 1"]),
        ({"start": START | {"n": 4}}, ["start.n is 4", "steps of 2"]),
        ({"start": START | {"gait": "trott"}}, ["start.gait", "did you mean 'trot'"]),
        ({"start": {"a": 0.5}}, ["start lacks 'n', 'gait'"]),
        ({"start": START, "constraints": ["a >= 0.6"]}, ["start", "a >= 0.6"]),
        ({"start": START, "fixed": {"n": 5}}, ["start.n", "fixed"]),
        ({"fixed": {"a": 2}}, ["fixed.a is 2"]),
        ({"budget": 0}, ["budget is 0"]),
        ({"seed": -1}, ["seed is -1"]),
        ({"margin": -1}, ["margin is -1"]),
        ({"kernel": "matern53"}, ["kernel", "did you mean"]),
        ({"acquisition": "ucb"}, ["acquisition", "'ucb'", "'thompson'"]),
        ({"max_risk": 0.03}, ["max_risk", "start"]),
        ({"max_risk": 3, "start": START}, ["max_risk is 3", "between 0 and 1"]),
        ({"max_step": {"gait": 1}, "start": START}, ["max_step", "'gait'"]),
        ({"max_step": {"a": 0}, "start": START}, ["max_step.a is 0"]),
        ({"max_step": {"n": 1}, "start": START}, ["max_step.n is 1", "never move"]),
        ({"constraints": ["a + m <= 1"]}, ["'m'", "not a parameter"]),
        ({"constraints": ["a * n <= 1"]}, ["not linear"]),
        ({"constraints": ["a / 0 <= 1"]}, ["not linear"]),
        ({"constraints": ["a <="]}, ["not linear"]),
        ({"constraints": ["a = n"]}, ["not an inequality"]),
        ({"constraints": ["a - a <= 1"]}, ["no parameter"]),
        ({"constraints": ["gait <= 1"]}, ["choice", "'gait'"]),
        ({"constraints": ["__import__('os') <= 1"]}, ["not a parameter"]),
        ({"constraints": ["n >= 3.5", "n <= 4.5"]}, ["constraints", "no settings"]),
        ({"limits": ["power"]}, ["limits", "'power'", "power <= 20"]),
        ({"limits": ["power <= 20 W"]}, ["limits", "plain number"]),
        ({"limits": ["power <= 1", "power >= 2"]}, ["limits", "no room"]),
        ({"limits": ["a <= 0.5"]}, ["limits", "constraints"]),
        ({"learn_from": ["no such study"]}, ["learn_from", "'no such study'"]),
    ],
)
def test_a_bad_definition_is_named_and_stores_nothing(client, name, keywords, words):
    with refused(*words):
        client.create_study(name, **{"parameters": GOOD, "maximize": "speed"} | keywords)
    with refused(name, error=surefoot.NotFound):
        client.study(name)


@pytest.mark.parametrize(
    ("constraint", "holds"),
    [
        ("p < lift-front", lambda p, q: p < q),
        ("2p - lift-front / 2 >= 3", lambda p, q: 2 * p - q / 2 >= 3),
        ("-p * 2 + 7 > lift-front", lambda p, q: 7 - 2 * p > q),
        ("1 <= p-lift-front ≤ 2e0", lambda p, q: 1 <= p - q <= 2),
    ],
)
def test_constraints_mean_what_they_say(create, constraint, holds):
    study = create({"p": Int(0, 3), "lift-front": Int(0, 3)}, constraints=[constraint], noisy=False)
    suggested = {tuple(trial.params.values()) for trial in study.suggest_many(16)}
    assert suggested == {(p, q) for p in range(4) for q in range(4) if holds(p, q)}


def test_robots_that_boot_together_share_one_study(client, name):
    with ThreadPoolExecutor(8) as pool:
        studies = list(pool.map(lambda _: client.create_study(name, GOOD, maximize="speed"), range(8)))
    assert len({(study.id, study.definition.seed) for study in studies}) == 1


def test_any_definition_that_a_study_has_had_returns_it_as_it_is_now(client, name):
    study = client.create_study(name, GOOD, maximize="speed", start=START)
    edited = {"a": Float(0.6, 2), "gait": Choice(["bound", "pace", "trot"])}
    study.edit(parameters=edited)
    for parameters in (GOOD, GOOD | edited, dict(reversed(GOOD.items()))):
        again = client.create_study(name, parameters, maximize="speed", start=START, kernel="matern52")
        assert (again.id, again.definition.parameters["a"]) == (study.id, Float(0.6, 2))
    words = "parameters.a is a float from 0.6 to 2 there and a float from 0 to 3 here", "budget"
    with refused(*words, error=surefoot.AlreadyExists, unchanged=study):
        client.create_study(name, GOOD | {"a": Float(0, 3)}, maximize="speed", start=START, budget=5)


def test_an_unknown_name_gets_the_closest_one(client):
    client.create_study("trot on grass", GOOD, maximize="speed")
    with refused("did you mean 'trot on grass'", error=surefoot.NotFound):
        client.study("Trot on gras")


def test_studies_are_listed_by_name_a_page_at_a_time(client, name):
    names = [f"{name}{letter}" for letter in "cab"]
    for each in names:
        client.create_study(each, GOOD, maximize="speed")
    request, listed = pb.ListStudiesRequest(page_size=2), []
    while True:
        page = client.call("ListStudies", request)
        listed += [study.name for study in page.studies]
        if not (token := page.next_page_token):
            break
        request.page_token = token
    assert listed == [study.name for study in client.studies()]
    assert [each for each in listed if each in names] == sorted(names)


def test_nothing_of_a_deleted_study_shows_through_its_successor(client, name):
    old = client.create_study(name, cube(2), maximize="reward", seed=0)
    first = tune(old, bowl, 12)[0]
    old.delete()
    new = client.create_study(name, cube(2), maximize="reward", seed=0)
    assert new.id != old.id
    assert new.trials() == []
    with refused(error=surefoot.FailedPrecondition):
        new.best()
    trial = new.suggest()
    assert (trial.id, trial.params) == (1, first.params)
    with refused("deleted", "restore", error=surefoot.NotFound, unchanged=new):
        old.suggest()


def test_a_deleted_study_can_be_restored_until_it_is_purged(client, name):
    study = client.create_study(name, cube(2), maximize="reward")
    study.add(scattered(cube(2), 5))
    study.pause()
    with refused("delete it first", error=surefoot.FailedPrecondition):
        study.purge()
    study.delete()
    study.delete()
    assert study.id in [each.id for each in client.studies(deleted=True)]
    assert study.id not in [each.id for each in client.studies()]
    successor = client.create_study(name, GOOD, maximize="speed")
    with refused(name, error=surefoot.AlreadyExists):
        study.restore()
    successor.delete()
    study.restore()
    assert (client.study(name).state, len(study.trials())) == ("paused", 5)
    study.delete()
    study.purge()
    study.purge()
    with refused(error=surefoot.NotFound):
        study.restore()


def test_history_is_kept_and_used_as_the_space_is_edited(create):
    study = create({"x": Float(0, 1), "gait": Choice(["trot", "pace"])}, start={"x": 0.9, "gait": "trot"})

    def reward(params):
        return params["x"] + {"trot": 0, "pace": -0.5, "bound": 1}[params["gait"]]

    tune(study, reward, 20)
    study.edit(parameters={"x": Float(0, 2)})
    assert study.predict([{"x": 0.9, "gait": "trot"}])[0].mean == pytest.approx(0.9, abs=0.05)
    assert max(trial.params["x"] for trial in tune(study, reward, 4)) > 1.2
    study.edit(parameters={"x": Float(0, 0.5)})
    assert all(trial.params["x"] <= 0.5 for trial in tune(study, reward, 4))
    assert study.best().params["x"] <= 0.5
    study.edit(parameters={"gait": Choice(["bound", "trot", "pace"])})
    tune(study, reward, 8)
    assert study.best().params["gait"] == "bound"
    assert len(study.trials()) == study.refit().fitted_runs == 36


def test_an_edit_that_leaves_the_start_and_the_queue_outside_is_obeyed(create):
    study = create(start={"x": 0.9})
    study.queue({"x": 0.8})
    study.queue({"x": 0.2})
    study.edit(parameters={"x": Float(0, 0.5)})
    values = [trial.params["x"] for trial in study.suggest_many(4)]
    assert values[0] == 0.2
    assert max(values) <= 0.5


def test_a_range_can_move_to_a_log_scale_that_old_trials_are_not_on(create):
    study = create()
    study.add([Result({"x": 0.0}, 5.0), Result({"x": 0.5}, 1.0)])
    study.queue({"x": 0.0})
    running = study.suggest()
    study.edit(parameters={"x": Float(0.01, 1, log=True)})
    lapse(running)
    running.report(4.0)
    assert study.suggest().params["x"] >= 0.01
    assert study.best().params == {"x": 0.5}


def test_a_period_cannot_be_shortened(create):
    study = create({"phase": Float(0, 360, periodic=True)})
    with refused("parameters.phase", "drop periodic", unchanged=study):
        study.edit(parameters={"phase": Float(225, 315, periodic=True)})


def test_a_phase_is_the_same_setting_a_turn_away(create):
    study = create({"phase": Float(0, 360, step=90, periodic=True)}, start={"phase": 360}, noisy=False)
    study.add([Result({"phase": -90}, 5.0), Result({"phase": 450}, 1.0)])
    assert [trial.params["phase"] for trial in study.suggest_many(4)] == [0, 180]
    assert study.best().params == {"phase": 270}


def test_a_parameter_can_be_fixed_and_freed(create):
    study = create(GOOD, fixed={"gait": "pace"}, start={"a": 0.5, "n": 3})
    study.edit(fix={"n": 7})
    assert {(trial.params["n"], trial.params["gait"]) for trial in study.suggest_many(6)} == {(7, "pace")}
    study.edit(free=["n", "gait"])
    assert study.definition.start == {"a": 0.5, "n": 3, "gait": "pace"}
    assert len({trial.params["n"] for trial in study.suggest_many(12)}) > 1


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"parameters": {"gate": Choice(["a"])}}, ["'gate'", "cannot add"]),
        ({"parameters": {"a": Int(0, 1)}}, ["parameters.a", "kind"]),
        ({"parameters": {"a": Float(1, 0)}}, ["parameters.a", "reversed"]),
        ({"parameters": {"gait": Choice(["trot"])}}, ["parameters.gait", "'pace'"]),
        ({"fix": {"a": 3}}, ["a is 3", "outside"]),
        ({"free": ["b"]}, ["free", "'b'"]),
        ({"budget": -1}, ["budget is -1"]),
        ({"constraints": ["a >= 2"]}, ["no settings"]),
        ({"limits": ["powr <= 2"]}, ["'powr'", "did you mean 'power'"]),
    ],
)
def test_a_bad_edit_is_named_and_changes_nothing(create, keywords, words):
    study = create(GOOD)
    study.add(Result(START, {"reward": 1, "power": 2}))
    with refused(*words, unchanged=study):
        study.edit(**keywords)


def test_an_edit_sent_again_does_not_undo_a_later_one(create, client):
    study = create()
    request = pb.EditStudyRequest(study_id=study.id, request_id="once", budget=10)
    client.call("EditStudy", request)
    study.edit(budget=20)
    assert client.call("EditStudy", request).definition.budget == 20
