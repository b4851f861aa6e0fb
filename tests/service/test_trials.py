"""The life of a trial: handed out, leased, reported, abandoned and corrected."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest

import surefoot
from surefoot import Choice, Float, Infeasible, Int, Result
from surefoot_api.v1 import surefoot_pb2 as pb
from tests.processes import wait_until
from tests.service.support import bowl, cube, lapse, refused, scattered, tune

MIXED = {
    "period": Float(0.25, 0.8),
    "window": Int(1, 15),
    "pattern": Choice(["trot", "pace"]),
    "gain": Float(1, 9, log=True),
}


def test_a_result_is_stored_whole(create):
    study = create(MIXED)
    trial = study.suggest(worker="dog-1")
    trial.report([{"reward": 1.0, "power": 18.0}, Infeasible("fell"), 2.0], notes="windy", time=1.7e9)
    stored = study.trial(trial.id)
    assert (stored.state, stored.value, stored.worker) == ("completed", 1.5, "dog-1")
    assert (stored.notes, stored.time, stored.metrics) == ("windy", 1.7e9, {"power": 18.0, "reward": 1.5})
    assert [run.infeasible for run in stored.runs] == [None, "fell", None]
    assert study.refresh().metrics == ["reward", "power"]
    assert (study.best().runs, study.best().infeasible_runs) == (3, 1)


def test_the_start_is_tried_first(create):
    start = {"period": 0.5, "window": 5, "pattern": "pace", "gain": 2.0}
    assert create(MIXED, start=start).suggest().params == start


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, 1e308])
def test_a_reward_that_is_not_finite_points_to_infeasible_and_leaves_the_trial_open(create, value):
    study = create()
    trial = study.suggest()
    with refused("reward", "infeasible", unchanged=study):
        trial.report(value)
    trial.infeasible("no reading")
    assert study.trial(trial.id).state == "infeasible"


@pytest.mark.parametrize(
    ("value", "keywords", "words"),
    [
        ({"rewart": 1.0}, {}, ["'reward'", "'rewart'"]),
        (1.0, {"stderr": -1}, ["stderr.reward", "-1"]),
        (1.0, {"stderr": {"power": 1}}, ["stderr", "'power'"]),
        (1.0, {"params": {"perod": 0.5}}, ["'perod'", "did you mean 'period'"]),
        (1.0, {"params": {"window": 2.5}}, ["params.window", "2.5", "whole number"]),
        (1.0, {"params": {"pattern": "Trot"}}, ["params.pattern", "did you mean 'trot'"]),
        (1.0, {"params": {"gain": 0}}, ["params.gain", "above 0"]),
        (1.0, {"params": {"period": math.nan}}, ["params.period", "nan"]),
        (1.0, {"context": {"floor": 1}}, ["context", "'floor'"]),
        (1.0, {"notes": "a" * 70_000}, ["notes", "64 KiB"]),
        (1.0, {"notes": "a\0b"}, ["notes", "NUL"]),
        (1.0, {"time": 1.7e12}, ["measure_time", "milliseconds"]),
        ({"reward": 1.0} | {f"m{i}": 0.0 for i in range(64)}, {}, ["metrics", "limit of 64"]),
    ],
)
def test_a_bad_report_is_named_and_stores_nothing(create, value, keywords, words):
    study = create(MIXED)
    trial = study.suggest()
    with refused(*words, unchanged=study):
        trial.report(value, **keywords)
    assert (study.trial(trial.id).state, study.metrics) == ("running", ["reward"])


def test_the_same_report_twice_is_stored_once_and_another_points_to_correction(create):
    study = create()
    trial = study.suggest()
    trial.report(1.0, params={"x": 0.25})
    revision = study.refresh().revision
    trial.report(1.0, params={"x": 0.25})
    assert study.refresh().revision == revision
    for other in (lambda: trial.report(2.0, params={"x": 0.25}), lambda: trial.report(1.0), trial.infeasible):
        with refused("correct", error=surefoot.AlreadyExists, unchanged=study):
            other()
    with refused("exclude", error=surefoot.FailedPrecondition, unchanged=study):
        trial.abandon()


def test_a_late_result_sent_twice_completes_a_lapsed_trial_once_and_is_no_fall(create):
    study = create()
    tune(study, bowl, 3)
    trial = study.suggest(lease=0.01)
    wait_until(lambda: study.refresh().counts.abandoned)
    assert "lease" in study.trial(trial.id).reason
    assert study.diagnostics().classifier == "none"
    trial.report(0.5)
    trial.report(0.5)
    counts = study.refresh().counts
    assert (counts.running, counts.completed, counts.abandoned) == (0, 4, 0)
    diagnostics = study.refit()
    assert (diagnostics.fitted_runs, diagnostics.classifier) == (4, "none")


def test_a_lease_can_be_renewed_until_it_has_lapsed(create):
    study = create()
    kept, dropped = study.suggest_many(2, lease=60)
    first_end = kept.message.lease_end_time
    kept.renew(600)
    assert kept.message.lease_end_time > first_end + 500
    lapse(dropped)
    dropped.renew(600)
    assert [trial.state for trial in study.trials()] == ["running", "abandoned"]


def test_what_really_ran_is_modelled_and_what_was_suggested_is_kept(create):
    study = create({"x": Float(0, 5)})
    study.queue({"x": 2.37})
    study.suggest().report(1.0, params={"x": 2.0})
    trial = study.trial(1)
    assert (trial.suggested, trial.params) == ({"x": 2.37}, {"x": 2.0})
    assert study.best().params == {"x": 2.0}


def test_a_repeated_ask_gets_the_same_trials(create, client):
    study = create()
    request = pb.SuggestTrialsRequest(study_id=study.id, request_id="once", count=2, worker="dog-1")
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: client.call("SuggestTrials", request), range(4)))
    assert all(answer == answers[0] for answer in answers)
    assert [trial.state for trial in study.trials()] == ["running", "running"]


def test_a_repeated_ask_gets_its_trial_even_once_the_budget_is_spent(create, client):
    study = create(budget=1)
    request = pb.SuggestTrialsRequest(study_id=study.id, request_id="once")
    client.call("SuggestTrials", request)
    study.trial(1).report(1.0)
    assert [trial.id for trial in client.call("SuggestTrials", request).trials] == [1]


@pytest.mark.parametrize(("unfinished", "state"), [("abandon", "abandoned"), ("infeasible", "infeasible")])
def test_a_worker_that_asks_again_does_not_get_its_trial_back(create, unfinished, state):
    study = create(cube(2), start={"x0": 0.5, "x1": 0.5})
    held, other = study.suggest(worker="dog-1"), study.suggest(worker="dog-2")
    again = study.suggest(worker="dog-1", unfinished=unfinished)
    assert again.params != held.params
    assert (study.trial(held.id).state, study.trial(other.id).state) == (state, "running")


def test_a_worker_can_ask_to_resume_even_the_last_trial_of_the_budget(create):
    study = create(budget=1)
    held = study.suggest(worker="dog-1")
    again = study.suggest(worker="dog-1", unfinished="resume")
    assert (again.id, again.params, again.state) == (held.id, held.params, "running")


def test_a_trial_counts_as_lost_until_someone_accounts_for_it(create, server):
    study = create()
    lapsed, excused, late, given_up = study.suggest_many(4)
    replaced = study.suggest(worker="dog-1")
    study.suggest(worker="dog-1")
    for trial in (lapsed, excused, late):
        lapse(trial)
    given_up.abandon("rain")
    excused.abandon("battery flat")
    late.report(1.0)
    assert server.owners.view(study.id).lost == [replaced.id, lapsed.id]
    server.owners.forget(study.id)
    assert server.owners.view(study.id).lost == [replaced.id, lapsed.id]


def test_the_search_keeps_away_from_where_trials_are_lost(create):
    study = create()
    study.add(Result({"x": x / 10}, x / 10) for x in range(8))
    lost = 0
    for _ in range(20):
        trial = study.suggest(worker="dog-1")
        if trial.params["x"] > 0.8:
            lost += 1
        else:
            trial.report(trial.params["x"])
    assert 1 <= lost <= 10


def test_running_trials_hold_budget_and_abandoned_ones_give_it_back(create):
    study = create(budget=3)
    study.add(Result({"x": 0.1}, infeasible="fell"))
    first, second = study.suggest_many(5)
    with refused(error=surefoot.TryLater, unchanged=study):
        study.suggest()
    first.abandon("battery flat")
    first.abandon("battery flat")
    second.report(1.0)
    study.suggest().report(2.0)
    with refused("budget", error=surefoot.Exhausted):
        study.suggest()
    study.edit(budget=4)
    assert study.suggest().id == 5


def test_a_paused_study_takes_results_but_hands_out_nothing(create):
    study = create()
    trial = study.suggest()
    study.pause()
    with refused(error=surefoot.Paused, unchanged=study):
        study.suggest()
    trial.report(1.0)
    study.resume()
    assert study.suggest().id == 2


def test_queued_settings_come_first_and_in_order(create, client):
    study = create(constraints=["x <= 0.9"])
    study.queue({"x": 0.11})
    request = pb.QueueSettingsRequest(study_id=study.id, request_id="once", params=pb.Settings(numbers={"x": 0.22}))
    assert [client.call("QueueSettings", request).queued for _ in range(2)] == [2, 2]
    with refused("params.x", "1.5", "outside", unchanged=study):
        study.queue({"x": 1.5})
    with refused("x <= 0.9", unchanged=study):
        study.queue({"x": 0.95})
    values = [trial.params["x"] for trial in study.suggest_many(3)]
    assert values[:2] == [0.11, 0.22]
    assert len(set(values)) == 3
    assert study.refresh().queued == 0


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"count": 257}, ["count", "256"]),
        ({"count": 1, "lease": 0}, ["lease_seconds is 0"]),
        ({"count": 1, "worker": "w" * 201}, ["worker", "200"]),
        ({"count": 1, "context": {"floor": 1}}, ["context", "'floor'"]),
    ],
)
def test_a_bad_ask_is_named(create, keywords, words):
    study = create()
    with refused(*words, unchanged=study):
        study.suggest_many(**keywords)


def test_the_model_follows_a_correction_and_the_old_value_stays_on_record(create):
    study = create()
    study.add(Result({"x": x / 20}, 2 - 4 * (x / 20 - 0.3) ** 2) for x in range(15))
    study.queue({"x": 0.75})
    typo = study.suggest()
    typo.report(120)
    assert study.best().highest_reading.id == typo.id
    typo.correct(1.20, reason="a slip")
    best = study.best()
    assert best.params["x"] == best.highest_reading.params["x"] == 0.3
    assert study.predict([{"x": 0.75}])[0].mean == pytest.approx(1.2, abs=0.05)
    (old,) = study.trial(typo.id).corrections
    assert (old.result.runs[0].metrics, old.reason) == ({"reward": 120}, "a slip")
    typo.report(120)  # The first report, sent again long after.
    assert study.trial(typo.id).value == 1.20


def test_a_trial_can_be_excluded_included_and_turned_into_a_fall(create):
    study = create()
    study.add([Result({"x": 0.1}, 1.0, stderr=0.01), Result({"x": 0.9}, 2.0, stderr=0.01)])
    trial = study.trial(2)
    trial.exclude("wrong floor")
    assert study.best().trial_id == study.best().highest_reading.id == 1
    trial.include()
    assert study.best().trial_id == 2
    trial.correct(infeasible="it fell after the line")
    assert (study.best().trial_id, study.refresh().counts.infeasible, trial.value) == (1, 1, None)
    assert [old.excluded for old in trial.corrections] == [False, True, False]
    with refused("report", error=surefoot.FailedPrecondition):
        study.suggest().exclude()


def test_a_correction_sent_again_does_not_undo_a_later_one(create, client):
    study = create()
    study.add(scattered({"x": Float(0, 1)}, 1))
    exclude = pb.CorrectTrialRequest(study_id=study.id, request_id="once", trial_id=1, excluded=True)
    client.call("CorrectTrial", exclude)
    study.trial(1).include()
    assert not client.call("CorrectTrial", exclude).excluded


@pytest.mark.parametrize("results", [0, 3, 15])
def test_a_skipped_suggestion_is_not_offered_again(create, results):
    study = create(cube(4))
    study.add(scattered(cube(4), results))
    offered = set()
    for _ in range(4):
        trial = study.suggest()
        offered.add(tuple(trial.params.values()))
        trial.abandon("not now")
    assert len(offered) == 4


def test_a_start_that_was_skipped_is_offered_again(create):
    study = create(start={"x": 0.25})
    study.suggest().abandon("battery flat")
    assert study.suggest().params == {"x": 0.25}
