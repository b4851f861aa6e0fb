"""`iterate`, `with trial:` and leases."""

import threading

import pytest

import surefoot
from tests.processes import wait_until


def test_infeasible_becomes_the_verdict_and_the_loop_goes_on(new_study):
    study = new_study(budget=3)
    for trial in study.iterate():
        with trial:
            if trial.id == 2:
                raise surefoot.Infeasible("fell")
            trial.report(1.0)
    assert [(trial.state, trial.reason) for trial in study.trials()] == [
        ("completed", ""),
        ("infeasible", "fell"),
        ("completed", ""),
    ]
    with pytest.raises(surefoot.Exhausted, match="budget"):
        study.suggest()


@pytest.mark.parametrize("error", [OSError("motor\0 off \udc80" * 9000), KeyboardInterrupt()], ids=type)
def test_any_other_exception_abandons_and_propagates(new_study, error):
    study = new_study()
    with pytest.raises(type(error)), study.suggest():
        raise error
    assert study.trial(1).state == "abandoned"
    assert study.trial(1).reason.startswith(type(error).__name__)


def test_an_exception_after_the_report_leaves_the_result(new_study):
    study = new_study()
    with pytest.raises(OSError), study.suggest() as trial:
        trial.report(1.0)
        raise OSError
    assert study.trial(1).state == "completed"


@pytest.mark.parametrize("value", [float("nan"), "fast"])
def test_a_refused_report_leaves_the_trial_open(new_study, value):
    study = new_study()
    with pytest.raises(surefoot.InvalidArgument), study.suggest() as trial:
        trial.report(value)
    assert study.trial(1).state == "running"


def test_a_block_left_without_a_result_still_takes_a_late_one(new_study):
    with new_study().suggest() as trial:
        pass
    assert trial.state == "abandoned"
    trial.report(1.0)
    assert trial.state == "completed"


def test_the_block_renews_a_short_lease_beside_a_long_one(new_study):
    study = new_study()
    with study.suggest() as long, study.suggest(lease=1.5) as short:
        first_end = short.message.lease_end_time
        wait_until(lambda: study.trial(short.id).message.lease_end_time > first_end + 0.75, seconds=20)
        short.report(1.0)
        long.report(1.0)


def test_trials_share_one_thread(server, new_study, monkeypatch):
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda thread: (started.append(thread.name), start(thread)))
    with surefoot.connect(server.address) as client:
        for trial in new_study(on=client, budget=5).iterate():
            with trial:
                trial.report(1.0)
    assert started.count("surefoot-leases") == 1


def test_iterate_takes_over_what_another_worker_abandons(new_study):
    study = new_study(budget=1)
    threading.Timer(0.2, study.suggest().abandon).start()
    assert next(study.iterate()).id == 2


def test_iterate_waits_through_a_pause(new_study):
    study = new_study()
    study.pause()
    with pytest.raises(surefoot.Paused):
        study.suggest()
    threading.Timer(0.2, study.resume).start()
    assert next(study.iterate()).id == 1


def test_iterate_does_not_wait_for_its_own_caller(new_study):
    assert [trial.id for trial in new_study(budget=3).iterate()] == [1, 2, 3]


def test_iterate_measures_the_context_each_time(new_study):
    loads = iter([0.25, 0.5, 0.75, 1, 1])
    trials = new_study(context={"load": surefoot.Float(0, 1)}).iterate(context=lambda: {"load": next(loads)})
    assert [next(trials).context["load"] for _ in range(2)] == [0.25, 0.5]


def test_a_rebooted_worker_is_told_of_the_trial_that_it_held(new_study, caplog):
    study = new_study()
    held = study.suggest(worker="dog")
    assert study.suggest(worker="dog", unfinished="resume").id == held.id
    assert study.suggest(worker="dog").id != held.id
    assert "still held trial 1" in caplog.text


def test_calls_ride_out_a_restart(flaky, new_study):
    with surefoot.connect(flaky.address) as client:
        trial = new_study(on=client).suggest()
        flaky.stop()
        threading.Timer(0.3, flaky.start).start()
        trial.report(0.5)
        assert trial.study.trial(1).value == 0.5


def test_a_closed_client_says_so(server):
    client = surefoot.connect(server.address)
    client.close()
    with pytest.raises(surefoot.Error, match="closed"):
        client.studies()
