"""The scan itself: integral image, contrast and cascade over one tile of a level at a time.

A *block* is LANES windows side by side. The live blocks are kept in a list, and each stump makes
one pass over it and then closes the gaps, so a stump's constants stay in registers and its
cost follows the number of survivors. The first stumps run on a few rows at a time, while those
are in the nearest cache; the rest run once on what is left of the whole tile.

At a stride of 2, each row of the integral image has its even corners in one half and its odd ones
in the other. A block's windows are then side by side in memory, and the stumps run as at stride 1.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarware.reference.simd import (
    Lanes,
    Pointer,
    aligned_empty,
    any_lane,
    convert,
    lane,
    load,
    lowest_bit,
    pointer,
    shuffle,
    sqrt,
    store,
    take_ticket,
    view,
    where,
)
from haarware.runtime.kernel import bare_kernel, inlined

Ints = NDArray[np.int32]

LANES = 8
# In pixels, so a tile has a quarter of the windows at a stride of 2.
TILE_WIDTH = 256
TILE_HEIGHT = 128
TILE_WINDOWS = TILE_WIDTH * TILE_HEIGHT
BAND_BLOCKS = 256
FRONT_STUMPS = 12

# A row of the integral image starts with 8 zeros, so corner 0 is the last of those.
ORIGIN = 7
# The score of a rejected window: so low that no vote lifts it to any floor, and none wraps it.
DEAD = -(2**30) - 1

# A block in the list is one cache line: its contrasts, then its scores.
SCORES, BLOCK_WORDS = LANES, 2 * LANES

# A stump's row. Its feature is the sum over EDGES of WEIGHT * (sums[PLUS] - sums[MINUS]). Unless
# it is EXTRA, both sides of its comparison fit 32 bits and the weights include the threshold shift.
# A local binary pattern has no EDGES, but the COLUMNS and ROWS of its corners, and its CODES.
PLUS, MINUS, WEIGHT = COLUMNS, ROWS, CODES = 0, 8, 16
EDGES, EXTRA, THRESHOLD, BELOW, OTHERWISE, FLOOR, RESTART, SHIFT = range(24, 32)
# Each node of a tree has a row too. It votes in the windows whose path has come to that NODE, and
# sends them on to the NEXT. A ROOT takes every window, and a lone stump is no NODE at all.
NODE, NEXT_BELOW, NEXT_OTHERWISE = range(32, 35)
# Whether the row counts as a stump that a window meets.
COUNTS = 35
STUMP_WORDS = 40
NO_NODE, ROOT = 0, 1


class ScanConstants(NamedTuple):
    width: int
    height: int
    stride: int
    border: int
    row_words: int
    contrast_shift: int
    min_contrast: int
    final_floor: int
    score_shift: int
    score_base: int
    tilted: bool
    needs_contrast: bool


class Workspace(NamedTuple):
    """One thread's memory.

    `sums` is the tile's integral image. `squares` is one row of another, of squared pixels and
    over just the rows that contrast is measured on. `places` and `blocks` are the list; a place
    is a block's top left, as an index into `sums` or `depths`. `stumps_met` is a running total.
    """

    sums: Ints
    squares: Ints
    places: Ints
    blocks: Ints
    depths: Ints
    hits: Ints
    stumps_met: NDArray[np.int64]


class Extras(NamedTuple):
    """One thread's memory for tilted features and EXTRA stumps: wide ones, patterns and trees.
    Other models have none, and numba then leaves all the code for those out of their kernel.

    `diagonals` has the two sums that make a row of the tilted integral; `paths` has the node that
    each window of the list has come to.
    """

    diagonals: Ints
    paths: Ints


def row_words(window_width: int, stride: int) -> int:
    """An odd number of 64-byte cache lines, so that rows do not evict one another."""
    return ((TILE_WIDTH + window_width + (31 if stride == 1 else 95)) // 16 | 1) * 16


def corner_index(x: int, y: int, settings: ScanConstants) -> int:
    """Where a window's corner is in the integral image, from the window's place."""
    if settings.stride == 2:
        x = x // 2 + (x & 1) * (settings.row_words // 32 * 16 + 1)
    return y * settings.row_words + x + ORIGIN


def tilted_start(settings: ScanConstants) -> int:
    """The tilted integral image follows the upright one in `sums`."""
    return (TILE_HEIGHT + settings.height) * settings.row_words


_corner_index, _tilted_start = inlined(corner_index), inlined(tilted_start)


def new_extras(settings: ScanConstants) -> Extras:
    length = settings.row_words + TILE_HEIGHT + settings.height
    return Extras(
        np.zeros((2 * settings.stride, length), np.int32), np.zeros(TILE_WINDOWS, np.int32)
    )


def new_workspace(settings: ScanConstants) -> Workspace:
    def aligned(words: int, at: int = 0) -> Ints:
        array = aligned_empty(words, np.int32, at)
        array.fill(0)
        return array

    return Workspace(
        sums=aligned(tilted_start(settings) * (1 + settings.tilted), at=ORIGIN + 1),
        squares=aligned(settings.row_words, at=ORIGIN + 1),
        places=aligned(TILE_WINDOWS // LANES),
        blocks=aligned(TILE_WINDOWS // LANES * BLOCK_WORDS),
        depths=aligned(TILE_HEIGHT * settings.row_words),
        hits=aligned(2 * TILE_WINDOWS * 4).reshape(-1, 4),
        stumps_met=np.zeros(1, np.int64),
    )


@bare_kernel
def scan_tiles(
    pixels: NDArray[np.uint8],
    tiles: NDArray[np.int64],
    tickets: NDArray[np.int64],
    stumps: Ints,
    settings: ScanConstants,
    work: Workspace,
    extras: Extras | None,
    paired: bool | None,
    counting: bool,
    depths: Ints,
) -> int:
    """Take tiles until none is left or `work.hits` is half full; return the number of hits.

    A tile is: level, first column and row of windows, columns and rows of them, index of its first
    pixel, the level's width, and the step between rows that are judged. `pixels` must go on for 32
    bytes past the last level. If `counting`, the stumps that each window meets go to
    `work.stumps_met` and, unless it is empty, to `depths`. `paired` is None at a stride of 1, so
    that numba compiles only the code for the model's stride.
    """
    found = 0
    front = min(FRONT_STUMPS, len(stumps))
    while front < len(stumps) and stumps[front, NODE] > ROOT:  # Paths last only for one run.
        front += 1
    while found <= TILE_WINDOWS:
        ticket = take_ticket(tickets)
        if ticket >= len(tiles):
            break
        level, left, top = tiles[ticket, 0], tiles[ticket, 1], tiles[ticket, 2]
        columns, rows = tiles[ticket, 3], tiles[ticket, 4]
        source, pitch = pointer(pixels, tiles[ticket, 5]), tiles[ticket, 6]
        for x in range(settings.row_words):
            work.squares[x] = 0
        row, end = -((settings.height - 1) // settings.stride), 0
        while row < rows:
            band = end
            while row < rows and end - band < BAND_BLOCKS:
                listed = columns if row >= 0 and row % tiles[ticket, 7] == 0 else 0
                y = row * settings.stride
                end = _next_row(source, pitch, y, columns, listed, settings, work, paired, end)
                if extras is not None:
                    _tilt_rows(y, columns, settings, work, extras)
                row += 1
            end = _run_stumps(stumps, 0, front, settings, work, extras, band, end, counting)
        end = _run_stumps(stumps, front, len(stumps), settings, work, extras, 0, end, counting)
        found = _collect_hits(level, left, top, settings, work, end, found)
        if counting:
            _collect_depths(left, top, columns, rows, settings, work, depths)
    return found


@inlined
def _next_row(
    source: Pointer,
    pitch: int,
    y: int,
    columns: int,
    listed: int,
    settings: ScanConstants,
    work: Workspace,
    paired: bool | None,
    end: int,
) -> int:
    """Integrate down to the foot of the windows whose top is `y`, and list `listed` of them."""
    if paired is not None:
        _integrate_two_rows(source, pitch, y + settings.height - 2, columns, settings, work)
        _slide_squares(source, pitch, y, columns, settings, work)
    end = _list_row(y, listed, settings, work, end)
    if paired is None:
        _integrate_row(source, pitch, y + settings.height - 1, columns, settings, work)
    return end


@inlined
def _collect_hits(
    level: int, left: int, top: int, settings: ScanConstants, work: Workspace, end: int, found: int
) -> int:
    for window in range(end * LANES):
        block, offset = divmod(window, LANES)
        score = work.blocks[block * BLOCK_WORDS + SCORES + offset]
        if score != DEAD:
            y, column = divmod(work.places[block] + offset, settings.row_words)
            margin = score - settings.final_floor
            work.hits[found, 0] = level
            work.hits[found, 1] = (left + column) * settings.stride - settings.border
            work.hits[found, 2] = top * settings.stride + y - settings.border
            work.hits[found, 3] = (margin >> settings.score_shift) + settings.score_base
            found += 1
    return found


@inlined
def _collect_depths(
    left: int,
    top: int,
    columns: int,
    rows: int,
    settings: ScanConstants,
    work: Workspace,
    depths: Ints,
) -> None:
    total = 0
    for row in range(rows):
        met = pointer(work.depths, row * settings.stride * settings.row_words)
        for column in range(columns if depths.size else 0):
            depths[top + row, left + column] = met[column]
        for column in range(columns):
            total += met[column]
            met[column] = 0
    work.stumps_met[0] += total


@inlined
def _running_sum(values: Lanes) -> Lanes:
    """The cumulative sum of 8 lanes, by shuffles that mostly stay within a half."""
    values = values + shuffle(values, 0, "8 0 1 2 8 4 5 6")
    values = values + shuffle(values, 0, "8 8 0 1 8 8 4 5")
    return values + shuffle(values, 0, "8 8 8 8 3 3 3 3")


@inlined
def _integrate_row(
    source: Pointer, pitch: int, y: int, columns: int, settings: ScanConstants, work: Workspace
) -> None:
    """Add pixel row `y` to the sums and squares, and drop a row of squares that is too old."""
    newest = y * pitch
    oldest = max(y - settings.height + 2, 0) * pitch
    drops = -1 if y >= settings.height - 2 else 0
    above = y * settings.row_words + ORIGIN + 1
    sum_so_far = squares_so_far = load(work.sums, 0, 8)  # Zeros.
    for x in range(0, columns + settings.width - 1, 8):
        new = convert(load(source, newest + x, 8), np.int32)
        old = convert(load(source, oldest + x, 8), np.int32) & drops
        # One running sum serves both: eight pixels need 11 bits, and their squares the other 21.
        both = _running_sum((new * new - old * old) * 2048 + new)
        sums, squares = (both & 2047) + sum_so_far, (both >> 11) + squares_so_far
        store(work.sums, above + settings.row_words + x, load(work.sums, above + x, 8) + sums)
        store(work.squares, ORIGIN + 1 + x, load(work.squares, ORIGIN + 1 + x, 8) + squares)
        last = shuffle(both, 0, "7 7 7 7 7 7 7 7")
        sum_so_far, squares_so_far = sum_so_far + (last & 2047), squares_so_far + (last >> 11)


@inlined
def _long_running_sum(values: Lanes) -> Lanes:
    """The cumulative sum of 16 lanes."""
    values = values + shuffle(values, 0, "16 0 1 2 16 4 5 6 16 8 9 10 16 12 13 14")
    values = values + shuffle(values, 0, "16 16 0 1 16 16 4 5 16 16 8 9 16 16 12 13")
    values = values + shuffle(values, 0, "16 16 16 16 3 3 3 3 16 16 16 16 11 11 11 11")
    return values + shuffle(values, 0, "16 16 16 16 16 16 16 16 7 7 7 7 7 7 7 7")


@inlined
def _last_lane(values: Lanes) -> Lanes:
    return shuffle(values, 0, "15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15")


@inlined
def _pixel_pairs(source: Pointer, pitch: int, y: int, column: int, top: int) -> tuple[Lanes, Lanes]:
    """16 even pixels of row `y` and the odd ones after them, or zeros if it is above `top`."""
    pairs = convert(view(load(source, max(y, 0) * pitch + 2 * column, 32), np.uint16), np.int32)
    pairs = pairs & (-1 if y >= top else 0)
    return pairs & 255, pairs >> 8


@inlined
def _integrate_two_rows(
    source: Pointer, pitch: int, y: int, columns: int, settings: ScanConstants, work: Workspace
) -> None:
    """At a stride of 2, add pixel rows `y` and `y + 1` to the sums."""
    above = pointer(work.sums, max(y, 0) * settings.row_words)
    upper = pointer(work.sums, (y + 1) * settings.row_words)
    lower = pointer(upper, settings.row_words)
    odds, evens = _corner_index(1, 0, settings), _corner_index(2, 0, settings)
    upper_so_far = lower_so_far = load(work.sums, 0, 16) & 0
    for x in range(0, columns + (settings.width - 1) // 2, 16):
        upper_even, upper_odd = _pixel_pairs(source, pitch, y, x, 0)
        lower_even, lower_odd = _pixel_pairs(source, pitch, y + 1, x, 0)
        # One running sum serves both rows, in 16 bits each.
        both = _long_running_sum((lower_even + lower_odd) * 65536 + upper_even + upper_odd)
        upper_sums, lower_sums = (both & 65535) + upper_so_far, (both >> 16) + lower_so_far
        even = load(above, evens + x, 16) + upper_sums
        odd = load(above, odds + x, 16) + upper_sums - upper_odd
        store(upper, evens + x, even)
        store(upper, odds + x, odd)
        store(lower, evens + x, even + lower_sums)
        store(lower, odds + x, odd + lower_sums - lower_odd)
        last = _last_lane(both)
        upper_so_far, lower_so_far = upper_so_far + (last & 65535), lower_so_far + (last >> 16)


@inlined
def _slide_squares(
    source: Pointer, pitch: int, y: int, columns: int, settings: ScanConstants, work: Workspace
) -> None:
    """At a stride of 2, move the squares down two rows, to the windows whose top is `y`."""
    odds, evens = _corner_index(1, 0, settings), _corner_index(2, 0, settings)
    so_far = zeros = load(work.sums, 0, 16) & 0
    for x in range(0, columns + (settings.width - 1) // 2, 16):
        even = odd = zeros
        for row in range(2):
            new_even, new_odd = _pixel_pairs(source, pitch, y + settings.height - 2 - row, x, 1)
            old_even, old_odd = _pixel_pairs(source, pitch, y - row, x, 1)
            even = even + new_even * new_even - old_even * old_even
            odd = odd + new_odd * new_odd - old_odd * old_odd
        running = _long_running_sum(even + odd)
        squares = running + so_far
        store(work.squares, evens + x, load(work.squares, evens + x, 16) + squares)
        store(work.squares, odds + x, load(work.squares, odds + x, 16) + squares - odd)
        so_far = so_far + _last_lane(running)


@inlined
def _tilt_rows(
    top: int, columns: int, settings: ScanConstants, work: Workspace, extras: Extras
) -> None:
    """Make the rows of the tilted integral for those that `_next_row` has just made.

    A corner there sums the triangle above it. Of each pixel row, that is a sum up to its rising
    diagonal less a sum up to its falling one. Whatever a diagonal held before cancels in a feature.
    """
    stride, foot = settings.stride, top + settings.height
    first = foot - stride + 1 if foot > stride else 0
    for y in range(first, foot + 1 if settings.tilted else 0):
        for phase in range(stride):
            _tilt_row(phase, y, columns, settings, work, extras)


@inlined
def _tilt_row(
    phase: int, y: int, columns: int, settings: ScanConstants, work: Workspace, extras: Extras
) -> None:
    """The corners of row `y` whose x leaves the remainder `phase`."""
    stride, length = settings.stride, extras.diagonals.shape[1]
    up, down = phase + y, phase + TILE_HEIGHT + settings.height - y
    rising = pointer(extras.diagonals, up % stride * length + up // stride)
    falling = pointer(extras.diagonals, (stride + down % stride) * length + down // stride)
    here, left = _corner_index(phase, y, settings), _corner_index(phase - 1, y, settings)
    above, target = settings.row_words if y else 0, _tilted_start(settings) + here
    for x in range(0, columns + settings.width // stride, 8):
        added = load(rising, x, 8) + load(work.sums, here + x, 8)
        added = added - load(work.sums, here - above + x, 8)
        taken = load(falling, x, 8) + load(work.sums, left + x, 8)
        taken = taken - load(work.sums, left - above + x, 8)
        store(rising, x, added)
        store(falling, x, taken)
        store(work.sums, target + x, added - taken)


_LANE_NUMBERS = np.arange(LANES, dtype=np.int32)


@inlined
def _list_row(y: int, columns: int, settings: ScanConstants, work: Workspace, end: int) -> int:
    """Measure the contrast along a row of windows, and append the blocks that have enough."""
    area = (settings.width - 2) * (settings.height - 2)
    left, right = _corner_index(1, 0, settings), _corner_index(settings.width - 1, 0, settings)
    for x in range(0, columns, LANES):
        place, contrast = y * settings.row_words + x, load(_LANE_NUMBERS, 0, LANES) & 0
        if settings.needs_contrast:
            top = place + settings.row_words
            bottom = top + (settings.height - 2) * settings.row_words
            total = (
                load(work.sums, bottom + right, LANES)
                - load(work.sums, bottom + left, LANES)
                - load(work.sums, top + right, LANES)
                + load(work.sums, top + left, LANES)
            )
            squares = load(work.squares, x + right, LANES) - load(work.squares, x + left, LANES)
            contrast = _root_of_spread(area, squares, total) >> settings.contrast_shift
        alive = (contrast > settings.min_contrast - 1) & (
            load(_LANE_NUMBERS, 0, LANES) < columns - x
        )
        if any_lane(alive):
            pointer(work.places, end)[0] = place
            store(work.blocks, end * BLOCK_WORDS, contrast)
            store(work.blocks, end * BLOCK_WORDS + SCORES, where(alive, 0, DEAD))
            end += 1
    return end


@inlined
def _root_of_spread(area: int, squares: Lanes, total: Lanes) -> Lanes:
    """Exactly `floor(sqrt(area * squares - total * total))`."""
    if area * 255 > 2 * 46_000:
        # The spread is below 2^52, where a double's rounded root never reaches the next integer.
        wide_total = convert(total, np.float64)
        spread = convert(view(squares, np.uint32), np.float64) * area - wide_total * wide_total
        return convert(sqrt(spread), np.int32)
    # The spread fits 31 bits, though its terms wrap. A float's root is then within 0.01, so the
    # nearest integer is the answer or one more.
    spread = squares * area - total * total
    root = convert(sqrt(convert(spread, np.float32)) + 0.5, np.int32)
    return root + ((spread - root * root) >> 31)


@inlined
def _run_stumps(
    stumps: Ints,
    first: int,
    last: int,
    settings: ScanConstants,
    work: Workspace,
    extras: Extras | None,
    start: int,
    end: int,
    counting: bool,
) -> int:
    """Run stumps `first` to `last` on blocks `start` to `end`; return the list's new end."""
    sums, count = pointer(work.sums, 0), end - start
    places, blocks = pointer(work.places, start), pointer(work.blocks, start * BLOCK_WORDS)
    scores = pointer(blocks, SCORES)
    for number in range(first, last):
        if not count:
            break
        stump = pointer(stumps, number * STUMP_WORDS)
        for block in range(count if stump[RESTART] else 0):
            store(
                scores,
                block * BLOCK_WORDS,
                where(load(scores, block * BLOCK_WORDS, LANES) > DEAD, 0, DEAD),
            )
        for block in range(count if counting and stump[COUNTS] else 0):
            met = where(load(scores, block * BLOCK_WORDS, LANES) > DEAD, 1, 0)
            store(work.depths, places[block], load(work.depths, places[block], LANES) + met)
        if extras is not None and stump[EXTRA]:
            count = _vote_extra(stump, sums, places, blocks, pointer(extras.paths, 0), count)
        elif stump[EDGES] <= 4:
            count = _vote_4(stump, sums, places, blocks, count)
        else:
            count = _vote_6(stump, sums, places, blocks, count)
    return start + count


