"""Adding trials in bulk, and finding them again."""

import math

import numpy as np
import pytest

import surefoot
from surefoot import Choice, Float, Result
from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.studies import checks
from tests.service.support import cube, refused, scattered


def chunk(study, number, values, more=True):
    runs = [[pb.Run(metrics={"reward": value, "power": 1})] for value in values]
    trials = [pb.Trial(result=pb.Result(params=pb.Settings(numbers={"x": 0.5}), runs=each)) for each in runs]
    return pb.AddTrialsRequest(study_id=study.id, request_id="upload", chunk=number, more=more, trials=trials)


def test_chunks_are_published_together_and_once(create, client):
    study = create()
    for request in (chunk(study, 1, [3]), chunk(study, 0, [1, 2]), chunk(study, 0, [1, 2])):
        client.call("AddTrials", request)
    assert (study.trials(), study.refresh().revision, study.metrics) == ([], 1, ["reward"])
    with refused("chunk 2", error=surefoot.FailedPrecondition, unchanged=study):
        client.call("AddTrials", chunk(study, 3, [], more=False))
    for _ in range(2):
        assert client.call("AddTrials", chunk(study, 2, [4], more=False)).added == 4
    assert [(trial.id, trial.value) for trial in study.trials()] == [(1, 1), (2, 2), (3, 3), (4, 4)]
    assert (study.refresh().revision, study.metrics) == (2, ["reward", "power"])


def test_one_bad_result_in_a_later_chunk_adds_nothing(create):
    study = create()
    results = [Result({"x": 0.5}, 1.0, notes="n" * 60_000)] * 40
    with refused("results[40]", "params lacks 'x'", unchanged=study):
        study.add([*results, Result({}, 1.0)])
    assert study.trials() == []


def test_known_keys_are_skipped_and_rows_without_keys_are_repeats(create):
    study = create()
    study.add(Result({"x": 0.1}, 1.0, key="a"))
    added = study.add(Result({"x": 0.1}, value, key=key) for value, key in enumerate(["a", "b", "b", "", ""]))
    assert (added.added, added.skipped) == (3, 2)
    assert [(trial.id, trial.value) for trial in study.trials()] == [(1, 1), (2, 1), (3, 3), (4, 4)]


def test_trials_move_to_another_study_without_loss(create):
    study, copy = create(), create()
    done, fallen, dropped = study.suggest_many(3, worker="dog-1")
    done.report([1.0, 2.0], stderr=0.1, params={"x": 7.0}, notes="ok")
    done.correct(3.0, reason="typo")
    fallen.infeasible("fell", metrics={"tilt": 1.0})
    fallen.exclude()
    dropped.abandon("rain")
    copy.add(study.trials())
    originals, copies = ([trial.message for trial in each.trials()] for each in (study, copy))
    for message in originals + copies:
        message.ClearField("revision")
    assert copies == originals
    assert copy.refresh().counts == study.refresh().counts
    assert copy.add(study.trials()).skipped == 3
    copy.trial(3).report(9.0)
    assert copy.best().trial_id == 3


def test_a_study_cannot_pass_its_limit_of_trials(create, monkeypatch):
    monkeypatch.setattr(checks, "MAX_TRIALS", 5)
    study = create()
    study.add(scattered({"x": Float(0, 1)}, 3))
    with refused("limit of 5", unchanged=study):
        study.add(scattered({"x": Float(0, 1)}, 3))
    assert len(study.suggest_many(4)) == 2
    with refused("limit of 5", error=surefoot.FailedPrecondition):
        study.suggest()


def test_twenty_thousand_trials_are_listed_within_the_default_message_size(create):
    study = create(cube(15))
    results = scattered(cube(15), 20_000)
    study.add(results)
    pages = list(study.pages())
    assert len(pages) > 1
    assert {page.total for page in pages} == {20_000}
    assert [trial.value for page in pages for trial in page.trials] == [result.value for result in results]
    by_x3 = [trial.id for trial in study.trials(order_by="x3", descending=True)]
    assert by_x3 == list(np.argsort([-result.params["x3"] for result in results]) + 1)


