"""Bags: the windows of two pyramid levels that lie over one object. Any one of them finds it."""

import math
from collections.abc import Callable
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from haarware.geometry import Size
from haarware.media.pictures import Grey
from haarware.reference import shrink
from haarware.runtime.parallel import map_in_order
from haarware.train.data.rendering import degrade, place, to_grey

R = TypeVar("R")

BAG_SIZE = 18
# Tight windows score a little higher than loose ones; this keeps boxes at the labels' size.
ZOOM = 0.96

# More than this spends stumps on objects too spoilt to find, and finds fewer of the rest.
HARDSHIP = 0.14
TURN_DEGREES = 4.0
_PIXELS_A_BATCH = 200_000


class Bags(NamedTuple):
    """`pixels[place * bags + bag]`, and how far each `[place, bag]` is off its object, squared."""

    pixels: Grey
    misfit: NDArray[np.float64]


def render_objects(
    tiles: Grey,
    canvas: Size,
    zoom: NDArray[np.float64],
    rng: np.random.Generator,
    *,
    mirror: bool,
    hardship: float,
) -> tuple[Grey, NDArray[np.float64]]:
    """Draw each object at `zoom` windows wide; return the canvases and the objects' offsets."""
    count, *sides = tiles.shape
    # A long object's ends move further for the same turn.
    turn = TURN_DEGREES * min(sides) / max(sides)
    stretch = np.exp(rng.normal(0, 0.035, count))
    sign = rng.choice([-1, 1] if mirror else [1], count)
    offset = rng.uniform(-0.5, 0.5, (count, 2))
    light = place(
        tiles,
        canvas,
        zoom=np.column_stack([zoom * stretch * sign, zoom / stretch]),
        turn=np.clip(rng.laplace(0, 1, len(tiles)), -5, 5) * turn,
        offset=offset,
    )
    return to_grey(degrade(light, rng, hardship)), offset


def draw_bags(tiles: Grey, window: Size, rng: np.random.Generator, *, mirror: bool) -> Bags:
    """Render each object between two levels, and cut the nine nearest windows from both."""
    count = len(tiles)
    # Stacked canvases shrink without touching each other if their sides are multiples of five.
    canvas = Size(*(5 * math.ceil((side + 2) / 4) for side in window))
    phase = rng.random(count)
    fine, offset = render_objects(
        tiles, canvas, ZOOM * 1.25**phase, rng, mirror=mirror, hardship=HARDSHIP
    )
    coarse = shrink(fine.reshape(-1, canvas.width)).reshape(count, -1, canvas.width * 4 // 5)
    pixels, misfit = [], []
    for level, canvases in enumerate((fine, coarse)):
        spare = np.array(canvases.shape[:0:-1]) - window
        by_pixel = np.ascontiguousarray(canvases.transpose(1, 2, 0))
        for step in product((-1, 0, 1), repeat=2):
            x, y = corner = spare // 2 + step
            pixels.append(by_pixel[y : y + window.height, x : x + window.width])
            distance = corner - spare / 2 - offset * 0.8**level
            misfit.append((distance**2).sum(axis=1) + (2 * (phase - level)) ** 2)
    return Bags(np.concatenate(pixels, axis=2).transpose(2, 0, 1), np.array(misfit))


def map_bags(
    function: Callable[[Bags], R],
    tiles: Grey,
    window: Size,
    count: int,
    rng: np.random.Generator,
    *,
    mirror: bool,
    threads: int | None,
) -> list[R]:
    """Draw `count` bags, using the objects evenly, and apply `function` a batch at a time."""
    chosen = np.resize(rng.permutation(len(tiles)), count)
    size = min(_PIXELS_A_BATCH // (window.width * window.height), 500)
    batches = np.array_split(chosen, -(-count // size))

    def run(job: tuple[NDArray[np.int64], np.random.Generator]) -> R:
        return function(draw_bags(tiles[job[0]], window, job[1], mirror=mirror))

    return list(map_in_order(run, zip(batches, rng.spawn(len(batches)), strict=True), threads))