@inlined
def _vote_extra(
    stump: Pointer, sums: Pointer, places: Pointer, blocks: Pointer, paths: Pointer, count: int
) -> int:
    if not stump[NODE]:
        if not stump[EDGES]:
            return _vote_pattern(stump, sums, places, blocks, count)
        if stump[EDGES] <= 3:
            return _vote_3_wide(stump, sums, places, blocks, count)
        if stump[EDGES] == 4:
            return _vote_4_wide(stump, sums, places, blocks, count)
        return _vote_6_wide(stump, sums, places, blocks, count)
    if not stump[EDGES]:
        _branch_pattern(stump, sums, places, blocks, paths, count)
    elif stump[EDGES] <= 3:
        _branch_3(stump, sums, places, blocks, paths, count)
    elif stump[EDGES] == 4:
        _branch_4(stump, sums, places, blocks, paths, count)
    else:
        _branch_6(stump, sums, places, blocks, paths, count)
    return count


def _haar_test(edges: int, wide: bool) -> Callable[..., Lanes]:
    @inlined
    def below(corner: Pointer, contrast: Lanes, table: Lanes, threshold: int, real: float) -> Lanes:
        plus, minus, weights = table
        feature = contrast & 0
        for edge in range(edges):
            added = load(corner, lane(plus, edge), LANES)
            taken = load(corner, lane(minus, edge), LANES)
            feature = feature + (added - taken) * lane(weights, edge)
        if wide:  # Exact: the product has at most 53 bits.
            return convert(feature, np.float64) < convert(contrast, np.float64) * real
        return feature < contrast * threshold

    return below


