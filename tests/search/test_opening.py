"""The first trials of a study."""

import numpy as np
import pytest

from surefoot_engine.search import Categories, Problem, Range, Space
from tests.search.helpers import ask, bowl, box, history_of, model_of


def furthest_from_the_middle(space, fallen=0):
    """In the first range, among a batch of 64."""
    settings = np.random.default_rng(0).uniform(0.3, 0.7, (fallen, len(space)))
    batch = ask(model_of(Problem(space), history_of(settings, np.full(fallen, np.nan))), 64)
    assert len(np.unique(batch, axis=0)) == 64
    return np.abs(batch[:, 0] - 0.5).max()


def test_a_crowd_keeps_near_the_middle_of_many_ranges():
    assert 0.22 < furthest_from_the_middle(box(15)) < 0.3


@pytest.mark.parametrize("others", [(), (Categories(3),) * 13, (Range(0.0, 1.0, periodic=True),) * 13])
def test_a_crowd_covers_a_few_ranges_whatever_else_there_is(others):
    assert furthest_from_the_middle(Space((*box(2).dimensions, *others))) > 0.45


def test_a_crowd_looks_everywhere_once_the_middle_has_fallen():
    assert furthest_from_the_middle(box(15), fallen=5) > 0.45


def test_the_opening_spreads_out_while_the_context_keeps_changing():
    problem = Problem(box(3), context=box(1))
    model = model_of(problem, history_of([[0.5] * 3], [1.0], [[0.4]]))
    assert np.abs(ask(model, context=np.array([0.41])) - 0.5).max() > 0.05


def test_a_start_with_many_digits_is_not_followed_by_its_rounding():
    start = (1 / 3,) * 3
    first, second = ask(model_of(Problem(box(3), start=start), history_of(np.zeros((0, 3)), np.zeros(0))), 2)
    assert tuple(first) == start
    assert np.abs(second - first).max() > 0.01


def test_a_large_log_that_has_closed_in_needs_no_opening():
    rng = np.random.default_rng(0)
    settings = np.concatenate([rng.random((200, 3)), rng.normal(0.1, 0.01, (312, 3))])
    model = model_of(Problem(box(3)), history_of(settings, bowl(settings, 0.1), added=512))
    assert np.median(bowl(ask(model, 3), 0.1)) > -0.03
