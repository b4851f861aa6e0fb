"""Falls that have nothing to do with the settings."""

import numpy as np
import pytest

from surefoot_engine.search import Fit, Model, Problem, learning
from tests.search.helpers import NO_CONTEXT, bowl, box, history_of, model_of, search

SAFE, BEYOND = np.array([[0.1, 0.1], [0.3, 0.5], [0.2, 0.9], [0.5, 0.3]]), np.array([[0.9, 0.2], [0.95, 0.7]])


def cone(x):
    return -np.abs(x - 0.2) @ np.geomspace(1, 10, len(x))


def survey(count, lapse, **options):
    """Runs all over a square whose right third always falls."""
    rng = np.random.default_rng(0)
    settings = rng.random((count, 2))
    fell = (settings[:, 0] > 0.7) | (rng.random(count) < lapse)
    return model_of(Problem(box(2), **options), history_of(settings, np.where(fell, np.nan, bowl(settings))))


@pytest.mark.parametrize("count", [200, 900])
@pytest.mark.parametrize("lapse", [0.0, 0.2])
def test_lapses_are_told_from_a_cliff(count, lapse):
    model = survey(count, lapse)
    stored = Model(model.problem, model.history, Fit.from_json(model.fit.to_json()))
    safe, beyond = (stored.predict(each, NO_CONTEXT).p_feasible for each in (SAFE, BEYOND))
    assert safe == pytest.approx(1 - lapse, abs=0.08)
    assert np.ptp(safe) < 0.02
    assert (beyond < 0.1).all()


def test_no_fall_is_put_down_to_chance_with_care():
    assert survey(200, 0.2, max_risk=0.05).fit.record["near"]["classifier"]["lapse"] == 0


def test_lapses_are_not_taken_for_a_change():
    model = survey(200, 0.2, drift=True)
    assert model.diagnostics().changed_at is None
    assert model.predict(SAFE, NO_CONTEXT).p_feasible == pytest.approx(0.8, abs=0.08)


def test_lapses_do_not_drive_the_search_from_its_best_settings(monkeypatch):
    def loss(seed):
        rng = np.random.default_rng(seed)
        model = search(Problem(box(10), seed=seed), lambda x: np.nan if rng.random() < 0.25 else cone(x), 60)
        return -cone(model.recommend(NO_CONTEXT).setting)

    allowing = np.mean([loss(seed) for seed in range(3)])
    monkeypatch.setattr(learning, "apparent_lapse", lambda _: 0.0)
    assert allowing < np.mean([loss(seed) for seed in range(3)]) / 2


@pytest.mark.parametrize(("count", "is_believed"), [(40, False), (200, True)])
def test_with_a_start_many_lapses_are_only_believed_after_many_runs(count, is_believed):
    def lapse(**options):
        rng = np.random.default_rng(1)
        history = history_of(rng.random((count, 2)), np.where(rng.random(count) < 0.25, np.nan, rng.random(count)))
        return model_of(Problem(box(2), **options), history).fit.record["near"]["classifier"]["lapse"]

    assert lapse() > 0.15
    assert lapse(start=(0.5, 0.5)) == (lapse() if is_believed else 0)