@inlined
def _pattern_test(corner: Pointer, _: Lanes, table: Lanes, threshold: int, real: float) -> Lanes:
    """Whether the pattern is among the codes. Each cell's bit picks half of the codes left."""
    columns, rows, codes = table
    a, b = (
        _row_of_cells(corner, columns, lane(rows, 0)),
        _row_of_cells(corner, columns, lane(rows, 1)),
    )
    c, d = (
        _row_of_cells(corner, columns, lane(rows, 2)),
        _row_of_cells(corner, columns, lane(rows, 3)),
    )
    centre = c[1] - b[1]
    left, middle, right = b[0] - a[0] < centre, b[1] - a[1] < centre, b[2] - a[2] < centre
    low = where(
        middle,
        where(right, lane(codes, 0), lane(codes, 1)),
        where(right, lane(codes, 2), lane(codes, 3)),
    )
    high = where(
        middle,
        where(right, lane(codes, 4), lane(codes, 5)),
        where(right, lane(codes, 6), lane(codes, 7)),
    )
    word = where(left, low, high)
    word = where(c[2] - b[2] < centre, word, word >> 16)
    word = where(d[2] - c[2] < centre, word, word >> 8)
    word = where(d[1] - c[1] < centre, word, word >> 4)
    word = where(d[0] - c[0] < centre, word, word >> 2)
    word = where(c[0] - b[0] < centre, word, word >> 1)
    return word & 1 > 0


