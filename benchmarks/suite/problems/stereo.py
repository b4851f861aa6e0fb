"""OpenCV's semi-global matcher on a small copy of the motorcycle pair. The reward is minus the bad pixels, in %."""

from dataclasses import asdict
from functools import cache

import cv2

from benchmarks.suite.problem import Choice, Float, Int, Parameters, Params, Problem, Reading
from surefoot_apps.stereo.matcher import CHANNELS, MODES, Settings, bad_pixels, match
from surefoot_apps.stereo.scene import Scene, motorcycle

SHRINK = 3
PARAMETERS: Parameters = {
    "block_size": Int(1, 11, step=2),
    "p1": Float(0.25, 32.0, log=True),
    "p2_ratio": Float(1.2, 16.0, log=True),
    "pre_filter_cap": Int(15, 63),
    "uniqueness": Int(0, 30),
    "speckle_window": Int(0, 200),
    "speckle_range": Int(1, 8),
    "left_right_difference": Int(1, 8),
    "mode": Choice(tuple(MODES)),
    "channels": Choice(CHANNELS),
}


def stereo(seed: int) -> Problem:
    """The same pair for every seed, starting from OpenCV's documented settings."""
    cv2.setNumThreads(1)
    scene = _small_scene()

    def truth(params: Params) -> Reading:
        return Reading(-bad_pixels(match(scene, Settings(**params)), scene.truth))

    return Problem(
        PARAMETERS,
        asdict(Settings()),
        first_is_start=True,
        noisy=False,
        measure=lambda params, _: truth(params),
        truth=truth,
        floor=-100.0,
    )


@cache
def _small_scene() -> Scene:
    full = motorcycle()
    left, right = (
        cv2.resize(image[:498], None, fx=1 / SHRINK, fy=1 / SHRINK, interpolation=cv2.INTER_AREA)
        for image in (full.left, full.right)
    )
    return Scene(left, right, full.truth[1:498:SHRINK, 1::SHRINK] / SHRINK)
