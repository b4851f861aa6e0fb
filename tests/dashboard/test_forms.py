"""Results entered, corrected and excluded by hand."""

import pytest

import surefoot
from tests.dashboard.support import new_study


@pytest.fixture
def trial(client):
    return new_study(client).suggest()


@pytest.fixture
def post(web, trial):
    """Sends a form, and returns the response and the trial as it then is."""

    def send(action, fields):
        response = web.post(f"/studies/{trial.study.id}/trials/{trial.id}/{action}", data=fields)
        return response, trial.study.trial(trial.id)

    return send


def test_a_result_is_stored_once_with_what_really_ran(post, trial):
    fields = {"metric.0.speed": " 0 ", "params.period": "0.3", "params.pattern": "pace", "notes": "wet\r\nfloor"}
    for _ in range(2):
        response, stored = post("report", fields)
        assert response.status_code == 204
    assert (stored.value, stored.notes, len(stored.runs)) == (0, "wet\nfloor", 1)
    assert stored.params == trial.params | {"period": 0.3, "pattern": "pace"}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"metric.0.speed": "1,234"}, "decimal point"),
        ({"metric.0.speed": "nan"}, "nan"),
        ({"metric.0.speed": ""}, "speed"),
        ({"metric.0.speed": "1", "why.0": "tripped"}, "choose “Fell”"),
        ({"metric.0.speed": "1", "params.pattern": "hop"}, "hop"),
    ],
)
def test_a_wrong_result_is_refused_and_the_trial_stays_open(post, fields, cause):
    response, stored = post("report", fields)
    assert (response.status_code, stored.state) == (400, "running")
    assert cause in response.text


def test_an_abandoned_trial_can_still_be_marked_as_a_fall(post):
    assert post("abandon", {"reason": "battery"})[1].reason == "battery"
    _, stored = post("report", {"outcome.0": "infeasible", "why.0": "tripped"})
    assert (stored.state, stored.reason) == ("infeasible", "tripped")


def test_correcting_one_run_keeps_the_rest(post, trial):
    trial.report([surefoot.Run({"speed": 120, "power": 9}, {"speed": 0.1}), 1.1, surefoot.Infeasible("fell")])
    fields = {"corrections": "0", "metric.0.speed": "1.2", "outcome.2": "infeasible", "why.2": "fell", "reason": "typo"}
    _, stored = post("correct", fields)
    assert stored.runs == [surefoot.Run({"speed": 1.2, "power": 9}, {"speed": 0.1}), *trial.runs[1:]]
    assert [(old.result.runs, old.reason) for old in stored.corrections] == [(trial.runs, "typo")]


def test_a_stale_form_does_not_overwrite_another_correction(post, trial):
    trial.report(120)
    trial.correct(1.2)
    response, stored = post("correct", {"corrections": "0", "metric.0.speed": "120", "notes": "late"})
    assert (response.status_code, stored.value) == (409, 1.2)


def test_exclusion_can_be_undone(post, trial):
    trial.report(1)
    assert post("exclude", {"reason": "tracker lost"})[1].excluded
    assert not post("include", {})[1].excluded