@inlined
def _row_of_cells(corner: Pointer, columns: Lanes, row: int) -> tuple[Lanes, Lanes, Lanes]:
    """The sums of three columns of cells, from the top of the tile down to one row of corners."""
    start = pointer(corner, row)
    a, b = load(start, lane(columns, 0), LANES), load(start, lane(columns, 1), LANES)
    c, d = load(start, lane(columns, 2), LANES), load(start, lane(columns, 3), LANES)
    return b - a, c - b, d - c


def _voter(test: Callable[..., Lanes]) -> Callable[..., int]:
    """The loop for one kind of stump. Its kind is a constant, so the loop has no tests for it."""

    @inlined
    def vote(stump: Pointer, sums: Pointer, places: Pointer, blocks: Pointer, count: int) -> int:
        """Add a stump's votes to `count` blocks, and return how many survive."""
        scores = pointer(blocks, SCORES)
        table = load(stump, PLUS, 8), load(stump, MINUS, 8), load(stump, WEIGHT, 8)
        threshold, floor = stump[THRESHOLD], stump[FLOOR]
        vote_below, vote_otherwise = stump[BELOW], stump[OTHERWISE]
        real_threshold = threshold / (1 << stump[SHIFT])
        kept = 0
        for first in range(0, count, 64):
            survivors, last = 0, min(first + 64, count)
            for block in range(first, last):
                contrast = load(blocks, block * BLOCK_WORDS, LANES)
                corner = pointer(sums, places[block])
                below = test(corner, contrast, table, threshold, real_threshold)
                votes = where(below, vote_below, vote_otherwise)
                score = load(scores, block * BLOCK_WORDS, LANES) + votes
                store(scores, block * BLOCK_WORDS, where(score > floor - 1, score, DEAD))
                survivors |= any_lane(score > floor - 1) << (block - first)
            if kept == first and survivors == (2 << (last - first - 1)) - 1:
                kept = last
            else:
                kept = _close_gaps(places, blocks, first, survivors, kept)
        return kept

    return vote


