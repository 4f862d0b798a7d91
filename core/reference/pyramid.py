"""The pyramid, with all its levels end to end in one array."""

import numpy as np
from numpy.typing import NDArray

from haarware.media.pictures import Grey, as_grey
from haarware.reference.simd import convert, load, shuffle, store
from haarware.runtime.kernel import bare_kernel, inlined

# Kernels read and write whole vectors, and so a little past the end of a row.
PADDING = 32
_NEXT_WEIGHTS = np.array([1, 3, 5, 7] * 4, np.uint16)


def shrink(picture: Grey) -> Grey:
    """Return the next pyramid level: four pixels for every five, in both directions."""
    picture = as_grey(picture)
    height, width = (side * 4 // 5 for side in picture.shape)
    pixels = build_pyramid(picture, 2, picture.size + height * width)
    return pixels[picture.size : -PADDING].reshape(height, width).copy()


def build_pyramid(picture: Grey, levels: int, size: int) -> NDArray[np.uint8]:
    """Return the first `levels` levels, which hold `size` pixels in all, and the padding."""
    pixels = np.empty(size + PADDING, np.uint8)
    pixels[: picture.size] = picture.reshape(-1)
    height, width = picture.shape
    _fill_levels(pixels, width, height, levels, np.empty(width + PADDING, np.uint8))
    return pixels


@bare_kernel
def _fill_levels(
    pixels: NDArray[np.uint8], width: int, height: int, levels: int, row: NDArray[np.uint8]
) -> None:
    source = 0
    for _ in range(levels - 1):
        target = source + width * height
        for y in range(height * 4 // 5):
            _blend_rows(pixels, source + (y + (y >> 2)) * width, width, 2 * (y & 3) + 1, row)
            _shrink_row(row, pixels, target + y * (width * 4 // 5), width * 4 // 5)
        source, width, height = target, width * 4 // 5, height * 4 // 5


@inlined
def _blend_rows(
    pixels: NDArray[np.uint8], start: int, width: int, weight: int, row: NDArray[np.uint8]
) -> None:
    for x in range(0, width, 32):
        upper = convert(load(pixels, start + x, 32), np.uint16)
        lower = convert(load(pixels, start + width + x, 32), np.uint16)
        store(row, x, convert((upper * (8 - weight) + lower * weight + 4) >> 3, np.uint8))


@inlined
def _shrink_row(row: NDArray[np.uint8], pixels: NDArray[np.uint8], start: int, width: int) -> None:
    weights = load(_NEXT_WEIGHTS, 0, 16)
    for step in range((width + 15) // 16):
        low, high = load(row, 20 * step, 16), load(row, 20 * step + 10, 16)
        left = convert(shuffle(low, high, "0 1 2 3 5 6 7 8 16 17 18 19 21 22 23 24"), np.uint16)
        right = convert(shuffle(low, high, "1 2 3 4 6 7 8 9 17 18 19 20 22 23 24 25"), np.uint16)
        blended = (left * 8 + (right - left) * weights + 4) >> 3
        store(pixels, start + 16 * step, convert(blended, np.uint8))
