"""Bags: the windows of two pyramid levels that lie over one object. Any one of them finds it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from haarware.geometry import Size
from haarware.media.pictures import Grey
from haarware.reference import shrink
from haarware.runtime.parallel import map_in_order
from haarware.train.data.objects import Objects
from haarware.train.data.rendering import degrade, pose, to_grey

R = TypeVar("R")

# Tight windows score a little higher than loose ones; this keeps boxes at the labels' size.
ZOOM = 0.96

# More than this spends stumps on objects too spoilt to find, and finds fewer of the rest.
HARDSHIP = 0.14
_PIXELS_A_BATCH = 200_000


class Variety(NamedTuple):
    """Whether objects are mirrored, the share that are `tilted` far, and the scan's stride."""

    mirror: bool
    tilted: float = 0.0
    stride: int = 1


@dataclass(frozen=True)
class Bags:
    """`pixels[place * bags + bag]`, and how far each `[place, bag]` is off its object, squared."""

    pixels: Grey
    misfit: NDArray[np.float64]

    @property
    def places(self) -> int:
        return len(self.misfit)

    @property
    def count(self) -> int:
        return len(self.misfit[0])


def render_objects(
    tiles: Grey,
    canvas: Size,
    zoom: NDArray[np.float64],
    rng: np.random.Generator,
    *,
    mirror: bool,
    hardship: float,
    tilted: float = 0.0,
    reach: float = 0.5,
) -> tuple[Grey, NDArray[np.float64]]:
    """Draw each object at `zoom` windows wide, up to `reach` pixels off the canvas's middle.

    Returns the canvases and the objects' offsets.
    """
    offset = rng.uniform(-reach, reach, (len(tiles), 2))
    light = pose(tiles, canvas, zoom, offset, rng, mirror=mirror, tilted=tilted)
    return to_grey(degrade(light, rng, hardship)), offset


def draw_bags(tiles: Grey, window: Size, rng: np.random.Generator, variety: Variety) -> Bags:
    """Render each object between two levels, and cut the nearest scanned windows from both."""
    count, (mirror, tilted, stride) = len(tiles), variety
    # Stacked canvases shrink without touching each other if their sides are multiples of five.
    canvas = Size(*(5 * math.ceil((side + 2) / 4) for side in window))
    phase = rng.random(count)
    fine, offset = render_objects(
        tiles, canvas, ZOOM * 1.25**phase, rng,
        mirror=mirror, hardship=HARDSHIP, tilted=tilted, reach=stride / 2,
    )  # fmt: skip
    coarse = shrink(fine.reshape(-1, canvas.width)).reshape(count, -1, canvas.width * 4 // 5)
    pixels, misfit = [], []
    for level, canvases in enumerate((fine, coarse)):
        spare = np.array(canvases.shape[:0:-1]) - window
        by_pixel = np.ascontiguousarray(canvases.transpose(1, 2, 0))
        for step in product(range(-1, 2, stride), repeat=2):
            x, y = corner = spare // 2 + step
            pixels.append(by_pixel[y : y + window.height, x : x + window.width])
            distance = corner - spare / 2 - offset * 0.8**level
            misfit.append((distance**2).sum(axis=1) + (2 * (phase - level)) ** 2)
    return Bags(np.concatenate(pixels, axis=2).transpose(2, 0, 1), np.array(misfit))


def map_bags(
    function: Callable[[Bags], R],
    objects: Objects,
    window: Size,
    count: int,
    rng: np.random.Generator,
    *,
    variety: Variety,
    threads: int | None,
) -> list[R]:
    """Draw `count` bags, using the objects evenly, and apply `function` a batch at a time."""
    chosen = objects.draw(count, rng)
    size = min(_PIXELS_A_BATCH // (window.width * window.height), 500)
    batches = np.array_split(chosen, -(-count // size))

    def run(job: tuple[NDArray[np.int64], np.random.Generator]) -> R:
        return function(draw_bags(objects.tiles[job[0]], window, job[1], variety))

    return list(map_in_order(run, zip(batches, rng.spawn(len(batches)), strict=True), threads))