def _brancher(test: Callable[..., Lanes]) -> Callable[..., None]:
    """The loop for one kind of a tree's node. No block moves, so `paths` keeps its order."""

    @inlined
    def branch(
        stump: Pointer, sums: Pointer, places: Pointer, blocks: Pointer, paths: Pointer, count: int
    ) -> None:
        scores = pointer(blocks, SCORES)
        table = load(stump, PLUS, 8), load(stump, MINUS, 8), load(stump, WEIGHT, 8)
        vote_below, vote_otherwise = stump[BELOW], stump[OTHERWISE]
        node, next_below, next_otherwise = stump[NODE], stump[NEXT_BELOW], stump[NEXT_OTHERWISE]
        real_threshold = stump[THRESHOLD] / (1 << stump[SHIFT])
        for first in range(0, count, 64):
            # Bits, rather than a test in the loop below, which the processor could not predict.
            wanted = (2 << min(count - first, 64) - 1) - 1 if node == ROOT else 0
            for block in range(first, first if node == ROOT else min(first + 64, count)):
                wanted |= any_lane(load(paths, block * LANES, LANES) == node) << (block - first)
            while wanted:
                block = first + lowest_bit(wanted)
                wanted &= wanted - 1
                contrast = load(blocks, block * BLOCK_WORDS, LANES)
                below = test(pointer(sums, places[block]), contrast, table, 0, real_threshold)
                score = load(scores, block * BLOCK_WORDS, LANES)
                if node == ROOT:
                    path = where(score > DEAD, ROOT, NO_NODE)
                else:
                    path = load(paths, block * LANES, LANES)
                voted = score + where(below, vote_below, vote_otherwise)
                onward = where(below, next_below, next_otherwise)
                store(scores, block * BLOCK_WORDS, where(path == node, voted, score))
                store(paths, block * LANES, where(path == node, onward, path))

    return branch


_vote_4, _vote_6 = (_voter(_haar_test(edges, wide=False)) for edges in (4, 6))
_WIDE_TESTS = [*(_haar_test(edges, wide=True) for edges in (3, 4, 6)), _pattern_test]
_vote_3_wide, _vote_4_wide, _vote_6_wide, _vote_pattern = map(_voter, _WIDE_TESTS)
_branch_3, _branch_4, _branch_6, _branch_pattern = map(_brancher, _WIDE_TESTS)


@inlined
def _close_gaps(places: Pointer, blocks: Pointer, first: int, survivors: int, kept: int) -> int:
    """Move up the blocks that `survivors` has a bit for.

    Doing this while voting is twice as slow: reads wait to learn where earlier writes will go.
    """
    while survivors:
        block = first + lowest_bit(survivors)
        survivors &= survivors - 1
        places[kept] = places[block]
        store(blocks, kept * BLOCK_WORDS, load(blocks, block * BLOCK_WORDS, BLOCK_WORDS))
        kept += 1
    return kept
