"""Test functions. The reward is minus the gap to the optimum, so 0 is the best."""

from collections.abc import Callable

import ioh
import numpy as np
from numpy.typing import NDArray

from benchmarks.suite.problem import Choice, Float, Int, Parameters, Params, Problem, Reading, sample, sample_until

Array = NDArray[np.float64]

CLEARANCE = 2.0  # from the optimum to each of the two planes beyond which trials fail
LEVELS = 4  # of a choice
SCARCE = 0.03


def bbob(function: int, seed: int, noise: float = 0.0, failing: bool = False) -> Problem:
    """A 15-D BBOB function; the seed picks the instance. `noise` is relative, as in BBOB's noisy suite."""
    gap, optimum = _instance(function, seed, 15)
    rng = np.random.default_rng([function, seed])
    # Planes parallel to the line from the centre to the optimum cut off about 43% of the space, wherever that is.
    normals = np.linalg.qr(np.column_stack([optimum, rng.normal(size=(15, 2))])).Q[:, 1:]

    def evaluate(x: Array) -> float | None:
        return None if failing and ((x - optimum) @ normals).max() > CLEARANCE else gap(x)

    parameters = {f"x{i}": Float(-5.0, 5.0) for i in range(15)}
    return _problem(parameters, lambda params: evaluate(_vector(parameters, params)), rng, relative_noise=noise)


def mixed(function: int, seed: int, floats: int, ints: int, choices: int, noise: float = 0.0) -> Problem:
    """A BBOB function with some coordinates on a grid, and some named in no order. The optimum stays within reach."""
    gap, optimum = _instance(function, seed, floats + ints + choices)
    rng = np.random.default_rng([function, seed])
    parameters: dict[str, Float | Int | Choice] = {f"x{i}": Float(-5.0, 5.0) for i in range(floats)}
    coordinates: dict[str, dict[int | str, float]] = {}
    for i in range(floats, floats + ints):
        parameters[f"x{i}"] = Int(0, 9)
        coordinates[f"x{i}"] = {level: level - 5 + optimum[i] % 1 for level in range(10)}
    for i in range(floats + ints, len(optimum)):
        options = tuple("abcdefgh"[:LEVELS])
        parameters[f"x{i}"] = Choice(options)
        places = (optimum[i] + 4 + 8 * rng.permutation(LEVELS) / LEVELS) % 8 - 4
        coordinates[f"x{i}"] = dict(zip(options, places, strict=True))

    def evaluate(params: Params) -> float:
        return gap(np.array([coordinates[n][params[n]] if n in coordinates else params[n] for n in parameters]))

    return _problem(parameters, evaluate, rng, relative_noise=noise)


