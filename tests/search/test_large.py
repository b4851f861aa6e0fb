"""Studies that have outgrown exact models."""

import numpy as np
import pytest

from benchmarks.gp.approximations import FUNCTIONS
from benchmarks.gp.common import standardised
from surefoot_engine.search import Categories, Fit, Limit, Model, Problem, Space, fit
from tests.search.helpers import NO_CONTEXT, ask, bowl, box, history_of, model_of


@pytest.mark.parametrize(("count", "kind"), [(250, "exact"), (1200, "sparse")])
def test_intervals_cover_the_truth_about_as_often_as_they_say(count, kind):
    """Errors within one study go together, so the 90% is a promise about the average over studies."""

    def ridges(x):
        return np.sin(3 * x[:, :3] + 2 * x[:, 3:6]).sum(axis=1) + bowl(x)

    rng, shares = np.random.default_rng(0), []
    for function in (ridges, *FUNCTIONS.values()):
        x = rng.random((count + 1000, 15))
        truth = standardised(function(x))
        model = model_of(Problem(box(15)), history_of(x[:count], truth[:count] + rng.normal(0, 0.3, count)))
        prediction = model.predict(x[count:], NO_CONTEXT)
        assert model.diagnostics().regression == kind
        shares.append(np.mean((prediction.low[:, 0] < truth[count:]) & (truth[count:] < prediction.high[:, 0])))
    assert 0.85 < np.mean(shares) < 0.95, shares
    assert min(shares) > 0.75, shares


@pytest.mark.parametrize("seed", [0, 2])
def test_a_large_study_still_resolves_fine_detail(seed):
    def truth(x):
        return bowl(x) + 0.01 * np.exp(bowl(x, 0.31) / 0.01**2)

    rng = np.random.default_rng(seed)
    settings = np.concatenate([rng.random((900, 2)), rng.normal(0.3, 0.012, (100, 2))])
    model = model_of(Problem(box(2)), history_of(settings, truth(settings)))
    assert model.diagnostics().regression == "sparse"
    assert truth(model.outlook(NO_CONTEXT).setting) > truth(settings).max()


def test_a_stored_sparse_fit_keeps_its_recalibration():
    rng = np.random.default_rng(0)
    problem, settings = Problem(box(6)), rng.random((600, 6))
    history = history_of(settings, np.sin(4 * settings.sum(axis=1)) + rng.normal(0, 0.1, 600))
    made = Fit.from_json(fit(problem, history).to_json())

    def width():
        prediction = Model(problem, history, made).predict(settings, NO_CONTEXT)
        return np.median(prediction.high - prediction.low)

    before, stored = width(), made.record["overall"]["metrics"][0]
    stored["recalibration"][0] /= 4
    assert width() == pytest.approx(before / 2, rel=0.15)


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("kind", ["one success", "one setting", "one value"])
def test_degenerate_large_studies_are_predicted_and_searched(kind, quick):
    settings = np.full((450, 3), 0.4) if kind == "one setting" else np.random.default_rng(0).random((450, 3))
    values = np.where((np.arange(450) > 0) & (kind == "one success"), np.nan, 2.0)
    problem, history = Problem(box(3)), history_of(settings, values)
    model = Model(problem, history, fit(problem, history, quick=quick))
    assert model.predict(settings[:1], NO_CONTEXT).mean == pytest.approx(2.0, abs=0.01)
    assert problem.space.contains(ask(model)).all()


@pytest.mark.parametrize("seed", [1, 2])
def test_a_large_study_keeps_inside_the_edge_that_its_best_settings_lie_at(seed):
    def falls(x):
        return np.abs(x[:, :3].sum(axis=1) - 1.2) > 0.1

    rng = np.random.default_rng(seed)
    settings = np.concatenate([rng.random((100, 6)), rng.normal(0.4, 0.04, (316, 6))])
    readings = np.where(falls(settings), np.nan, bowl(settings, 0.5) + rng.normal(0, 0.01, 416))
    # With no fall among the latest runs, only the classifiers hold the search back.
    history = history_of(settings, readings)[np.argsort(~falls(settings), kind="stable")]
    assert falls(ask(model_of(Problem(box(6), seed=seed), history), 40)).mean() < 0.15


def test_breaches_that_a_sample_misses_are_still_believed():
    rng, is_rare = np.random.default_rng(0), np.arange(2048) % 200 == 7
    settings = np.column_stack([rng.random((2048, 3)), is_rare])
    metrics = np.stack([bowl(settings[:, :3]), np.where(is_rare, 100, 1 + settings[:, 0])], axis=1)
    problem = Problem(Space((*box(3).dimensions, Categories(2))), limits=(Limit(high=3),))
    model = model_of(problem, history_of(settings, rng.normal(metrics, 0.02)))
    assert model.predict(np.array([[0.3, 0.3, 0.3, 1]]), NO_CONTEXT).p_within_limits < 0.05


def test_the_best_exact_reading_is_kept_though_the_focus_is_elsewhere():
    rng = np.random.default_rng(0)
    settings = np.concatenate([rng.random((312, 3)), rng.normal(0.3, 0.02, (200, 3))])
    settings[0], readings = 0.9, np.append(0.1, bowl(settings[1:]))
    model = model_of(Problem(box(3), noisy=False), history_of(settings, readings))
    assert model.recommend(NO_CONTEXT).trial_id == 1
