"""A cascade as the arrays that the tile kernel reads."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from haarware.model.cascade import MAX_RUNNING_SCORE, Cascade, Rect
from haarware.reference import tiles

Corner = tuple[int, int]


def settings_table(cascade: Cascade) -> tiles.Settings:
    return tiles.Settings(
        *cascade.window,
        cascade.stride,
        cascade.border,
        tiles.row_words(cascade.window.width, cascade.stride),
        cascade.contrast_shift,
        cascade.min_contrast,
        cascade.final_floor,
        cascade.score_shift,
        cascade.score_base,
    )


def stump_table(cascade: Cascade) -> NDArray[np.int32]:
    """One row for each stump, laid out as `tiles` describes."""
    settings = settings_table(cascade)
    shift, max_contrast = cascade.threshold_shift, cascade.max_contrast
    rows = []
    for stage in cascade.stages:
        for number, stump in enumerate(stage.stumps):
            row = [0] * tiles.STUMP_WORDS
            largest = max(
                _largest_feature(stump.rects) << shift, abs(stump.threshold) * max_contrast
            )
            wide = largest >= 2**31
            edges = _edges(stump.rects)
            for index, ((minus, plus), weight) in enumerate(edges):
                row[tiles.PLUS + index] = tiles.corner_index(*plus, settings)
                row[tiles.MINUS + index] = tiles.corner_index(*minus, settings)
                row[tiles.WEIGHT + index] = weight if wide else weight << shift
            row[tiles.EDGES], row[tiles.WIDE] = len(edges), wide
            row[tiles.THRESHOLD], row[tiles.SHIFT] = stump.threshold, shift
            row[tiles.BELOW], row[tiles.OTHERWISE] = stump.votes
            row[tiles.FLOOR] = -MAX_RUNNING_SCORE if stump.floor is None else stump.floor
            row[tiles.RESTART] = number == 0 and not stage.carry
            rows.append(row)
    return np.array(rows, np.int64).astype(np.int32)


def _largest_feature(rects: Iterable[Rect]) -> int:
    """A bound on the magnitude of a feature."""
    areas = [rect.weight * rect.width * rect.height for rect in rects]
    return 255 * max(sum(a for a in areas if a > 0), -sum(a for a in areas if a < 0))


def _edges(rects: Iterable[Rect]) -> list[tuple[tuple[Corner, Corner], int]]:
    """Write a feature as weighted differences of two corners of the integral image.

    A rectangle is two such edges, and neighbours share one, which saves reads.
    """
    upright: Counter[tuple[Corner, Corner]] = Counter()
    level: Counter[tuple[Corner, Corner]] = Counter()
    for left, top, width, height, weight in rects:
        right, bottom = left + width, top + height
        upright[(right, top), (right, bottom)] += weight
        upright[(left, top), (left, bottom)] -= weight
        level[(left, bottom), (right, bottom)] += weight
        level[(left, top), (right, top)] -= weight
    return list(min(upright, level, key=len).items())