def hartmann(seed: int) -> Problem:
    """Hartmann's 6-D function, which has a deep second basin."""
    depths = np.array([1.0, 1.2, 3.0, 3.2])
    widths = np.array(
        [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
    )
    centres = 1e-4 * np.array(
        [
            [1312, 1696, 5569, 124, 8283, 5886],
            [2329, 4135, 8307, 3736, 1004, 9991],
            [2348, 1451, 3522, 2883, 3047, 6650],
            [4047, 8828, 8732, 5743, 1091, 381],
        ]
    )
    parameters = {f"x{i}": Float(0.0, 1.0) for i in range(6)}

    def evaluate(params: Params) -> float:
        return float(3.32237 - depths @ np.exp(-(widths * (_vector(parameters, params) - centres) ** 2).sum(axis=1)))

    return _problem(parameters, evaluate, np.random.default_rng(seed))


def branin(seed: int) -> Problem:
    """Branin's 2-D function, with added noise."""

    def evaluate(params: Params) -> float:
        x, y = params["x0"], params["x1"]
        valley = y - 5.1 * (x / (2 * np.pi)) ** 2 + 5 * x / np.pi - 6
        return float(valley**2 + 10 * (1 - 1 / (8 * np.pi)) * (np.cos(x) + 1))

    parameters = {"x0": Float(-5.0, 10.0), "x1": Float(0.0, 15.0)}
    return _problem(parameters, evaluate, np.random.default_rng(seed), added_noise=0.5)


def island(seed: int, size: int, width: float) -> Problem:
    """A noisy peak near a safe start, in a region that is only `width` of a range across. All else fails.

    The region is a ball in six directions at most, and has no bounds in the others.
    """
    rng = np.random.default_rng([size, seed])
    across = np.linalg.qr(rng.normal(size=(size, size))).Q[:6]
    centre, radius, ways = rng.uniform(0.3, 0.7, size), width / 2, rng.normal(size=(2, size))
    start, peak = centre + radius * np.array([[0.5], [0.8]]) * ways / np.linalg.norm(ways, axis=1, keepdims=True)
    parameters = {f"x{i}": Float(0.0, 1.0) for i in range(size)}

    def truth(params: Params) -> Reading:
        return Reading(float(np.expm1(-(((_vector(parameters, params) - peak) / radius) ** 2).sum())))

    def measure(params: Params, rng: np.random.Generator) -> Reading | None:
        is_inside = np.linalg.norm(across @ (_vector(parameters, params) - centre)) < radius
        return Reading(rng.normal(truth(params).value, 0.02)) if is_inside else None

    first = dict(zip(parameters, start.tolist(), strict=True))
    return Problem(parameters, first, first_is_start=True, noisy=True, measure=measure, truth=truth, floor=-1.0)


def scarce(seed: int, size: int, shape: str) -> Problem:
    """A noisy peak with no start, where all but 3% of the space fails.

    What works is a `ball` in four directions at most, a thin `slab`, or the `corner` where three parameters are low.
    """
    rng = np.random.default_rng([size, seed, len(shape)])
    across, centre = np.linalg.qr(rng.normal(size=(size, size))).Q, rng.uniform(0.15, 0.85, size)
    parameters = {f"x{i}": Float(0.0, 1.0) for i in range(size)}

    def remoteness(x: Array) -> Array:
        if shape == "corner":
            return np.asarray(x[..., :3].sum(axis=-1))
        return np.asarray(np.linalg.norm((x - centre) @ across[:, : {"ball": 4, "slab": 1}[shape]], axis=-1))

    survey = rng.random((20_000, size))
    edge = np.quantile(remoteness(survey), SCARCE)
    peak = survey[remoteness(survey) < edge][0]

    def truth(params: Params) -> Reading:
        return Reading(-float(np.sqrt(np.mean((_vector(parameters, params) - peak) ** 2))))

    def measure(params: Params, rng: np.random.Generator) -> Reading | None:
        works = remoteness(_vector(parameters, params)) < edge
        return Reading(rng.normal(truth(params).value, 0.003)) if works else None

    first = sample(parameters, rng)
    return Problem(parameters, first, first_is_start=False, noisy=True, measure=measure, truth=truth, floor=-1.0)


def _instance(function: int, seed: int, dimensions: int) -> tuple[Callable[[Array], float], Array]:
    instance = ioh.get_problem(function, seed + 1, dimensions)
    return lambda x: float(instance(x.tolist()) - instance.optimum.y), np.array(instance.optimum.x)


def _vector(parameters: Parameters, params: Params) -> Array:
    return np.array([params[name] for name in parameters])


def _problem(
    parameters: Parameters,
    gap: Callable[[Params], float | None],
    rng: np.random.Generator,
    relative_noise: float = 0.0,
    added_noise: float = 0.0,
) -> Problem:
    first = sample_until(parameters, rng, lambda params: gap(params) is not None)
    floor = -max(gap(sample(parameters, rng)) or 0.0 for _ in range(200))

    def measure(params: Params, rng: np.random.Generator) -> Reading | None:
        value = gap(params)
        return None if value is None else Reading(rng.normal(-value * rng.lognormal(0.0, relative_noise), added_noise))

    def truth(params: Params) -> Reading:
        value = gap(params)
        return Reading(floor if value is None else -value)

    noisy = bool(relative_noise or added_noise)
    return Problem(parameters, first, first_is_start=False, noisy=noisy, measure=measure, truth=truth, floor=floor)
