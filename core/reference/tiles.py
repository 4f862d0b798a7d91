"""The scan itself: integral image, contrast and cascade over one tile of a level at a time.

A *block* is LANES windows side by side. The live blocks are kept in a list, and each stump makes
one pass over it and then closes the gaps, so a stump's constants stay in registers and its
cost follows the number of survivors. The first stumps run on a few rows at a time, while those
are in the nearest cache; the rest run once on what is left of the whole tile.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarware.reference.simd import (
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
    where,
)
from haarware.runtime.kernel import bare_kernel, inlined

Ints = NDArray[np.int32]
Lanes = Any
Pointer = Any

LANES = 8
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
# it is WIDE, both sides of its comparison fit 32 bits and the weights include the threshold shift.
PLUS, MINUS, WEIGHT = 0, 8, 16
EDGES, WIDE, THRESHOLD, BELOW, OTHERWISE, FLOOR, RESTART, SHIFT = range(24, 32)
STUMP_WORDS = 32


class Settings(NamedTuple):
    width: int
    height: int
    stride: int
    contrast_shift: int
    min_contrast: int
    final_floor: int
    score_shift: int
    score_base: int


class Workspace(NamedTuple):
    """One thread's memory.

    `sums` is the tile's integral image. `squares` is one row of another, of squared pixels and
    over just the rows that contrast is measured on. `places` and `blocks` are the list; a place
    is a block's top left, as an index into `sums` or `depths`.
    """

    sums: Ints
    squares: Ints
    places: Ints
    blocks: Ints
    depths: Ints
    hits: Ints


def row_stride(window_width: int) -> int:
    """An odd number of 64-byte cache lines, so that rows do not evict one another."""
    return ((TILE_WIDTH + window_width + 31) // 16 | 1) * 16


def new_workspace(settings: Settings) -> Workspace:
    def aligned(words: int) -> Ints:
        memory = np.zeros(words + 16, np.int32)
        return memory[-memory.ctypes.data % 64 // 4 :][:words]

    return Workspace(
        sums=aligned((TILE_HEIGHT + settings.height) * settings.stride),
        squares=aligned(settings.stride),
        places=aligned(TILE_WINDOWS // LANES),
        blocks=aligned(TILE_WINDOWS // LANES * BLOCK_WORDS),
        depths=aligned(TILE_HEIGHT * settings.stride),
        hits=aligned(2 * TILE_WINDOWS * 4).reshape(-1, 4),
    )


@bare_kernel
def scan_tiles(
    pixels: NDArray[np.uint8],
    tiles: NDArray[np.int64],
    tickets: NDArray[np.int64],
    stumps: Ints,
    settings: Settings,
    work: Workspace,
    depths: Ints,
) -> int:
    """Take tiles until none is left or `work.hits` is half full; return the number of hits.

    A tile is: level, x, y, columns and rows of windows, index of its first pixel, and the level's
    width. `pixels` must go on for 8 bytes past the last level. Unless `depths` is empty, it gets
    the number of stumps evaluated at each position.
    """
    found = 0
    counting = depths.size > 0
    front = min(FRONT_STUMPS, len(stumps))
    while found <= TILE_WINDOWS:
        ticket = take_ticket(tickets)
        if ticket >= len(tiles):
            break
        level, left, top = tiles[ticket, 0], tiles[ticket, 1], tiles[ticket, 2]
        columns, rows = tiles[ticket, 3], tiles[ticket, 4]
        start, pitch = tiles[ticket, 5], tiles[ticket, 6]
        for x in range(settings.stride):
            work.squares[x] = 0
        for y in range(settings.height - 1):
            _integrate_row(pixels, start, pitch, y, columns, settings, work)
        y = end = 0
        while y < rows:
            band = end
            while y < rows and end - band < BAND_BLOCKS:
                end = _list_row(y, columns, settings, work, end)
                _integrate_row(
                    pixels, start, pitch, y + settings.height - 1, columns, settings, work
                )
                y += 1
            end = _run_stumps(stumps, 0, front, settings, work, band, end, counting)
        end = _run_stumps(stumps, front, len(stumps), settings, work, 0, end, counting)
        for window in range(end * LANES):
            block, offset = divmod(window, LANES)
            score = work.blocks[block * BLOCK_WORDS + SCORES + offset]
            if score != DEAD:
                y, x = divmod(work.places[block] + offset, settings.stride)
                margin = score - settings.final_floor
                work.hits[found, 0], work.hits[found, 1] = level, left + x
                work.hits[found, 2] = top + y
                work.hits[found, 3] = (margin >> settings.score_shift) + settings.score_base
                found += 1
        for y in range(rows if counting else 0):
            for x in range(columns):
                depths[top + y, left + x] = work.depths[y * settings.stride + x]
                work.depths[y * settings.stride + x] = 0
    return found


@inlined
def _running_sum(values: Lanes) -> Lanes:
    """The cumulative sum of 8 lanes, by shuffles that mostly stay within a half."""
    values = values + shuffle(values, 0, "8 0 1 2 8 4 5 6")
    values = values + shuffle(values, 0, "8 8 0 1 8 8 4 5")
    return values + shuffle(values, 0, "8 8 8 8 3 3 3 3")


@inlined
def _integrate_row(
    pixels: NDArray[np.uint8],
    start: int,
    pitch: int,
    y: int,
    columns: int,
    settings: Settings,
    work: Workspace,
) -> None:
    """Add pixel row `y` to the sums and squares, and drop a row of squares that is too old."""
    newest = start + y * pitch
    oldest = start + max(y - settings.height + 2, 0) * pitch
    drops = -1 if y >= settings.height - 2 else 0
    above = y * settings.stride + ORIGIN + 1
    sum_so_far = squares_so_far = load(work.sums, 0, 8)  # Zeros.
    for x in range(0, columns + settings.width - 1, 8):
        new = convert(load(pixels, newest + x, 8), np.int32)
        old = convert(load(pixels, oldest + x, 8), np.int32) & drops
        # One running sum serves both: eight pixels need 11 bits, and their squares the other 21.
        both = _running_sum((new * new - old * old) * 2048 + new)
        sums, squares = (both & 2047) + sum_so_far, (both >> 11) + squares_so_far
        store(work.sums, above + settings.stride + x, load(work.sums, above + x, 8) + sums)
        store(work.squares, x, load(work.squares, x, 8) + squares)
        last = shuffle(both, 0, "7 7 7 7 7 7 7 7")
        sum_so_far, squares_so_far = sum_so_far + (last & 2047), squares_so_far + (last >> 11)


_LANE_NUMBERS = np.arange(LANES, dtype=np.int32)


@inlined
def _list_row(y: int, columns: int, settings: Settings, work: Workspace, end: int) -> int:
    """Measure the contrast along a row of windows, and append the blocks that have enough."""
    area, inner_width = (settings.width - 2) * (settings.height - 2), settings.width - 2
    for x in range(0, columns, LANES):
        place = y * settings.stride + x
        top = place + ORIGIN + settings.stride + 1
        bottom = top + (settings.height - 2) * settings.stride
        total = (
            load(work.sums, bottom + inner_width, LANES)
            - load(work.sums, bottom, LANES)
            - load(work.sums, top + inner_width, LANES)
            + load(work.sums, top, LANES)
        )
        squares = load(work.squares, x + inner_width, LANES) - load(work.squares, x, LANES)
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
        spread = convert(squares, np.float64) * area - wide_total * wide_total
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
    settings: Settings,
    work: Workspace,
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
        for block in range(count if counting else 0):
            met = where(load(scores, block * BLOCK_WORDS, LANES) > DEAD, 1, 0)
            store(work.depths, places[block], load(work.depths, places[block], LANES) + met)
        if stump[WIDE]:
            if stump[EDGES] <= 4:
                count = _vote_4_wide(stump, sums, places, blocks, count)
            else:
                count = _vote_6_wide(stump, sums, places, blocks, count)
        elif stump[EDGES] <= 4:
            count = _vote_4(stump, sums, places, blocks, count)
        else:
            count = _vote_6(stump, sums, places, blocks, count)
    return start + count


def _voter(edges: int, wide: bool) -> Callable[[Pointer, Pointer, Pointer, Pointer, int], int]:
    """The loop for one kind of stump. Its kind is a constant, so the loop has no tests for it."""

    @inlined
    def vote(stump: Pointer, sums: Pointer, places: Pointer, blocks: Pointer, count: int) -> int:
        """Add a stump's votes to `count` blocks, and return how many survive."""
        scores = pointer(blocks, SCORES)
        plus, minus, weights = load(stump, PLUS, 8), load(stump, MINUS, 8), load(stump, WEIGHT, 8)
        threshold, floor = stump[THRESHOLD], stump[FLOOR]
        vote_below, vote_otherwise = stump[BELOW], stump[OTHERWISE]
        real_threshold = threshold / (1 << stump[SHIFT])
        kept = 0
        for first in range(0, count, 64):
            survivors, last = 0, min(first + 64, count)
            for block in range(first, last):
                contrast = load(blocks, block * BLOCK_WORDS, LANES)
                feature = contrast & 0
                corner = pointer(sums, places[block])
                for edge in range(edges):
                    added = load(corner, lane(plus, edge), LANES)
                    taken = load(corner, lane(minus, edge), LANES)
                    feature = feature + (added - taken) * lane(weights, edge)
                if wide:  # Exact: the product has at most 52 bits.
                    limit = convert(contrast, np.float64) * real_threshold
                    votes = where(convert(feature, np.float64) < limit, vote_below, vote_otherwise)
                else:
                    votes = where(feature < contrast * threshold, vote_below, vote_otherwise)
                score = load(scores, block * BLOCK_WORDS, LANES) + votes
                store(scores, block * BLOCK_WORDS, where(score > floor - 1, score, DEAD))
                survivors |= any_lane(score > floor - 1) << (block - first)
            if kept == first and survivors == (2 << (last - first - 1)) - 1:
                kept = last
            else:
                kept = _close_gaps(places, blocks, first, survivors, kept)
        return kept

    return vote


_vote_4, _vote_4_wide = _voter(4, wide=False), _voter(4, wide=True)
_vote_6, _vote_6_wide = _voter(6, wide=False), _voter(6, wide=True)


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
