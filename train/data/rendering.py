"""Objects as a camera might see them: turned, moved, blurred, badly lit, noisy or printed."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from haarware.geometry import Size
from haarware.media.pictures import Grey
from haarware.runtime.kernel import kernel

# A tile holds an object at this many times the window's size, with a margin on every side.
TILE_ZOOM = 1.5
TILE_MARGIN = 0.3
# The usual turn of an object, and the furthest of one that is tilted.
TURN_DEGREES = 4.0
TILT_DEGREES = 40.0

Light = NDArray[Any]
"""`[picture, y, x]`, in float32, from 0 for black to 1 for white."""


def tile_size(window: Size) -> Size:
    return Size(*(round(side * TILE_ZOOM * (1 + 2 * TILE_MARGIN)) for side in window))


def pose(
    tiles: Grey,
    canvas: Size,
    zoom: NDArray[np.float64],
    offset: NDArray[np.float64],
    rng: np.random.Generator,
    *,
    mirror: bool,
    tilted: float,
) -> Light:
    """`place`, with each object stretched and turned a little, and a share of them `tilted` far."""
    count, *sides = tiles.shape
    stretch = np.exp(rng.normal(0, 0.035, count))
    sign = rng.choice([-1, 1] if mirror else [1], count)
    turn = np.clip(rng.laplace(0, 1, count), -5, 5) * TURN_DEGREES
    if tilted:
        turn = np.where(rng.random(count) < tilted, rng.uniform(-1, 1, count) * TILT_DEGREES, turn)
    return place(
        tiles,
        canvas,
        zoom=np.column_stack([zoom * stretch * sign, zoom / stretch]),
        turn=turn * min(sides) / max(sides),  # A long object's ends move further.
        offset=offset,
    )


def place(
    tiles: Grey,
    canvas: Size,
    *,
    zoom: NDArray[np.float64],
    turn: NDArray[np.float64],
    offset: NDArray[np.float64],
) -> Light:
    """Draw each tile's object about the middle of a canvas of its own.

    `zoom[n]` is its width and height in windows (a negative width mirrors it), `turn[n]` is in
    degrees, and `offset[n]` is in pixels.
    """
    cosine, sine = np.cos(np.radians(turn)), np.sin(np.radians(turn))
    rotation = np.stack([cosine, sine, -sine, cosine], axis=1).reshape(-1, 2, 2)
    matrix = rotation * (TILE_ZOOM / zoom)[:, :, None]
    centre = (np.array(canvas) - 1) / 2 + offset
    origin = (np.array(tiles.shape[:0:-1]) - 1) / 2 - (matrix * centre[:, None]).sum(axis=2)
    light = np.empty((len(tiles), canvas.height, canvas.width), np.float32)
    _warp(tiles, np.column_stack([matrix.reshape(-1, 4), origin]).astype(np.float32), light)
    return light


def degrade(light: Light, rng: np.random.Generator, share: float) -> Light:
    """Apply each hardship to its own random `share` of the pictures, more or less."""
    for hardship, likelihood in (
        (_side_light, 1.5),
        (_tone, 2.0),
        (_flatten_shading, 0.5),
        (_harden, 0.5),
        (_blur, 1.5),
        (_halftone, 0.3),
        (_dim, 0.7),
        (_noise, 1.5),
    ):
        chosen = rng.random(len(light)) < share * likelihood
        if chosen.any():
            light[chosen] = hardship(light[chosen], rng).clip(0, 1)
    return light


def to_grey(light: Light) -> Grey:
    return np.asarray(light * 255 + 0.5, np.uint8)


def _each(light: Light, rng: np.random.Generator, low: float, high: float) -> Light:
    """A uniform random number for each picture."""
    return rng.uniform(low, high, (len(light), 1, 1)).astype(np.float32)


def _ramp(light: Light, angle: Light) -> Light:
    """Pixels from the middle, along a direction."""
    y, x = (np.arange(n, dtype=np.float32) - (n - 1) / 2 for n in light.shape[1:])
    return np.asarray(np.cos(angle) * x + np.sin(angle) * y[:, None])


def _side_light(light: Light, rng: np.random.Generator) -> Light:
    across = _ramp(light, _each(light, rng, -1, 1) ** 3 * 1.5) / light.shape[2]
    across = (across + _each(light, rng, -0.1, 0.1)) * _each(light, rng, 2, 8)
    return np.asarray(light * (1 + _each(light, rng, -0.7, 0.7) * across.clip(-1, 1)) * 0.85)


def _tone(light: Light, rng: np.random.Generator) -> Light:
    """Much like a change of gamma, and far quicker."""
    return np.asarray(light / (light + np.exp(_each(light, rng, -1.3, 1.3)) * (1 - light)))


def _flatten_shading(light: Light, rng: np.random.Generator) -> Light:
    """Keep the lines and lose the shading, as flash and photocopiers do."""
    detail = light - smooth(light, _each(light, rng, 0.2, 0.33), 4)
    return np.asarray(
        0.7 + (light - 0.7) * _each(light, rng, 0.1, 0.7) + detail * _each(light, rng, 0.5, 1.5)
    )


def _harden(light: Light, rng: np.random.Generator) -> Light:
    """Stretch the contrast until highlights or shadows are lost."""
    mean, spread = light.mean(axis=(1, 2), keepdims=True), light.std(axis=(1, 2), keepdims=True)
    contrast, level = _each(light, rng, 0.25, 0.6), _each(light, rng, 0.3, 0.9)
    return np.asarray((light - mean) / (spread + 0.01) * contrast + level)


def _blur(light: Light, rng: np.random.Generator) -> Light:
    """Out of focus, or small and enlarged."""
    return smooth(light, _each(light, rng, 0.03, 0.25), 2)


def _halftone(light: Light, rng: np.random.Generator) -> Light:
    angle, pitch = _each(light, rng, 0, np.pi), _each(light, rng, 2, np.pi)
    screen = np.sin(_ramp(light, angle) * pitch) * np.sin(_ramp(light, angle + np.pi / 2) * pitch)
    return np.asarray(light + screen * light * (1 - light) * _each(light, rng, 0.2, 1))


def _dim(light: Light, rng: np.random.Generator) -> Light:
    return light * _each(light, rng, 0.3, 0.8)


def _noise(light: Light, rng: np.random.Generator) -> Light:
    grain = np.lib.stride_tricks.sliding_window_view(_grain(), light[0].size)
    noise: Light = grain[rng.integers(len(grain), size=len(light))].reshape(light.shape)
    spread = light[:, ::3, ::3].std(axis=(1, 2), keepdims=True)
    return np.asarray(light + noise * spread * _each(light, rng, 0, 0.3))


@cache
def _grain() -> Light:
    """Drawing fresh noise for every pixel would cost as much as all the rest."""
    return np.random.default_rng(0).standard_normal(1 << 19, np.float32)


@kernel
def smooth(light: Light, amounts: Light, passes: int) -> Light:
    """In each pass, a pixel gives its picture's amount to each neighbour, across and then down."""
    count, height, width = light.shape
    size = height * width
    result = light.copy()
    flat, flow = result.reshape(count, size), np.zeros(size + width, np.float32)
    open_sides = np.ones((2, size), np.float32)
    open_sides[0, width - 1 :: width] = 0
    for n in range(count):
        pixels, amount = flat[n], amounts[n, 0, 0]
        for turn in range(2 * passes):
            step, is_open = width if turn & 1 else 1, open_sides[turn & 1]
            ahead, out = pixels[step:], flow[step:]
            flow[:step] = flow[size : size + step] = 0
            for i in range(len(ahead)):
                out[i] = (ahead[i] - pixels[i]) * amount * is_open[i]
            for i in range(size):
                pixels[i] += out[i] - flow[i]
    return result


@kernel
def _warp(tiles: Grey, maps: NDArray[np.float32], light: Light) -> None:
    last_x, last_y = np.float32(tiles.shape[2] - 1.01), np.float32(tiles.shape[1] - 1.01)
    one = np.uint64(1)
    for n in range(len(light)):
        xx, xy, yx, yy, x0, y0 = maps[n]
        for y in range(light.shape[1]):
            for x in range(light.shape[2]):
                u = min(max(xx * np.float32(x) + xy * np.float32(y) + x0, np.float32(0)), last_x)
                v = min(max(yx * np.float32(x) + yy * np.float32(y) + y0, np.float32(0)), last_y)
                i, j = np.uint64(np.int32(u)), np.uint64(np.int32(v))
                u, v = u - np.float32(np.int32(u)), v - np.float32(np.int32(v))
                a, b = np.float32(tiles[n, j, i]), np.float32(tiles[n, j, i + one])
                c, d = np.float32(tiles[n, j + one, i]), np.float32(tiles[n, j + one, i + one])
                top, bottom = a + u * (b - a), c + u * (d - c)
                light[n, y, x] = (top + v * (bottom - top)) * np.float32(1 / 255)
