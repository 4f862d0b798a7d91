"""Windows for a network to learn from.

A network seizes on any mark that only one side bears, so `weather` treats objects and background
alike.
"""

import numpy as np
from numpy.typing import NDArray

from haarware.geometry import Size
from haarware.media.pictures import Grey
from haarware.runtime.kernel import bare_kernel
from haarware.train.data.bags import Variety
from haarware.train.data.rendering import Light, degrade, pose, smooth, to_grey

HARDSHIP = 0.12
# How far a window that the cascade passes is from its object, in pixels and in levels.
PLACE_SPREAD, MAX_PLACE = 1.2, 3.2
LEVEL_SPREAD, MAX_LEVEL = 0.65, 1.7
# A finer level has more windows, which outvote the others; this keeps boxes at the labels' size.
ZOOM = 0.94
# Shrinking blurs, so a level deep in the pyramid is this much softer than the picture.
PYRAMID_BLUR = 0.15
CUT_OFF = 0.12


def frame_objects(
    tiles: Grey, window: Size, rng: np.random.Generator, variety: Variety
) -> tuple[Light, NDArray[np.float32]]:
    """A window near each object, and the pixels across, pixels down and levels to the object."""
    count = len(tiles)
    offset = rng.normal(0, PLACE_SPREAD, (count, 2)).clip(-MAX_PLACE, MAX_PLACE)
    levels = rng.normal(0.1, LEVEL_SPREAD, count).clip(-MAX_LEVEL, MAX_LEVEL)
    canvas = Size(window.width + 2, window.height + 2)
    light = pose(
        tiles,
        canvas,
        ZOOM * 1.25**levels,
        offset,
        rng,
        mirror=variety.mirror,
        tilted=variety.tilted,
    )
    blur = rng.uniform(-0.3, 1, (count, 1, 1)).clip(0).astype(np.float32) * PYRAMID_BLUR
    light = np.ascontiguousarray(smooth(light, blur, 1)[:, 1:-1, 1:-1])
    return light, np.column_stack([offset, levels]).astype(np.float32)


def weather(light: Light, rng: np.random.Generator, border: int) -> Grey:
    """Degrade windows, and let some cross a picture's edges by up to `border` pixels."""
    pixels = to_grey(degrade(light, rng, HARDSHIP))
    cut = (rng.random((len(pixels), 1)) < CUT_OFF) & (rng.random((len(pixels), 4)) < 0.5)
    _repeat_edges(pixels, rng.integers(border + 1, size=cut.shape) * cut)
    return pixels


@bare_kernel
def _repeat_edges(pixels: Grey, margins: NDArray[np.int64]) -> None:
    """Fill margins (left, top, right, bottom) as the scan's border does."""
    count, height, width = pixels.shape
    for n in range(count):
        left, top, right, bottom = margins[n, 0], margins[n, 1], margins[n, 2], margins[n, 3]
        for y in range(height if left + top + right + bottom else 0):
            row = min(max(y, top), height - 1 - bottom)
            for x in range(width):
                pixels[n, y, x] = pixels[n, row, min(max(x, left), width - 1 - right)]
