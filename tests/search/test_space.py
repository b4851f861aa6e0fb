from decimal import Decimal
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surefoot_engine.search import Categories, Constraint, Range, Space
from tests.search.helpers import slopes

MIXED = Space(
    (Range(0, 1, periodic=True), Categories(3), Range(1e-4, 0.2, log=True), Range(1, 15, step=2), Categories(100))
)


def draws(space, count=2000):
    return space.settings(np.random.default_rng(0).uniform(-0.05, 1.05, (count, len(space))))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(-999, 999), st.integers(1, 50), st.integers(1, 12), st.integers(-6, 3))
def test_stepped_values_are_the_decimals_a_person_would_write(low, step, count, exponent):
    values = [float(Decimal(low + step * index).scaleb(exponent)) for index in range(count + 1)]
    space = Space((Range(values[0], values[-1], step=float(Decimal(step).scaleb(exponent))),))
    assert sorted(set(draws(space, 300)[:, 0])) == values == space.grid()[:, 0].tolist()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.floats(1e-30, 1e30), st.floats(1e-9, 1e9), st.booleans())
def test_any_range_is_reached_at_both_ends_and_never_left(low, relative_width, log):
    high = low * (1 + relative_width)
    space = Space((Range(low, high, log=log),))
    values = draws(space, 300)
    assert space.contains(values).all()
    assert space.points(values).min() < 1e-4
    assert space.points(values).max() > 1 - 1e-4


def test_settings_survive_a_round_trip():
    values = draws(MIXED)
    assert MIXED.contains(values).all()
    assert (MIXED.settings(MIXED.points(values))[:, 1:] == values[:, 1:]).all()


def test_end_values_are_drawn_as_often_as_the_others():
    space = Space((Range(0, 3, step=1), Range(0, 360, step=90, periodic=True)))
    for column in space.settings(np.random.default_rng(0).random((8000, 2))).T:
        assert np.unique(column, return_counts=True)[1] == pytest.approx([2000] * 4, rel=0.08)


def test_the_ends_of_a_periodic_range_are_one_setting():
    space = Space((Range(0, 360, periodic=True),))
    first, last = space.features(space.points(np.array([[0.0], [360.0]])))
    assert first == pytest.approx(last)


def test_gradients_are_pulled_back_through_the_features():
    rng = np.random.default_rng(0)
    points, weights = rng.random((3, 5)), rng.normal(size=(3, len(MIXED.groups)))
    numeric = slopes(lambda moved: np.vdot(weights, MIXED.features(moved)), points)
    assert MIXED.pull_back(MIXED.features(points), weights) == pytest.approx(numeric, abs=1e-6)


def test_a_fixed_parameter_keeps_its_value():
    space = Space((Range(0, 1, fixed=0.123), Categories(4, fixed=2), Range(0, 1, step=0.5)))
    assert {tuple(row) for row in draws(space)} == {(0.123, 2, 0), (0.123, 2, 0.5), (0.123, 2, 1)}
    assert space.size == 3


def test_settings_are_moved_onto_a_mixture_that_must_sum_to_one():
    space = Space((Range(0, 1),) * 3, (Constraint((1, 1, 1), 1), Constraint((-1, -1, -1), -1)))
    values = draws(space)
    assert space.allows(values).mean() > 0.3
    assert values[space.allows(values)].sum(axis=1) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("seed", range(25))
def test_satisfiability_agrees_with_trying_every_setting(seed):
    rng = np.random.default_rng(seed)
    constraints = tuple(Constraint(tuple(rng.integers(-3, 4, 3)), float(rng.integers(-4, 3))) for _ in range(3))
    space = Space((Range(0, 1.5, step=0.5),) * 3, constraints)
    every = product([0, 0.5, 1, 1.5], repeat=3)
    assert space.is_satisfiable() == any(all(np.dot(c.weights, x) <= c.bound for c in constraints) for x in every)
