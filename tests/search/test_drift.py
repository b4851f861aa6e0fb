"""Noticing sudden and gradual changes, and following them."""

from itertools import combinations, count

import numpy as np
import pytest

from surefoot_engine import gp
from surefoot_engine.search import Fit, Limit, Model, Problem
from surefoot_engine.search.steps import steps
from tests.search.helpers import NO_CONTEXT, ask, bowl, box, history_of, model_of, sample, search


@pytest.mark.parametrize("seed", range(4))
def test_the_likeliest_step_and_spell_are_those_of_the_slow_formula(seed):
    x, y = sample(24, noise=0.3, seed=seed)
    hyper, stretch = gp.Hyperparameters(gp.Matern52(1.0, length_scale=np.ones(2)), noise=0.1), np.arange(3, 24)
    precision = np.linalg.inv(hyper.kernel.against(x)(x).matrix + 0.1 * np.eye(24))

    def score(places):
        affected = np.searchsorted(places, np.arange(24), side="right") == 1
        return abs(affected @ precision @ y) / np.sqrt(affected @ precision @ affected)

    step = max(combinations(range(9, 22), 1), key=score)
    spell = max((each for each in combinations(range(9, 22), 2) if each[1] - each[0] >= 3), key=score)
    posterior = gp.Regression.of(hyper, gp.Observations(x, y)).posterior
    assert list(steps(posterior, stretch, least=-1)) == [step, spell]
    assert step in steps(posterior, stretch, least=score(step) - 0.01)
    assert step not in steps(posterior, stretch, least=score(step) + 0.01)


def test_a_change_is_noticed_only_when_there_is_one():
    settings, values = sample(64)
    problem = Problem(box(2), drift=True)
    calm = model_of(problem, history_of(settings, values)).diagnostics()
    assert calm.changed_at is None
    assert not calm.changes_gradually
    values[44:] = bowl(settings[44:], 0.7) - 1
    model = model_of(problem, history_of(settings, values))
    assert abs(model.diagnostics().changed_at - 45) <= 2
    assert model.recommend(NO_CONTEXT).setting == pytest.approx([0.7, 0.7], abs=0.15)


@pytest.mark.parametrize(("size", "seed"), [(1, 0), (2, 2)])
def test_a_change_stays_noticed_after_the_search_has_moved_on(size, seed):
    rng, centres = np.random.default_rng(seed), iter([0.2] * 25 + [0.8] * 25)
    model = search(Problem(box(size), seed=seed, drift=True), lambda x: rng.normal(bowl(x, next(centres)), 0.005), 50)
    assert model.diagnostics().changed_at == 26


def test_a_change_that_was_undone_is_kept_apart():
    settings, values = sample(120, size=4)
    values[50:70] = bowl(settings[50:70], 0.5)
    model = model_of(Problem(box(4), drift=True), history_of(settings, values))
    assert model.fit.record["changes"] == (50, 70)


@pytest.mark.parametrize("seed", range(4))
def test_a_glitch_within_the_usual_range_is_no_change(seed):
    settings, values = sample(80, size=3, seed=seed)
    values[[20, 45, 78]] += 0.3
    assert not model_of(Problem(box(3), drift=True), history_of(settings, values)).fit.record["changes"]


def test_a_change_in_a_limited_metric_alone_is_followed():
    rng, trials = np.random.default_rng(0), count(1)

    def measure(x):
        return rng.normal([bowl(x, 0.6), x.mean() + 0.25 * (next(trials) > 25)], 0.005)

    model = search(Problem(box(3), limits=(Limit(high=0.7),), drift=True), measure, 44)
    assert model.diagnostics().changed_at == 26
    assert 0.35 < model.recommend(NO_CONTEXT).setting.mean() <= 0.45


def test_a_few_falls_at_the_old_best_are_a_change():
    """Three runs fall where many had worked, and the search has moved away."""
    rng = np.random.default_rng(0)
    spread, close = rng.random((10, 2)), rng.normal(0.3, 0.01, (13, 2))
    settings = np.concatenate([spread, close, rng.uniform(0.6, 0.9, (5, 2))])
    values = bowl(settings)
    values[20:23] = np.nan
    model = model_of(Problem(box(2), drift=True), history_of(settings, values))
    assert model.diagnostics().changed_at == 21
    assert bowl(model.recommend(NO_CONTEXT).setting) < -0.01


def test_wear_is_followed():
    rng, centres = np.random.default_rng(0), iter(np.linspace(0.2, 0.7, 60))
    model = search(Problem(box(3), drift=True), lambda x: rng.normal(bowl(x, next(centres)), 0.005), 60)
    best = model.recommend(NO_CONTEXT)
    assert model.diagnostics().changes_gradually
    assert model.diagnostics().changed_at is None
    assert bowl(best.setting, 0.7) > -0.01
    assert best.prediction.mean[0, 0] == pytest.approx(bowl(best.setting, 0.7), abs=0.01)


@pytest.mark.parametrize("size", [90, 500])
def test_wear_combines_with_context_a_source_and_running_trials(size):
    rng = np.random.default_rng(0)
    settings, loads, time = rng.random((size, 2)), rng.random((size, 1)), np.linspace(0, 1, size)[:, None]
    history = history_of(settings, rng.normal(bowl(settings, 0.1 + 0.5 * time + 0.2 * loads), 0.005), loads)
    source = history_of(settings[:30], bowl(settings[:30]), loads[:30])
    problem = Problem(box(2), context=box(1), sources=(source,), drift=True)
    fitted = Fit.from_json(model_of(problem, history[:-5]).fit.to_json())
    model, load = Model(problem, history, fitted), np.array([0.5])
    assert model.history is history
    assert model.outlook(load).setting == pytest.approx([0.7, 0.7], abs=0.05)
    assert bowl(model.recommend(load).setting, 0.7) > -0.02
    assert model.predict(np.full((1, 2), 0.2), load).mean[0, 0] == pytest.approx(-0.5, abs=0.05)
    assert np.median(bowl(ask(model, 5, load, running=[0.9, 0.1, 0.5]), 0.7)) > -0.05
    assert model.relevance() == pytest.approx([0.5, 0.5], abs=0.15)
