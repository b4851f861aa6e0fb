"""The suite, in two halves: the search is tuned on `TUNE` alone, and `HELD_OUT` shows whether that carries over.

Changing a problem makes its stored curves meaningless. Add a new one instead.
"""

from collections.abc import Callable, Iterable
from functools import partial

from benchmarks.suite.problem import Problem, blind, flaky
from benchmarks.suite.problems.functions import bbob, branin, hartmann, island, mixed, scarce
from benchmarks.suite.problems.gym import ANT, BIPED, CHEETAH, HOPPER, oscillator
from benchmarks.suite.problems.quadruped import quadruped
from benchmarks.suite.problems.stereo import stereo

FromSeed = Callable[[int], Problem]

TUNE: dict[str, FromSeed] = {
    "quadruped": quadruped,
    "cheetah": partial(oscillator, CHEETAH),
    "rosenbrock": partial(bbob, 8),
    "ellipsoid": partial(bbob, 10),
    "rastrigin": partial(bbob, 15, noise=0.05, failing=True),
    "gallagher": partial(bbob, 21, failing=True),
    "hartmann": hartmann,
    "mixed_powers": partial(mixed, 14, floats=2, ints=2, choices=1, noise=0.1),
}

HELD_OUT: dict[str, FromSeed] = {
    "ant": partial(oscillator, ANT),
    "hopper": partial(oscillator, HOPPER),
    "stereo": stereo,
    "sphere": partial(bbob, 1, noise=0.1, failing=True),
    "step_ellipsoid": partial(bbob, 7, failing=True),
    "sharp_ridge": partial(bbob, 13),
    "schaffers": partial(bbob, 17, noise=0.05),
    "branin": branin,
    "mixed_rosenbrock": partial(mixed, 9, floats=2, ints=2, choices=2),
}

HALVES = {"tune": TUNE, "held_out": HELD_OUT}

# The starting gait draws 10 W and tilts 0.04 rad; the fastest gaits draw over 50 W and tilt 0.15 rad.
VARIANTS: dict[str, FromSeed] = {"quadruped_limited": partial(quadruped, limits={"power": 25.0, "tilt": 0.08})}

# For the mechanisms that the two halves seldom call on.
FLAKY: dict[str, FromSeed] = {
    f"flaky_{name}": partial(flaky, TUNE[name], 0.15) for name in ("quadruped", "rosenbrock", "gallagher", "hartmann")
}
PEAKS: dict[str, FromSeed] = {
    f"{name}_{size}d": partial(mixed, function, floats=size, ints=0, choices=0)
    for name, function, size in (("gallagher", 22, 2), ("rastrigin", 15, 2), ("schwefel", 20, 3), ("gallagher", 21, 4))
}
BRINK: dict[str, FromSeed] = {"biped": partial(oscillator, BIPED)} | {
    f"island_{size}d_{percent}": partial(island, size=size, width=percent / 100)
    for size, percent in ((4, 8), (6, 30), (15, 10), (15, 20))
}
HUNT: dict[str, FromSeed] = {"blind_biped": partial(blind, BRINK["biped"])} | {
    f"{shape}_{size}d": partial(scarce, size=size, shape=shape)
    for shape, size in (("ball", 3), ("ball", 12), ("slab", 6), ("corner", 8))
}

PROBLEMS = TUNE | HELD_OUT | VARIANTS | FLAKY | PEAKS | BRINK | HUNT

# Four that differ in kind, for the runs with trials in flight, wild readings, a budget, or thousands of trials.
VARIED = ("quadruped", "cheetah", "ellipsoid", "rastrigin")

GROUPS: dict[str, Iterable[str]] = {**HALVES, "varied": VARIED}


def expand(names: Iterable[str]) -> list[str]:
    """Problem names, with each group's name replaced by its members."""
    return [member for name in names for member in GROUPS.get(name, [name])]
