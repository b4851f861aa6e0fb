"""When fits are asked of Ray, and what the service does meanwhile. The test stands in for Ray, to set its pace."""

import queue
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import pytest

import surefoot
from surefoot_service import server as server_module
from surefoot_service.fitting import WorkersLost, fit_here
from surefoot_service.store import fits
from surefoot_service.studies import models
from tests.processes import wait_until
from tests.service.support import bowl, cube, scattered, tune


class ManualWorkers:
    def __init__(self):
        self.ready, self.starting = True, False
        self.submitted = queue.Queue()

    def wait_while_starting(self, _seconds):
        self.ready = self.ready or self.starting

    def submit(self, study_id, problem, history):
        future = Future()
        if self.ready:
            self.submitted.put((future, problem, history))
        else:
            future.set_exception(WorkersLost("Ray is gone"))
        return future

    def finish_one(self):
        """Returns how many runs the fit saw."""
        future, problem, history = self.submitted.get(timeout=30)
        future.set_result(replace(fit_here(problem, history), where="ray"))
        return len(history)

    def close(self):
        self.ready = False
        while not self.submitted.empty():
            self.submitted.get()[0].set_exception(WorkersLost("Ray is gone"))


@pytest.fixture
def workers():
    return ManualWorkers()


@pytest.fixture
def study(workers, monkeypatch, empty_database):
    monkeypatch.setattr(server_module, "open_workers", lambda *_, **__: workers)
    with server_module.Server(empty_database, port=0) as server, surefoot.connect(server.address) as client:
        yield client.create_study("walk", cube(2), maximize="reward", seed=0)


def is_fitted_on_ray(study, runs):
    diagnostics = study.diagnostics()
    return (diagnostics.fitted_on, diagnostics.fitted_runs) == ("ray", runs)


def test_suggestions_go_on_beside_one_fit_in_flight_which_then_catches_up(study, workers):
    study.add(scattered(cube(2), 10))
    wait_until(workers.submitted.qsize)
    tune(study, bowl, 5)
    assert workers.submitted.qsize() == 1
    assert (workers.finish_one(), workers.finish_one()) == (10, 15)
    wait_until(lambda: is_fitted_on_ray(study, 15))
    assert workers.submitted.empty()


def test_fits_are_made_in_process_while_ray_is_gone_and_return_to_it_unaided(study, workers):
    workers.ready = False
    tune(study, bowl, 12)
    assert "server" in study.diagnostics().fitted_on
    assert ("server" in study.refit().fitted_on, study.refit().fitted_runs) == (True, 12)
    tune(study, bowl, 1)
    workers.ready = True
    assert workers.finish_one() == 13
    wait_until(lambda: is_fitted_on_ray(study, 13))


def test_a_fit_that_began_before_a_correction_is_not_used(study, workers):
    study.add(scattered(cube(2), 10))
    wait_until(workers.submitted.qsize)
    study.trial(1).exclude()
    assert workers.finish_one() == 10
    wait_until(workers.submitted.qsize)
    assert study.diagnostics().fitted_on != "ray"
    assert workers.finish_one() == 9
    wait_until(lambda: is_fitted_on_ray(study, 9))


def test_a_large_refit_waits_for_ray_to_start_but_not_for_ray_that_is_gone(study, workers, monkeypatch):
    monkeypatch.setattr(models, "LARGE_RUNS", 10)
    workers.ready = False
    study.add(scattered(cube(2), 11))
    assert "server" in study.refit().fitted_on
    study.add(scattered(cube(2), 1, seed=1))
    workers.starting = True
    with ThreadPoolExecutor(1) as pool:
        refit = pool.submit(study.refit)
        assert workers.finish_one() == 12
    assert refit.result().fitted_on == "ray"


def test_fits_return_to_ray_even_after_one_could_not_be_stored(study, workers, monkeypatch, caplog):
    monkeypatch.setattr(fits, "save", lambda *_: 1 / 0)
    workers.ready = False
    tune(study, bowl, 3)
    wait_until(lambda: "could not be stored" in caplog.text)
    workers.ready = True
    assert workers.finish_one() == 3
