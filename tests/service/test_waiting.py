"""Who waits for whom. Each test holds one call inside the engine, and shows what can go on meanwhile."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from surefoot import Float
from surefoot_engine.search import Model
from surefoot_service.studies import batching, models
from tests.processes import wait_until
from tests.service.support import bowl, scattered, tune


@pytest.fixture
def study(create):
    study = create()
    study.add(scattered({"x": Float(0, 1)}, 12))
    return study


@pytest.fixture
def holding(monkeypatch):
    @contextmanager
    def holding(owner, name, call):
        """Runs `call`, which stops in `owner.name` until the block ends. Yields its future, and all arguments."""
        released, calls, real = threading.Event(), [], getattr(owner, name)

        def held(*arguments, **keywords):
            calls.append(arguments)
            assert released.wait(60)
            return real(*arguments, **keywords)

        monkeypatch.setattr(owner, name, held)
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(call)
            try:
                wait_until(lambda: calls)
                yield future, calls
                assert not future.done()
            finally:
                released.set()

    return holding


def test_a_slow_reader_does_not_delay_a_robot(study, holding):
    with holding(Model, "recommend", study.best) as (best, _):
        tune(study, bowl, 2)
    assert best.result().trial_id <= 12


def test_reports_and_listings_do_not_wait_for_a_fit(study, holding):
    first, second = study.suggest_many(2)
    first.report(-1.0)
    with holding(models, "fit_here", study.suggest):
        second.report(-1.0)
        assert len(study.trials("completed")) == 14


def test_asks_that_wait_are_served_as_one_batch(study, holding, monkeypatch):
    joined, waiting = [], batching.Waiting
    monkeypatch.setattr(batching, "Waiting", lambda request: joined.append(request) or waiting(request))
    with ThreadPoolExecutor(5) as pool, holding(Model, "suggest", study.suggest) as (_, calls):
        others = [pool.submit(study.suggest) for _ in range(5)]
        wait_until(lambda: len(joined) == 6)
    assert sorted(other.result().id for other in others) == [14, 15, 16, 17, 18]
    assert [count for _, count, *_ in calls] == [1, 5]


def test_an_edit_while_settings_are_being_chosen_is_obeyed(study, holding):
    with holding(Model, "suggest", study.suggest) as (trial, _):
        study.edit(parameters={"x": Float(2, 3)})
    assert 2 <= trial.result().params["x"] <= 3


def test_a_budget_that_is_spent_while_settings_are_being_chosen_is_kept(study, holding):
    study.edit(budget=14)
    with holding(Model, "suggest", lambda: study.suggest_many(2)) as (trials, _):
        study.add(scattered({"x": Float(0, 1)}, 1, seed=1))
    assert len(trials.result()) == 1
