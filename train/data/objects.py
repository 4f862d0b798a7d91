"""Positive examples, from every kind of source, as tiles of one size."""

import math
import statistics
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.labels import Label, LabelledPicture, holds_labels, read_labels
from haarware.labels.vec import read_vec
from haarware.media.pictures import Grey, read_picture, read_picture_size
from haarware.runtime.files import PathLike
from haarware.train.data.backgrounds import Background
from haarware.train.data.reading import Reader, plain_pictures
from haarware.train.data.rendering import TILE_ZOOM, tile_size
from haarware.train.data.warping import COPIES, warp_onto_backgrounds
from haarware.train.settings import MIN_WINDOW, Settings

WINDOW_AREA = 400
MIN_OBJECTS = 10
MAX_TILE_BYTES = 1 << 29
MIN_INSIDE = 0.5


@dataclass(frozen=True)
class Objects:
    """`tiles[n]` shows an object and its surroundings; `names[n]` says where it came from."""

    tiles: Grey
    names: list[str]

    def __len__(self) -> int:
        return len(self.names)


@dataclass
class Positives:
    """The sources, sorted by kind, before any pixels are cut."""

    labelled: list[LabelledPicture] = field(default_factory=list)
    crops: list[Path] = field(default_factory=list)
    packed: dict[Path, Grey] = field(default_factory=dict)
    logos: list[Path] = field(default_factory=list)

    @classmethod
    def find(cls, sources: Sequence[PathLike], settings: Settings) -> "Positives":
        found = cls()
        for source in map(Path, sources):
            if source.suffix.lower() == ".vec":
                found.packed[source] = read_vec(source, settings.window)
            elif holds_labels(source):
                found.labelled += _labelled_objects(source, settings.classes)
            elif source.is_dir():
                found.crops += plain_pictures(source)
            else:
                read_picture(source)  # Fails now, rather than after every background is read.
                found.logos.append(source)
        return found

    def natural_window(self) -> Size:
        """A window of the usual area, in the objects' median shape."""
        shapes = [x.width / x.height for picture in self.labelled for x in picture.labels]
        for crops in self.packed.values():
            shapes += [crops.shape[2] / crops.shape[1]] * len(crops)
        stride = len(self.crops) // 200 + 1
        for path in self.crops[::stride] + self.logos:
            with suppress(InputError):
                width, height = read_picture_size(path)
                shapes += [width / height] * stride
        root = math.sqrt(min(max(statistics.median(shapes or [1]), 1 / 16), 16))
        side = max(math.sqrt(WINDOW_AREA), MIN_WINDOW * root, MIN_WINDOW / root)
        return Size(round(side * root), round(side / root))

    def check_count(self, window: Size) -> None:
        """Refuse more objects than memory should hold."""
        count = len(self.crops) + sum(len(picture.labels) for picture in self.labelled)
        count += sum(map(len, self.packed.values())) + COPIES * len(self.logos)
        if count > (limit := MAX_TILE_BYTES // math.prod(tile_size(window))):
            raise InputError(f"{count} objects exceed the limit of {limit} for a {window} window")

    def cut(self, window: Size, backgrounds: Sequence[Background], reader: Reader) -> Objects:
        def cut_picture(picture: LabelledPicture, pixels: Grey) -> list[tuple[Grey, str]]:
            labels = picture.labels or (_whole(pixels, str(picture.path)),)
            return [(cut_tile(pixels, label, window), label.source) for label in labels]

        pictures = self.labelled + [LabelledPicture(path, ()) for path in self.crops]
        found = [pair for pairs in reader.map(cut_picture, pictures, "positives") for pair in pairs]
        for path, crops in self.packed.items():
            found += [
                (cut_tile(crop, _whole(crop, ""), window), f"{path} crop {number}")
                for number, crop in enumerate(crops, 1)
            ]
        for path in self.logos:
            found += [
                (tile, str(path)) for tile in warp_onto_backgrounds(path, window, backgrounds)
            ]
        if len(found) < MIN_OBJECTS:
            raise InputError(
                f"training needs at least {MIN_OBJECTS} objects, and the positives hold "
                f"{len(found)}; to learn from single pictures, give each as a positive of its own"
            )
        return Objects(np.stack([tile for tile, _ in found]), [name for _, name in found])


def cut_tile(pixels: Grey, label: Label, window: Size) -> Grey:
    """Cut a box of the window's shape, with the label's centre and area, and a margin round it.

    Past the picture's edge, the picture is mirrored.
    """
    rows, columns = pixels.shape
    across = min(label.x + label.width, columns) - max(label.x, 0)
    down = min(label.y + label.height, rows) - max(label.y, 0)
    if max(across, 0) * max(down, 0) < MIN_INSIDE * label.width * label.height:
        raise InputError(
            f"{label.source}: the box lies mostly outside its {columns}x{rows} picture"
        )
    tile = tile_size(window)
    scale = math.sqrt(label.width * label.height / (window.width * window.height)) / TILE_ZOOM
    width, height = tile.width * scale, tile.height * scale
    left, top = label.x + (label.width - width) / 2, label.y + (label.height - height) / 2
    region = pixels.take(_mirrored(top, height, rows), 0).take(_mirrored(left, width, columns), 1)
    box = (left % 1, top % 1, left % 1 + width, top % 1 + height)
    return np.asarray(Image.fromarray(region).resize(tile, Image.Resampling.LANCZOS, box, 3))


def _mirrored(start: float, length: float, size: int) -> np.typing.NDArray[np.int64]:
    indices = (math.floor(start) + np.arange(math.ceil(length) + 1)) % (2 * size)
    return np.minimum(indices, 2 * size - 1 - indices)


def _whole(pixels: Grey, source: str) -> Label:
    return Label(0, 0, pixels.shape[1], pixels.shape[0], source)


def _labelled_objects(source: Path, classes: Collection[str]) -> list[LabelledPicture]:
    pictures = [
        picture._replace(labels=usable)
        for picture in read_labels(source, classes=classes)
        if (usable := tuple(label for label in picture.labels if not label.difficult))
    ]
    kinds = {label.kind.casefold() for picture in pictures for label in picture.labels}
    if pictures and (classes or len(kinds) == 1):
        return pictures
    names = sorted({label.kind for picture in read_labels(source) for label in picture.labels})
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    if pictures:
        raise InputError(f"{source} labels several classes; choose with --class from: {listed}")
    if classes and listed:
        raise InputError(f"{source} has no {' or '.join(classes)}; its classes are: {listed}")
    raise InputError(f"{source} labels no objects")
