"""A rectified stereo pair with its true disparity."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

Disparity = NDArray[np.floating]


class BadInput(ValueError):
    """The files are no stereo pair with ground truth, or the settings make no sense."""


@dataclass(frozen=True)
class Scene:
    left: MatLike  # RGB
    right: MatLike
    truth: Disparity  # of the left image, in pixels; NaN where unknown


def motorcycle() -> Scene:
    """The pair that ships with scikit-image, from the Middlebury 2014 data set (Scharstein et al.)."""
    from skimage.data import stereo_motorcycle  # slow to import, and a job on the user's own pair has no use for it

    left, right, truth = stereo_motorcycle()  # type: ignore[no-untyped-call]
    return Scene(left, right, _mark_unknown(truth))


def read_scene(left: Path, right: Path, truth: Path, truth_scale: float = 1.0) -> Scene:
    """Read three image files. The truth file holds disparity times `truth_scale`, and 0 or infinity where unknown."""
    scene = Scene(
        _read(left, cv2.IMREAD_COLOR_RGB),
        _read(right, cv2.IMREAD_COLOR_RGB),
        _mark_unknown(_read(truth, cv2.IMREAD_ANYDEPTH) / truth_scale),
    )
    height, width = scene.left.shape[:2]
    for path, image in ((right, scene.right), (truth, scene.truth)):
        if image.shape[:2] != (height, width):
            raise BadInput(f"{path} is {image.shape[1]} x {image.shape[0]} pixels, but {left} is {width} x {height}")
    if np.isnan(scene.truth).all():
        raise BadInput(f"{truth} holds no known disparity: every pixel is 0 or infinite")
    if (largest := np.nanmax(scene.truth)) >= width:
        raise BadInput(f"{truth} holds a disparity of {largest:g} in an image {width} wide: check the truth scale")
    return scene


def _read(path: Path, flags: int) -> MatLike:
    if not path.is_file():
        raise BadInput(f"{path} is not a file")
    image = cv2.imread(str(path), flags)
    if image is None:
        raise BadInput(f"{path} is not an image that OpenCV can read")
    return image


def _mark_unknown(truth: NDArray[np.number]) -> Disparity:
    return np.where(np.isfinite(truth) & (truth > 0), truth, np.nan).astype(np.float32)
