"""A cascade as the arrays that the tile kernel reads."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from haarware.model.cascade import Cascade
from haarware.model.stump import MAX_RUNNING_SCORE, Stump
from haarware.reference import tiles

Corner = tuple[int, int]


def settings_table(cascade: Cascade) -> tiles.ScanConstants:
    return tiles.ScanConstants(
        *cascade.window,
        cascade.stride,
        cascade.border,
        tiles.row_words(cascade.window.width, cascade.stride),
        cascade.contrast_shift,
        cascade.min_contrast,
        sum(stage.floor for stage in cascade.ranked_stages),
        cascade.score_shift,
        0 if cascade.ranking else cascade.score_base,
        "tilted" in cascade.extensions,
        cascade.min_contrast > 0 or not all(node.codes for node in cascade.nodes),
    )


def stump_table(cascade: Cascade) -> NDArray[np.int32]:
    """One row for each stump and each node under it, laid out as `tiles` describes."""
    settings, max_contrast = settings_table(cascade), cascade.max_contrast
    shift = cascade.threshold_shift
    stages = []
    for stage in cascade.stages:
        rows = []
        for stump in stage.stumps:
            tree = _tree_rows(
                stump, settings, shift, max_contrast, tiles.ROOT * any(stump.branches)
            )
            tree[0][tiles.COUNTS] = True
            if stump.floor is not None:
                # A tree's nodes reject nothing, so a row with no votes follows with the floor.
                tree += [[0] * tiles.STUMP_WORDS] if any(stump.branches) else []
                tree[-1][tiles.FLOOR] = stump.floor
            rows += tree
        rows[0][tiles.RESTART] = not stage.carry
        stages.append(np.array(rows, np.int64).astype(np.int32))
    # Hits are few, so they get their earlier margins by running those stages again.
    for stage_rows in stages[-len(cascade.ranked_stages) : -1]:
        again = stage_rows.copy()
        again[:, [tiles.COUNTS, tiles.RESTART, tiles.FLOOR]] = False, False, -MAX_RUNNING_SCORE
        stages.append(again)
    return np.concatenate(stages)


def _tree_rows(
    stump: Stump, settings: tiles.ScanConstants, shift: int, max_contrast: int, node: int
) -> list[list[int]]:
    row = [0] * tiles.STUMP_WORDS
    if stump.codes:
        x, y, width, height, _ = stump.rects[0]
        for step in range(4):
            row[tiles.COLUMNS + step] = tiles.corner_index(x + step * width, 0, settings)
            row[tiles.ROWS + step] = (y + step * height) * settings.row_words
        row[tiles.CODES : tiles.CODES + 8], row[tiles.EXTRA] = stump.codes, True
    else:
        largest = max(stump.largest_feature << shift, abs(stump.threshold) * max_contrast)
        wide, edges = largest >= 2**31 or node > 0, _edges(stump)
        start = tiles.tilted_start(settings) * stump.tilted
        for index, ((minus, plus), weight) in enumerate(edges):
            row[tiles.PLUS + index] = start + tiles.corner_index(*plus, settings)
            row[tiles.MINUS + index] = start + tiles.corner_index(*minus, settings)
            row[tiles.WEIGHT + index] = weight if wide else weight << shift
        row[tiles.EDGES], row[tiles.EXTRA] = len(edges), wide
    row[tiles.THRESHOLD], row[tiles.SHIFT] = stump.threshold, shift
    row[tiles.BELOW], row[tiles.OTHERWISE] = stump.votes
    row[tiles.FLOOR], row[tiles.NODE] = -MAX_RUNNING_SCORE, node
    rows = [row]
    for word, branch in zip((tiles.NEXT_BELOW, tiles.NEXT_OTHERWISE), stump.branches, strict=True):
        if branch:
            row[word] = node + len(rows)
            rows += _tree_rows(branch, settings, shift, max_contrast, row[word])
    return rows


def _edges(stump: Stump) -> list[tuple[tuple[Corner, Corner], int]]:
    """Write a feature as weighted differences of two corners of the integral image.

    A rectangle is two such edges, and neighbours share one, which saves reads.
    """
    down: Counter[tuple[Corner, Corner]] = Counter()
    across: Counter[tuple[Corner, Corner]] = Counter()
    for x, y, width, height, weight in stump.rects:
        # The corners that lie a width, a height and both from the first.
        if stump.tilted:
            wide, high = (x + width, y + width), (x - height, y + height)
        else:
            wide, high = (x + width, y), (x, y + height)
        both = wide[0] + high[0] - x, wide[1] + high[1] - y
        down[wide, both] += weight
        down[(x, y), high] -= weight
        across[high, both] += weight
        across[(x, y), wide] -= weight
    return list(min(down, across, key=len).items())