def test_pages_are_capped_in_bytes(create):
    study = create()
    study.add([Result({"x": 0.5}, 1.0, notes="n" * 60_000)] * 120)
    assert [trial.id for trial in study.trials(order_by="value")] == list(range(1, 121))


@pytest.fixture
def mixed(create):
    study = create({"x": Float(0, 1), "gait": Choice(["trot", "pace"])})
    study.add(
        [
            Result({"x": 0.3, "gait": "pace"}, [{"reward": 2, "power (W)": 4}, {"reward": 2, "power (W)": 8}], time=30),
            Result({"x": 0.1, "gait": "trot"}, infeasible="fell", time=20),
            Result({"x": 0.2, "gait": "pace"}, {"reward": 3, "power (W)": 5}, time=10),
            Result({"x": 0.4, "gait": "trot"}, 2, time=40),
        ]
    )
    study.queue({"x": 0.9, "gait": "trot"})
    study.suggest(worker="dog-1")
    return study


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ({"state": ["infeasible", "running"]}, [2, 5]),
        ({"worker": "dog-1"}, [5]),
        ({"worker": ""}, [1, 2, 3, 4]),
        ({"worker": "dog-2"}, []),
        ({"where": ["0.1 < x <= 0.4", "value == 2"]}, [1, 4]),
        ({"where": "power (W) >= 6"}, [1]),
        ({"where": "3 > id"}, [1, 2]),
        ({"order_by": "value"}, [1, 4, 3, 2, 5]),
        ({"order_by": "reward", "descending": True}, [3, 1, 4, 2, 5]),
        ({"order_by": "power (W)"}, [3, 1, 2, 4, 5]),
        ({"order_by": "time"}, [3, 2, 1, 4, 5]),
        ({"order_by": "gait"}, [2, 4, 5, 1, 3]),
        ({"descending": True, "skip": 1, "limit": 2}, [4, 3]),
        ({"skip": 9}, []),
    ],
)
def test_filters_and_order(mixed, query, ids):
    assert [trial.id for trial in mixed.trials(**query)] == ids


def test_pages_of_one_visit_ties_and_missing_values_once(mixed, client):
    request, ids = pb.ListTrialsRequest(study_id=mixed.id, order_by="value", page_size=1), []
    for _ in range(5):
        page = client.call("ListTrials", request)
        ids += [trial.id for trial in page.trials]
        request.page_token = page.next_page_token
    assert (ids, request.page_token) == ([1, 4, 3, 2, 5], "")


def test_changed_since_follows_a_live_study(mixed):
    (page,) = mixed.pages()
    assert mixed.trials(changed_since=page.revision) == []
    mixed.trial(5).report(1.0)
    mixed.trial(2).exclude()
    assert [trial.id for trial in mixed.trials(changed_since=page.revision, order_by="revision")] == [5, 2]


def test_a_bad_query_is_named(mixed):
    with refused("order_by", "did you mean 'power (W)'"):
        mixed.trials(order_by="power W")
    with refused("where", "choice"):
        mixed.trials(where="gait <= 1")
    with refused("no trial 6", "1 to 5", error=surefoot.NotFound):
        mixed.trial(6)


def test_progress_is_a_sample_that_keeps_the_records(create):
    study = create()
    assert study.progress().trials == []
    study.add(scattered({"x": Float(0, 1)}, 80, lambda params: math.sin(3 * params["x"])))
    progress = study.progress(20)
    assert 10 < len(progress.trials) <= 20
    assert progress.steps[-1][1] == pytest.approx(1, abs=0.01)
    assert progress.steps[-1][0] in {trial.id for trial in progress.trials}
    for trial in progress.trials:
        whole = study.trial(trial.id)
        assert (trial.params, trial.value, trial.state) == (whole.params, whole.value, whole.state)
