"""Small studies, run on the engine alone."""

import numpy as np

from surefoot_engine.search import History, Model, Range, Space, due_size, fit

NO_CONTEXT = np.zeros(0)


def box(size):
    return Space((Range(0.0, 1.0),) * size)


def history_of(settings, metrics, context=None, stderr=np.nan, added=0):
    """A run for each row. A NaN objective is a fall. The first `added` were not suggested."""
    settings, metrics = np.asarray(settings, float), np.asarray(metrics, float)
    metrics = metrics[:, None] if metrics.ndim == 1 else metrics
    context = np.zeros((len(settings), 0)) if context is None else np.asarray(context, float)
    ids = np.arange(1, len(settings) + 1)
    return History(
        ids, settings, context, ~np.isnan(metrics[:, 0]), metrics, np.full(metrics.shape, stderr), ids <= added
    )


def model_of(problem, history):
    return Model(problem, history, fit(problem, history[: due_size(problem, history)]))


def ask(model, count=1, context=NO_CONTEXT, running=(), lost=()):
    width = len(model.problem.space) + len(context)
    return model.suggest(count, context, np.reshape(running, (-1, width)), np.reshape(lost, (-1, width)))


def search(problem, measure, trials):
    """The model after some trials, one at a time."""
    settings, metrics = np.zeros((0, len(problem.space))), np.zeros((0, 1 + len(problem.limits)))
    model = model_of(problem, history_of(settings, metrics))
    for _ in range(trials):
        (setting,) = ask(model)
        settings, metrics = np.vstack([settings, setting]), np.vstack([metrics, measure(setting)])
        history = history_of(settings, metrics)
        model = model_of(problem, history) if due_size(problem, history) > model.fit.count else model.extended(history)
    return model


def bowl(settings, centre=0.3):
    return -((np.asarray(settings) - centre) ** 2).sum(axis=-1)


def sample(count, size=2, noise=0.01, seed=0):
    rng = np.random.default_rng(seed)
    settings = rng.random((count, size))
    return settings, bowl(settings) + rng.normal(0, noise, count)


def slopes(function, x, step=1e-6):
    """Central differences of a scalar function of an array."""
    nudges = step * np.eye(x.size).reshape(-1, *x.shape)
    return np.array([function(x + nudge) - function(x - nudge) for nudge in nudges]).reshape(x.shape) / (2 * step)
