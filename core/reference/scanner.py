"""Finds a cascade's hits in a picture, by sharing the tiles of its pyramid among threads."""

import threading
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarware.geometry import Size, pyramid_levels
from haarware.media.pictures import Grey, Picture, as_grey
from haarware.model.cascade import Cascade
from haarware.reference import tiles
from haarware.reference.pyramid import build_pyramid
from haarware.reference.tables import settings_table, stump_table
from haarware.runtime.parallel import run_together, thread_count

# Less work than this does not pay for waking a thread.
PIXELS_PER_THREAD = 60_000

_NO_DEPTHS = np.empty((0, 0), np.int32)


class Scanner:
    """Runs one cascade. It is safe to share among threads, and releases the GIL."""

    def __init__(self, cascade: Cascade) -> None:
        self.cascade = cascade
        self._settings = settings_table(cascade)
        self._stumps = stump_table(cascade)
        self._local = threading.local()

    def __reduce__(self) -> tuple[type["Scanner"], tuple[Cascade]]:
        return Scanner, (self.cascade,)

    def hits(
        self,
        picture: Picture,
        *,
        min_size: int | None = None,
        max_size: int | None = None,
        threads: int | None = None,
    ) -> NDArray[np.int32]:
        """Return rows of level, x, y and score, ordered by level, y and x."""
        return self._scan(as_grey(picture), min_size, max_size, thread_count(threads), _NO_DEPTHS)

    def scan_level(self, level_picture: Grey) -> NDArray[np.int32]:
        """Return rows of x, y and score for this picture alone, with no pyramid, on one thread."""
        hits = self._scan(as_grey(level_picture), None, self._settings.width, 1, _NO_DEPTHS)
        return np.ascontiguousarray(hits[:, 1:])

    def depths(self, level_picture: Grey) -> NDArray[np.int32]:
        """Return, by y and x, how many stumps each window meets; a flat window meets none."""
        return self.depths_and_hits(level_picture)[0]

    def depths_and_hits(self, level_picture: Grey) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Return `depths` and `scan_level` from one scan."""
        picture = as_grey(level_picture)
        width, height = self.cascade.window
        shape = (max(picture.shape[0] - height + 1, 0), max(picture.shape[1] - width + 1, 0))
        depths = np.empty(shape, np.int32)
        return depths, self._scan(picture, None, width, 1, depths)[:, 1:]

    def _scan(
        self,
        picture: Grey,
        min_size: int | None,
        max_size: int | None,
        threads: int,
        depths: NDArray[np.int32],
    ) -> NDArray[np.int32]:
        plan = _plan(Size(*picture.shape[::-1]), self.cascade.window, min_size, max_size)
        if not plan.levels:
            return np.empty((0, 4), np.int32)
        pixels = build_pyramid(picture, plan.levels, plan.pixels)
        tickets = np.zeros(1, np.int64)
        batches = []

        def take_tiles() -> None:
            if not hasattr(self._local, "work"):
                self._local.work = tiles.new_workspace(self._settings)
            work = self._local.work
            while tickets[0] < len(plan.tiles):
                found = tiles.scan_tiles(
                    pixels, plan.tiles, tickets, self._stumps, self._settings, work, depths
                )
                batches.append(work.hits[:found].copy())

        run_together(take_tiles, min(threads, plan.pixels // PIXELS_PER_THREAD))
        hits = np.concatenate(batches)
        # Tiles side by side interleave their rows.
        return hits.take(np.lexsort((hits[:, 1], hits[:, 2], hits[:, 0])), axis=0)


class _Plan(NamedTuple):
    levels: int
    pixels: int
    tiles: NDArray[np.int64]


@lru_cache(maxsize=256)
def _plan(frame: Size, window: Size, min_size: int | None, max_size: int | None) -> _Plan:
    levels = pyramid_levels(frame, window, min_size=min_size, max_size=max_size)
    start = 0
    rows = []
    for level, width, height, scanned in levels:
        across, down = width - window.width + 1, height - window.height + 1
        for y in range(0, down if scanned else 0, tiles.TILE_HEIGHT):
            for x in range(0, across, tiles.TILE_WIDTH):
                shape = min(across - x, tiles.TILE_WIDTH), min(down - y, tiles.TILE_HEIGHT)
                rows.append((level, x, y, *shape, start + y * width + x, width))
        start += width * height
    return _Plan(len(levels), start, np.array(rows, np.int64))
