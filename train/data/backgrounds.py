"""Pictures to find false hits in."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from haarware.errors import InputError
from haarware.geometry import Size, pyramid_levels
from haarware.grouping import Box
from haarware.labels import Label, LabelledPicture, holds_labels, read_labels
from haarware.media.pictures import Grey
from haarware.model.cascade import Colour
from haarware.reference.colour import as_channel
from haarware.runtime.files import PathLike
from haarware.train.data.reading import REPORT_SUFFIX, Reader, plain_pictures
from haarware.train.settings import Settings

MAX_CACHED_BYTES = 1 << 30


@dataclass(frozen=True)
class Background:
    """A picture, and the objects in it that must not be taken for background.

    If it is `reversible`, it may be flipped, turned and inverted without showing new objects.
    """

    path: Path
    objects: tuple[Label, ...]
    size: Size
    checksum: int
    reversible: bool
    cached: Grey | None
    colour: Colour | None = None

    def pixels(self) -> Grey:
        if self.cached is not None:
            return self.cached
        pixels = as_channel(self.path, self.colour)
        if zlib.crc32(pixels.data) != self.checksum:
            raise InputError(f"the background {self.path} has changed since training began")
        return pixels

    def corners(self) -> NDArray[np.float64]:
        return label_corners(self.objects)


def label_corners(labels: Sequence[Label | Box]) -> NDArray[np.float64]:
    """`[object, top left or bottom right, x or y]`."""
    return np.array([label[:4] for label in labels], np.float64).reshape(-1, 2, 2).cumsum(axis=1)


def count_windows(picture: Size, window: Size) -> int:
    return sum(
        (level.width - window.width + 1) * (level.height - window.height + 1)
        for level in pyramid_levels(picture, window)
    )


def find_backgrounds(sources: Sequence[PathLike], settings: Settings) -> list[LabelledPicture]:
    """List the pictures of folders and label files."""
    pictures: list[LabelledPicture] = []
    for source in map(Path, sources):
        if holds_labels(source):
            labelled = read_labels(source, classes=settings.classes)
            pictures += [x for x in labelled if not x.path.name.endswith(REPORT_SUFFIX)]
        else:
            pictures += [LabelledPicture(path, ()) for path in plain_pictures(source)]
    return pictures


def load_backgrounds(
    pictures: Sequence[LabelledPicture], settings: Settings, reader: Reader
) -> list[Background]:
    """Pictures past the cache are read again when used."""

    def read(picture: LabelledPicture, pixels: Grey) -> Background:
        size = Size(*pixels.shape[::-1])
        return Background(
            picture.path.absolute(),
            picture.labels,
            size,
            zlib.crc32(pixels.data),
            settings.mirror,
            pixels,
            reader.colour,
        )

    backgrounds, used = [], 0
    for background in reader.map(read, pictures, "backgrounds"):
        used += background.size.width * background.size.height
        fits = used <= MAX_CACHED_BYTES
        backgrounds.append(background if fits else replace(background, cached=None))
    return backgrounds
