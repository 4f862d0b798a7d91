"""How a window is stored, so that a first layer reads a full word of useful pixels each cycle.

A word is a tile of neighbouring pixels. Tiles overlap, and one is stored for each place at which
some stage's first layer wants one. A kernel is covered by tiles from its far corner backwards; what
overhangs it gets a weight of zero.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from haarware.geometry import Size
from haarware.model.network import Layer, Shape


def tile_ends(kernel: int, tile: int) -> range:
    """Along one side of a kernel, the last pixel of each tile that covers it."""
    return range((kernel - 1) % tile, kernel, tile)


@dataclass(frozen=True)
class Tiling:
    """Tiles end at these `columns` and `rows`. Tiles, and the pixels in one, run by columns."""

    tile: Size
    columns: range
    rows: range

    @property
    def words(self) -> int:
        return len(self.columns) * len(self.rows)

    def index(self, column: int, row: int) -> int:
        return self.columns.index(column) * len(self.rows) + self.rows.index(row)


def choose_tiling(window: Size, layers: Sequence[Layer], pixels: int) -> Tiling:
    """The tiling of up to `pixels` a word that is quickest for these first layers."""
    shapes = [layer.output_shape(Shape(*window, 1)) for layer in layers]

    def reads(tile: Size) -> int:
        return sum(
            math.prod(shape) * math.prod(map(len, map(tile_ends, layer.kernel, tile)))
            for layer, shape in zip(layers, shapes, strict=True)
        )

    def grid(axis: int, side: int) -> range:
        ends = {
            position * layer.stride + end
            for layer, shape in zip(layers, shapes, strict=True)
            for position in range(shape[axis])
            for end in tile_ends(layer.kernel[axis], side)
        }
        first = min(ends)
        return range(first, max(ends) + 1, math.gcd(*(end - first for end in ends)) or 1)

    # Of equals the narrowest wins: each further column is a line of registers.
    tile = min((Size(width, pixels // width) for width in range(1, pixels + 1)), key=reads)
    return Tiling(tile, grid(0, tile.width), grid(1, tile.height))
