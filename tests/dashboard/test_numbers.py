"""Numbers as the pages write them, and the grids that plots are drawn on."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import surefoot
from surefoot_apps.dashboard.dimensions import Numbers
from surefoot_apps.dashboard.rendering import chance, number, percent


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.floats(-1e100, 1e100), st.floats(0, 1e100))
def test_a_written_number_is_true_to_its_scale(value, scale):
    error = abs(float(number(value, scale)) - value)
    assert error <= max(0.0051 * (scale or abs(value)), 1e-14 * abs(value), 1e-322)
    assert (float(number(value, scale)) == 0) == (value == 0)


def test_a_small_chance_is_not_written_as_none():
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
    assert [chance(probability) for probability in (0, 0.5, 1)] == ["<1%", "50%", ">99%"]


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [
        (surefoot.Float(0, 0.3, step=0.1), [0, 0.1, 0.2, 0.3]),
        (surefoot.Float(1e-4, 1, log=True), [1e-4, 1e-3, 1e-2, 0.1, 1]),
        (surefoot.Int(1, 6, step=2), [1, 3, 5]),
        (surefoot.Int(1, 256, log=True), [1, 4, 16, 64, 256]),
    ],
)
def test_a_grid_holds_only_allowed_values(parameter, expected):
    grid = Numbers("x", parameter).grid(5)
    assert grid == pytest.approx(expected)
    assert parameter.low <= grid[0] and grid[-1] <= parameter.high
