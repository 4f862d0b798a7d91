"""Hits to boxes, by the rule in `docs/arithmetic.md`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.runtime.kernel import bare_kernel, inlined

SCALE_BITS = 12
MAX_LEVEL = 47
LEVEL_SCALES = tuple((5**level << SCALE_BITS) // 4**level for level in range(MAX_LEVEL + 1))
JOIN_LEVELS = 2

_SCALES = np.array(LEVEL_SCALES, np.int64)
_HALF = 1 << (SCALE_BITS - 1)

Longs = NDArray[np.int64]


class Box(NamedTuple):
    """An object, in pixels from the picture's top left. A higher score is surer."""

    x: int
    y: int
    width: int
    height: int
    score: int


def group_hits(hits: ArrayLike, window: Size, *, min_score: int = 0) -> list[Box]:
    """Group rows of (level, x, y, score), in any order, into boxes, the highest score first."""
    rows = np.asarray(hits, np.int64)
    if not rows.size:
        return []
    level, x, y, scores = rows.T
    if rows.min() < 0 or rows.max() > 0xFFFF or level.max() > MAX_LEVEL or not scores.all():
        raise InputError("a hit's level, position or score is out of range")
    keys = level << 32 | y << 16 | x
    order = keys.argsort(kind="stable")
    keys, scores = keys[order], scores[order]
    boxes = np.empty((len(rows), 5), np.int64)
    count = _group(keys, scores, (-scores).argsort(kind="stable"), *window, boxes)
    kept = [Box(*box) for box in boxes[:count].tolist() if box[4] >= min_score]
    return sorted(kept, key=lambda box: -box.score)


@bare_kernel
def _group(keys: Longs, scores: Longs, seeds: Longs, width: int, height: int, boxes: Longs) -> int:
    """Fill `boxes`, and return how many. A hit that has been taken gets a score of zero.

    `keys` are sorted, so each seed searches out the hits under it and never visits the rest.
    """
    count = 0
    for seed in seeds:
        if not scores[seed]:
            continue
        left, top, right, bottom = _edges(keys[seed], width, height)
        total = sum_left = sum_top = sum_right = sum_bottom = 0
        for level in range(keys[0] >> 32, (keys[-1] >> 32) + 1):
            first_x, last_x = _positions_centred_in(left, right, level, width)
            first_y, last_y = _positions_centred_in(top, bottom, level, height)
            index = _search(keys, level << 32 | first_y << 16 | first_x)
            while index < len(keys) and keys[index] <= (level << 32 | last_y << 16 | last_x):
                x = keys[index] & 0xFFFF
                if not first_x <= x <= last_x:
                    row = (keys[index] >> 16) + (x > last_x)
                    index = _search(keys, row << 16 | first_x)
                    continue
                hit = _edges(keys[index], width, height)
                across = abs(hit[0] + hit[2] - left - right)
                down = abs(hit[1] + hit[3] - top - bottom)
                if across <= right - left and down <= bottom - top:
                    score, scores[index] = scores[index], 0
                    close = 2 * across <= right - left and 2 * down <= bottom - top
                    if close and abs(level - (keys[seed] >> 32)) <= JOIN_LEVELS:
                        total += score
                        sum_left += score * hit[0]
                        sum_top += score * hit[1]
                        sum_right += score * hit[2]
                        sum_bottom += score * hit[3]
                index += 1
        x, y = (sum_left + total // 2) // total, (sum_top + total // 2) // total
        boxes[count, 0], boxes[count, 2] = x, (sum_right + total // 2) // total - x
        boxes[count, 1], boxes[count, 3] = y, (sum_bottom + total // 2) // total - y
        boxes[count, 4] = total
        count += 1
    return count


@inlined
def _edges(key: int, width: int, height: int) -> tuple[int, int, int, int]:
    """A hit's left, top, right and bottom in the frame."""
    x, y, scale = key & 0xFFFF, key >> 16 & 0xFFFF, _SCALES[key >> 32]
    return (
        x * scale + _HALF >> SCALE_BITS,
        y * scale + _HALF >> SCALE_BITS,
        (x + width) * scale + _HALF >> SCALE_BITS,
        (y + height) * scale + _HALF >> SCALE_BITS,
    )


@inlined
def _positions_centred_in(low: int, high: int, level: int, side: int) -> tuple[int, int]:
    """Bound, with room for rounding, the positions of windows centred from `low` to `high`."""
    first = (low << SCALE_BITS) // _SCALES[level] - side // 2 - 2
    last = (high << SCALE_BITS) // _SCALES[level] - side // 2 + 2
    return min(max(first, 0), 0xFFFF), min(max(last, 0), 0xFFFF)


@inlined
def _search(keys: Longs, key: int) -> int:
    """`np.searchsorted`, which a bare kernel cannot call."""
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low
