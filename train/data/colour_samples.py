"""A few thousand windows in colour, on objects and off them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.labels import Label, LabelledPicture
from haarware.media.pictures import Rgb, as_colour
from haarware.runtime.parallel import map_in_order
from haarware.train.data.backgrounds import label_corners
from haarware.train.data.mining import touches_object
from haarware.train.data.objects import cut_tile, whole_picture
from haarware.train.data.rendering import pose, to_grey

PICTURES = 200
OBJECTS_A_PICTURE = 8
OBJECT_PIXELS, BACKGROUND_PIXELS = 1_600_000, 6_400_000


class Samples(NamedTuple):
    """`[window, y, x, primary]`. The windows of one picture lie together."""

    objects: NDArray[np.uint8]
    backgrounds: NDArray[np.uint8]


def sample_in_colour(
    positives: Sequence[LabelledPicture],
    backgrounds: Sequence[LabelledPicture],
    window: Size,
    threads: int | None,
) -> Samples | None:
    """None if the objects or the backgrounds have next to no pictures in colour."""
    area = math.prod(window)

    def cut_objects(picture: LabelledPicture) -> list[tuple[Rgb, float]]:
        """Each object's tile, and its size in windows."""
        if (pixels := _read(picture)) is None:
            return []
        labels = picture.labels[:OBJECTS_A_PICTURE] or (whole_picture(pixels, str(picture.path)),)
        return [(_tile(pixels, x, window), math.sqrt(x.width * x.height / area)) for x in labels]

    found = [x for part in map_in_order(cut_objects, _spread(positives), threads) for x in part]
    if not found:
        return None
    tiles, scales = map(np.array, zip(*found, strict=True))
    scenes = _spread(backgrounds)

    def cut_backgrounds(number: int) -> NDArray[np.uint8]:
        if (pixels := _read(scenes[number])) is None:
            return np.empty((0, *window[::-1], 3), np.uint8)
        rng, count = np.random.default_rng(number), BACKGROUND_PIXELS // area // len(scenes) + 1
        return _anywhere(pixels, scenes[number].labels, window, rng.choice(scales), count, rng)

    others = np.concatenate(list(map_in_order(cut_backgrounds, range(len(scenes)), threads)))
    return Samples(_posed(tiles, window), others) if len(others) > 1 else None


def _spread(pictures: Sequence[LabelledPicture]) -> Sequence[LabelledPicture]:
    return pictures[:: len(pictures) // PICTURES + 1]


def _read(picture: LabelledPicture) -> Rgb | None:
    try:
        return as_colour(picture.path)
    except InputError:  # Training names such pictures when it reads them all.
        return None


def _tile(pixels: Rgb, label: Label, window: Size) -> Rgb:
    return np.dstack([cut_tile(plane, label, window) for plane in pixels.transpose(2, 0, 1)])


def _posed(tiles: NDArray[np.uint8], window: Size) -> NDArray[np.uint8]:
    count = OBJECT_PIXELS // math.prod(window)
    chosen = np.arange(count) * len(tiles) // count

    def plane(primary: int) -> NDArray[np.uint8]:
        rng = np.random.default_rng(0)  # The same poses for each.
        zoom, offset = rng.uniform(0.9, 1.1, count), rng.uniform(-1, 1, (count, 2))
        sources = np.ascontiguousarray(tiles[chosen, :, :, primary])
        return to_grey(pose(sources, window, zoom, offset, rng, mirror=False, tilted=0))

    return np.stack([plane(primary) for primary in range(3)], axis=-1)


def _anywhere(
    pixels: Rgb,
    labels: Sequence[Label],
    window: Size,
    scale: float,
    count: int,
    rng: np.random.Generator,
) -> NDArray[np.uint8]:
    """Windows of about `scale` times their size, that are clear of the labels."""
    size = np.array(pixels.shape[1::-1])
    reduced = np.maximum(np.rint(size / max(scale, 1)).astype(int), window)
    level = np.asarray(Image.fromarray(pixels).resize(reduced.tolist(), reducing_gap=2))
    starts = rng.integers(reduced - window + 1, size=(count, 2))
    corners = np.stack([starts, starts + window], axis=1) * size / reduced
    x, y = starts[~touches_object(corners, label_corners(labels), [False] * len(labels))].T
    views = np.lib.stride_tricks.sliding_window_view(level, (window.height, window.width, 3))
    return np.asarray(views[y, x, 0])
