"""Finds a model's hits in a picture, by sharing the tiles of its pyramid among threads."""

import threading
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.media.pictures import Grey, Picture, as_grey
from haarware.model.cascade import FIRST_LEVEL_WEIGHT, MAX_RANK, Cascade, Ranking
from haarware.reference import tiles
from haarware.reference.colour import as_channel
from haarware.reference.network import Judge
from haarware.reference.pyramid import PackedPyramid, build_pyramid, lay_out
from haarware.reference.tables import settings_table, stump_table
from haarware.runtime.parallel import run_together, thread_count

# Less work than this does not pay for waking a thread.
PIXELS_PER_THREAD = 60_000

Hits = NDArray[np.int32]
Longs = NDArray[np.int64]

_NO_DEPTHS = np.empty((0, 0), np.int32)


class Scene(NamedTuple):
    """A picture made ready for one model, or for any other of its window, stride and border."""

    frame: Size
    pyramid: PackedPyramid
    tiles: Longs
    window: Size
    stride: int

    @property
    def window_count(self) -> int:
        columns, rows, row_step = self.tiles.T[[3, 4, 7]]
        return int(columns @ -(-rows // row_step))


class Survey(NamedTuple):
    """A picture's hits, its number of windows, and the stumps that those met in all.

    `reached` counts the windows that entered each stage of the network.
    """

    frame: Size
    hits: Hits
    windows: int
    stumps: int
    reached: tuple[int, ...]


class Scanner:
    """Runs one model. It is safe to share among threads, and releases the GIL.

    `survey` and `depths` leave the first `uncounted` stumps out of their counts.
    """

    def __init__(self, cascade: Cascade, uncounted: int = 0) -> None:
        self.cascade, self.uncounted = cascade, uncounted
        self._settings = settings_table(cascade)
        self._stumps = stump_table(cascade)
        self._stumps[self._stumps[:, tiles.COUNTS].cumsum() <= uncounted, tiles.COUNTS] = False
        self._needs_extras = self._settings.tilted or self._stumps[:, tiles.EXTRA].any()
        self._judge = Judge(cascade) if cascade.network else None
        self._local = threading.local()
        self._plan = lru_cache(maxsize=256)(partial(_plan, cascade))

    def __reduce__(self) -> tuple[type["Scanner"], tuple[Cascade, int]]:
        return Scanner, (self.cascade, self.uncounted)

    def scene(
        self, picture: Picture, *, min_size: int | None = None, max_size: int | None = None
    ) -> Scene:
        """Build a picture's pyramid, which the other methods then take in place of the picture."""
        channel = as_channel(picture, self.cascade.colour)
        frame = Size(*channel.shape[::-1])
        return self._scene(channel, *self._plan(frame, min_size, max_size))

    def hits(
        self,
        picture: Picture | Scene,
        *,
        min_size: int | None = None,
        max_size: int | None = None,
        threads: int | None = None,
    ) -> Hits:
        """Return rows of level, x, y, score and, if there are several, class.

        They are ordered by level, y and x.
        """
        if not isinstance(picture, Scene):
            picture = self.scene(picture, min_size=min_size, max_size=max_size)
        return self._scan(picture, thread_count(threads), self._judge)[0]

    def proposals(self, scene: Scene, *, threads: int | None = None) -> Hits:
        """Return the hits of the stumps alone, which are what the network is given."""
        return self._scan(scene, thread_count(threads), None)[0]

    def windows(self, scene: Scene, proposals: ArrayLike) -> NDArray[np.uint8]:
        """Return the pixels under rows that begin with level, x and y, by row, y and x."""
        return scene.pyramid.windows(proposals, self.cascade.window)

    def judged(self, scene: Scene, proposals: Hits) -> Iterator[tuple[Hits, tuple[int, ...]]]:
        """Yield the network's hits, and how many windows entered each stage, a batch at a time."""
        assert self._judge
        for first in range(0, len(proposals), self._judge.batch):
            batch = proposals[first : first + self._judge.batch]
            yield self._judge.decide(batch, self.windows(scene, batch))

    def survey(
        self, picture: Picture, *, min_size: int | None = None, max_size: int | None = None
    ) -> Survey:
        """Return `hits` and the work that they took, on one thread."""
        scene = self.scene(picture, min_size=min_size, max_size=max_size)
        work = self._workspace()
        work.stumps_met[0] = 0
        hits, reached = self._scan(scene, 1, self._judge, counting=True)
        return Survey(scene.frame, hits, scene.window_count, int(work.stumps_met[0]), reached)

    def scan_level(self, level_picture: Grey) -> Hits:
        """Return the stumps' hits in one level alone, as rows of x, y and score, on one thread."""
        return np.ascontiguousarray(self.proposals(self._level(level_picture), threads=1)[:, 1:])

    def depths(self, level_picture: Grey) -> NDArray[np.int32]:
        """Return, by row and column, how many stumps each window meets; a flat one meets none."""
        return self.depths_and_hits(level_picture)[0]

    def depths_and_hits(self, level_picture: Grey) -> tuple[NDArray[np.int32], Hits]:
        """Return `depths` and `scan_level` from one scan."""
        scene = self._level(level_picture)
        depths = np.empty(self.cascade.grid(scene.frame)[::-1], np.int32)
        return depths, self._scan(scene, 1, None, counting=True, depths=depths)[0][:, 1:]

    def _level(self, level_picture: Grey) -> Scene:
        channel = as_grey(level_picture)
        frame = Size(*channel.shape[::-1])
        narrowest = min(width for width, _ in self.cascade.object_sizes)
        layout, tile_rows = self._plan(frame, None, narrowest)
        tile_rows = tile_rows.copy()
        tile_rows[:, -1] = 1  # This may be any level, so none of its rows is left out.
        return self._scene(channel, layout, tile_rows)

    def _scene(self, channel: Grey, layout: Longs, tile_rows: Longs) -> Scene:
        cascade, frame = self.cascade, Size(*channel.shape[::-1])
        pyramid = build_pyramid(channel, layout, cascade.border)
        return Scene(frame, pyramid, tile_rows, cascade.window, cascade.stride)

    def _workspace(self) -> tiles.Workspace:
        if not hasattr(self._local, "work"):
            self._local.work = tiles.new_workspace(self._settings)
            self._local.extras = tiles.new_extras(self._settings) if self._needs_extras else None
        work: tiles.Workspace = self._local.work
        return work

    def _scan(
        self,
        scene: Scene,
        threads: int,
        judge: Judge | None,
        *,
        counting: bool = False,
        depths: NDArray[np.int32] = _NO_DEPTHS,
    ) -> tuple[Hits, tuple[int, ...]]:
        """Return the hits, and how many windows reached each of the judge's stages."""
        cascade, border = self.cascade, scene.pyramid.border
        if (scene.window, scene.stride, border) != (cascade.window, cascade.stride, cascade.border):
            raise InputError("the scene was made for another window, stride or border")
        pixels, tickets = scene.pyramid.pixels, np.zeros(1, np.int64)
        batches = [np.empty((0, judge.columns if judge else 4), np.int32)]
        counts = [(0,) * len(judge.stages) if judge else ()]

        def take_tiles() -> None:
            work = self._workspace()
            while tickets[0] < len(scene.tiles):
                found = tiles.scan_tiles(
                    pixels,
                    scene.tiles,
                    tickets,
                    self._stumps,
                    self._settings,
                    work,
                    self._local.extras,
                    cascade.stride == 2 or None,
                    counting,
                    depths,
                )
                if not judge:
                    batches.append(work.hits[:found].copy())
                    continue
                for hits, reached in self.judged(scene, work.hits[:found]):
                    batches.append(hits)
                    counts.append(reached)

        run_together(take_tiles, min(threads, len(pixels) // PIXELS_PER_THREAD))
        hits = np.concatenate(batches)
        if cascade.ranking:
            _rank(hits, cascade.ranking, cascade.score_base)
        # Tiles side by side interleave their rows, and corrected hits may share a place.
        ties = hits.T[3:] if judge else ()
        order = np.lexsort((*ties, hits[:, 1], hits[:, 2], hits[:, 0]))
        return hits.take(order, axis=0), tuple(map(sum, zip(*counts, strict=True)))


def _rank(hits: Hits, ranking: Ranking, base: int) -> None:
    """Replace the margins that the kernel gives by scores."""
    levels, rank = hits[:, 0], np.maximum(hits[:, 3] - ranking.offset, 0) + base
    weight = (levels + FIRST_LEVEL_WEIGHT) << (levels < ranking.thinned_levels)
    hits[:, 3] = np.minimum(rank, MAX_RANK) * weight


def _plan(
    cascade: Cascade, frame: Size, min_size: int | None, max_size: int | None
) -> tuple[Longs, Longs]:
    """The layout of a frame's pyramid, and its tiles."""
    levels = cascade.levels(frame, min_size=min_size, max_size=max_size)
    layout = lay_out([level.size for level in levels], cascade.border)
    stride, rows = cascade.stride, []
    most_columns, most_rows = tiles.TILE_WIDTH // stride, tiles.TILE_HEIGHT // stride
    for level, (start, pitch, _) in zip(levels, layout.tolist(), strict=True):
        across, down = cascade.grid(level.size)
        for y in range(0, down if level.scanned else 0, most_rows):
            for x in range(0, across, most_columns):
                shape = min(across - x, most_columns), min(down - y, most_rows)
                corner, step = start + (y * pitch + x) * stride, cascade.row_step(level.number)
                rows.append((level.number, x, y, *shape, corner, pitch, step))
    return layout, np.array(rows, np.int64).reshape(-1, 8)
