"""Pixels of more than eight bits, brought to eight by one rule for pictures, arrays and video."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from haarware.errors import InputError

LEVELS = 2**16
# What eight-bit pixels are multiplied by when they are saved with 8, 10, 12, 14 or 16 bits.
WIDENINGS = (1, 4, 16, 64, 256, 257)
SAMPLES = 2**18
# A step of the sensor becomes at most this many of ours, so that a blank scene stays blank.
MAX_GAIN = 4
# An unused run of levels keeps at most this share of the middle half of those in use.
MAX_GAP = 1 / 4


def to_eight_bits(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Stretch the levels that the scene uses over 0 to 255. A fourth channel is opacity.

    Files seldom say how many of their bits count, or where black is, so only the pixels can tell.
    A picture that was merely widened from eight bits gets those back.
    """
    if pixels.min(initial=0) < 0 or pixels.max(initial=0) >= LEVELS:
        raise InputError("pixels outside 0 to 65535 have no agreed brightness")
    if pixels.shape[2:] == (4,):
        opacity = pixels[:, :, 3].astype(np.uint32) * 255 // _full_scale(pixels[:, :, 3])
        return np.dstack([to_eight_bits(pixels[:, :, :3]), opacity.astype(np.uint8)])
    brightest = int(pixels.max(initial=0))
    for factor in WIDENINGS:
        if brightest <= 255 * factor and not (pixels % factor).any():
            return np.asarray(pixels // factor, np.uint8)
    return np.asarray(_stretch(np.unique(_without_specks(pixels)))[pixels])


def _full_scale(pixels: NDArray[Any]) -> int:
    return (1 << max(int(pixels.max(initial=0)).bit_length(), 8)) - 1


def _without_specks(pixels: NDArray[Any]) -> NDArray[Any]:
    """Sample medians of three along the diagonal, which no hot pixel, row or column survives."""
    if min(pixels.shape[:2]) < 16:
        return pixels
    step = math.isqrt(pixels.size // SAMPLES) + 1
    a, b, c = (pixels[n : n - 5 : step, n : n - 5 : step] for n in (0, 2, 4))
    return np.asarray(np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c)))


def _stretch(used: NDArray[Any]) -> NDArray[np.uint8]:
    """A table that is linear over the used levels, but closes wide gaps, as below a hot spot."""
    gaps = np.diff(used.astype(np.float64))
    step = gaps.min(initial=LEVELS)
    lower, upper = np.percentile(used, (25, 75), method="nearest")
    places = np.cumsum([0.0, *np.minimum(gaps, max(MAX_GAP * (upper - lower), step))])
    places *= min(255 / max(places[-1], 1), MAX_GAIN / step)
    places += (255 - places[-1]) * used[0] / LEVELS  # A blank white frame stays white.
    return np.asarray(np.interp(np.arange(LEVELS), used, places).round(), np.uint8)
