"""A picture of the disparity before and after tuning."""

from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike

from surefoot_apps.stereo.matcher import bad_pixels, wrong
from surefoot_apps.stereo.scene import Disparity, Scene

PANEL_WIDTH = 480
RED = (40, 40, 230)  # blue, green, red, as OpenCV writes them


def save_picture(path: Path, scene: Scene, before: Disparity, after: Disparity) -> None:
    """A PNG of three columns: the truth over the left image, then each disparity over its bad pixels."""
    photo = cv2.cvtColor(scene.left, cv2.COLOR_RGB2BGR)
    faded = cv2.cvtColor(cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY) // 3 + 160, cv2.COLOR_GRAY2BGR)
    columns = [[_panel(_coloured(scene.truth, scene.truth), "True disparity"), _panel(photo, "Left image")]]
    for title, disparity in (("Before", before), ("After", after)):
        marked = faded.copy()
        marked[wrong(disparity, scene.truth)] = RED
        caption = f"{title}: {bad_pixels(disparity, scene.truth):.1f}% bad pixels"
        columns.append([_panel(_coloured(disparity, scene.truth), title), _panel(marked, caption)])
    path.write_bytes(cv2.imencode(".png", np.hstack([np.vstack(column) for column in columns]))[1].tobytes())


def _coloured(disparity: Disparity, truth: Disparity) -> MatLike:
    """On the truth's scale, so that the panels compare; black where unknown."""
    levels = np.interp(np.nan_to_num(disparity), [np.nanmin(truth), np.nanmax(truth)], [0, 255])
    image = cv2.applyColorMap(levels.astype(np.uint8), cv2.COLORMAP_VIRIDIS)
    image[np.isnan(disparity)] = 0
    return image


def _panel(image: MatLike, caption: str) -> MatLike:
    size = (PANEL_WIDTH, max(1, PANEL_WIDTH * image.shape[0] // image.shape[1]))
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    framed = cv2.copyMakeBorder(small, 32, 4, 4, 4, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    return cv2.putText(framed, caption, (6, 23), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (0, 0, 0), 1, cv2.LINE_AA)
