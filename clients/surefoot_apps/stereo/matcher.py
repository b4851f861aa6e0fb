"""OpenCV's semi-global matcher under a set of settings, and the score of its result."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from surefoot_apps.stereo.scene import BadInput, Disparity, Scene

MODES = {
    "sgbm": cv2.STEREO_SGBM_MODE_SGBM,
    "hh": cv2.STEREO_SGBM_MODE_HH,
    "3way": cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    "hh4": cv2.STEREO_SGBM_MODE_HH4,
}
CHANNELS = ("colour", "grey")
LARGEST_PENALTY = 2**15 - 1  # the matcher adds costs up in 16 bits
TOLERANCE = 1.0  # pixels of disparity


@dataclass(frozen=True)
class Settings:
    """The defaults follow OpenCV's reference, wherever it suggests a value or a range."""

    block_size: int = 5
    p1: float = 8.0  # the cost of a disparity step of one, per channel and pixel of the block
    p2_ratio: float = 4.0  # the cost of a larger step, as a multiple of that
    pre_filter_cap: int = 63
    uniqueness: int = 10
    speckle_window: int = 100
    speckle_range: int = 2
    left_right_difference: int = 1
    mode: str = "sgbm"
    channels: str = "colour"

    def __post_init__(self) -> None:
        # OpenCV would quietly use other values in place of these.
        if self.block_size < 1 or self.block_size % 2 == 0:
            raise BadInput(f"the block size must be odd and positive, not {self.block_size}")
        if not (0 < self.p1 < np.inf and 1 < self.p2_ratio < np.inf):
            raise BadInput(f"p1 must be above 0 and the p2 ratio above 1, not {self.p1} and {self.p2_ratio}")

    def penalties(self) -> tuple[int, int]:
        """OpenCV's P1 and P2."""
        p1 = self.p1 * (1 if self.channels == "grey" else 3) * self.block_size**2
        return round(p1), round(p1 * self.p2_ratio)


def match(scene: Scene, settings: Settings) -> Disparity:
    """The disparity of every pixel of the left image."""
    # The matcher skips as many columns as it has disparities to search, so give it that many to spare.
    margin = 16 * (int(np.nanmax(scene.truth)) // 16 + 1)
    images = [cv2.copyMakeBorder(i, 0, 0, margin, 0, cv2.BORDER_REPLICATE) for i in (scene.left, scene.right)]
    if settings.channels == "grey":
        images = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in images]
    p1, p2 = settings.penalties()
    matcher = cv2.StereoSGBM.create(
        numDisparities=margin,
        blockSize=settings.block_size,
        P1=p1,
        P2=p2,
        disp12MaxDiff=settings.left_right_difference,
        preFilterCap=settings.pre_filter_cap,
        uniquenessRatio=settings.uniqueness,
        speckleWindowSize=settings.speckle_window,
        speckleRange=settings.speckle_range,
        mode=MODES[settings.mode],
    )
    sixteenths = matcher.compute(images[0], images[1])[:, margin:]
    return fill_holes(sixteenths.astype(np.float32) / 16, sixteenths < 0)


def fill_holes(disparity: Disparity, holes: NDArray[np.bool_]) -> Disparity:
    """Give each hole the farther of its two neighbours in the row, since most holes are hidden background."""
    width = disparity.shape[1]
    columns = np.arange(1, width + 1)
    padded = np.pad(disparity, ((0, 0), (1, 1)), constant_values=np.nan)
    before = np.maximum.accumulate(np.where(holes, 0, columns), axis=1)
    after = np.minimum.accumulate(np.where(holes, width + 1, columns)[:, ::-1], axis=1)[:, ::-1]
    return np.fmin(np.take_along_axis(padded, before, axis=1), np.take_along_axis(padded, after, axis=1))


def wrong(disparity: Disparity, truth: Disparity) -> NDArray[np.bool_]:
    """Where the truth is known, and the disparity is missing or off by more than `TOLERANCE`."""
    return np.where(np.abs(disparity - truth) <= TOLERANCE, False, np.isfinite(truth))


def bad_pixels(disparity: Disparity, truth: Disparity) -> float:
    """The percentage of the pixels with known truth that are wrong."""
    return float(100 * wrong(disparity, truth).sum() / np.isfinite(truth).sum())
