"""Positive examples, from every kind of source, as tiles of one size."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.labels import Label, LabelledPicture, holds_labels, read_labels
from haarware.labels.vec import read_vec
from haarware.media.pictures import Grey, read_picture, read_picture_size
from haarware.model.cascade import MAX_CLASS_NAME, MAX_CLASSES
from haarware.runtime.files import PathLike
from haarware.train.data.backgrounds import Background
from haarware.train.data.reading import Reader, plain_pictures
from haarware.train.data.rendering import TILE_ZOOM, tile_size
from haarware.train.data.warping import COPIES, warp_onto_backgrounds
from haarware.train.settings import MIN_WINDOW, USUAL_SIDE, Settings

MIN_OBJECTS = 10
MAX_TILE_BYTES = 1 << 29
MIN_INSIDE = 0.5


@dataclass(frozen=True)
class Objects:
    """`tiles[n]` shows an object and its surroundings; `names[n]` says where it came from.

    `classes[n]` is the number of its class, and `sets[n]` of the source that gave it.
    """

    tiles: Grey
    names: list[str]
    classes: NDArray[np.int64]
    sets: NDArray[np.int64]

    def subset(self, chosen: NDArray[np.int64]) -> "Objects":
        return Objects(
            self.tiles[chosen],
            [self.names[n] for n in chosen],
            self.classes[chosen],
            self.sets[chosen],
        )

    def draw(self, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """Each class of each set gets a share that grows as the root of its size."""
        groups = self.sets * MAX_CLASSES + self.classes
        members = [np.flatnonzero(groups == number) for number in np.unique(groups)]
        roots = np.sqrt([len(group) for group in members])
        counts = np.diff(np.rint(roots.cumsum() / roots.sum() * count).astype(int), prepend=0)
        draws = map(np.resize, map(rng.permutation, members), counts)
        return rng.permutation(np.concatenate(list(draws)))

    def __len__(self) -> int:
        return len(self.names)


@dataclass
class Positives:
    """The sources, sorted by kind, before any pixels are cut."""

    labelled: list[LabelledPicture] = field(default_factory=list)
    crops: list[Path] = field(default_factory=list)
    packed: dict[Path, Grey] = field(default_factory=dict)
    logos: list[Path] = field(default_factory=list)
    classes: tuple[str, ...] = ()
    """The names of the classes to tell apart, or none if all are one."""
    sets: dict[Path, int] = field(default_factory=dict)
    """The number of the source that gave each file."""

    @classmethod
    def find(cls, sources: Sequence[PathLike], settings: Settings) -> "Positives":
        found = cls()
        for number, source in enumerate(map(Path, sources)):
            if source.suffix.lower() == ".vec":
                if settings.colour:
                    raise InputError(f"{source} holds grey crops, and --colour needs colour")
                found.packed[source] = read_vec(source, settings.window)
            elif holds_labels(source):
                found.labelled += _labelled_objects(source, settings)
            elif source.is_dir():
                found.crops += plain_pictures(source)
                if settings.window:
                    _check_count(len(found.crops), settings.window)
            else:
                read_picture(source)  # Fails now, rather than after every background is read.
                found.logos.append(source)
            for path in (source, *found.crops, *(picture.path for picture in found.labelled)):
                found.sets.setdefault(path, number)
        if settings.learns_network:
            found.classes = found._several_classes()
        return found

    @property
    def pictures(self) -> list[LabelledPicture]:
        """The labelled pictures, and the crops as pictures with no labels."""
        return self.labelled + [LabelledPicture(path, ()) for path in self.crops]

    def _several_classes(self) -> tuple[str, ...]:
        """In the order of their names, each spelt as it first is."""
        labels = [label for picture in self.labelled for label in picture.labels]
        spellings = {label.kind.casefold(): label.kind for label in reversed(labels)}
        names = tuple(spellings[key] for key in sorted(spellings) if key)
        if len(names) < 2:
            return ()
        if len(names) > MAX_CLASSES:
            raise InputError(
                f"the labels have {len(names)} classes, and a model tells at most {MAX_CLASSES} "
                f"apart; choose with --class from: {_listed(names)}"
            )
        if wordy := [label for label in labels if len(label.kind) > MAX_CLASS_NAME]:
            raise InputError(
                f"{wordy[0].source}: a class's name has at most {MAX_CLASS_NAME} characters"
            )
        plain = [label.source for label in labels if not label.kind]
        if nameless := [*plain, *self.crops, *self.packed, *self.logos]:
            raise InputError(
                f"{nameless[0]} has no class, but the other positives have several; "
                f"choose one with --class from: {_listed(names)}"
            )
        return names

    def class_boxes(self, window: Size) -> tuple[Size, ...]:
        """Each class's median shape at the window's area, as `cut_tile` frames it."""
        shapes = defaultdict(list)
        for picture in self.labelled:
            for label in picture.labels:
                shapes[label.kind.casefold()].append(label.width / label.height)
        side, boxes = math.sqrt(window.width * window.height), []
        for name in self.classes:
            root = math.sqrt(statistics.median(shapes[name.casefold()]))
            box = np.rint([side * root, side / root]).clip(1, 2 * np.array(window))
            boxes.append(Size(*box.astype(int).tolist()))
        return tuple(boxes)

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
        side = max(USUAL_SIDE, MIN_WINDOW * root, MIN_WINDOW / root)
        return Size(round(side * root), round(side / root))

    def check_count(self, window: Size) -> None:
        """Refuse more objects than memory should hold."""
        count = len(self.crops) + sum(len(picture.labels) for picture in self.labelled)
        count += sum(map(len, self.packed.values())) + COPIES * len(self.logos)
        _check_count(count, window)

    def cut(self, window: Size, backgrounds: Sequence[Background], reader: Reader) -> Objects:
        numbers = {name.casefold(): number for number, name in enumerate(self.classes)}

        def cut_picture(picture: LabelledPicture, pixels: Grey) -> list[tuple[Grey, Label, Path]]:
            labels = picture.labels or (whole_picture(pixels, str(picture.path)),)
            return [(cut_tile(pixels, label, window), label, picture.path) for label in labels]

        found = [x for part in reader.map(cut_picture, self.pictures, "positives") for x in part]
        for path, crops in self.packed.items():
            for number, crop in enumerate(crops, 1):
                label = whole_picture(crop, f"{path} crop {number}")
                found.append((cut_tile(crop, label, window), label, path))
        for path in self.logos:
            tiles = warp_onto_backgrounds(path, reader.read(path), window, backgrounds)
            found += [(tile, whole_picture(tile, str(path)), path) for tile in tiles]
        if len(found) < MIN_OBJECTS:
            raise InputError(
                f"training needs at least {MIN_OBJECTS} objects, and the positives hold "
                f"{len(found)}; to learn from single pictures, give each as a positive of its own"
            )
        classes = np.array([numbers.get(label.kind.casefold(), 0) for _, label, _ in found])
        if (most := np.bincount(classes).max()) < MIN_OBJECTS:  # Or none would be held back.
            raise InputError(
                f"training needs at least {MIN_OBJECTS} objects of one class, and the commonest "
                f"has {most}"
            )
        return Objects(
            np.stack([tile for tile, _, _ in found]),
            [label.source for _, label, _ in found],
            classes,
            np.array([self.sets[path] for _, _, path in found]),
        )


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


def _mirrored(start: float, length: float, size: int) -> NDArray[np.int64]:
    indices = (math.floor(start) + np.arange(math.ceil(length) + 1)) % (2 * size)
    return np.minimum(indices, 2 * size - 1 - indices)


def whole_picture(pixels: Grey, source: str) -> Label:
    return Label(0, 0, pixels.shape[1], pixels.shape[0], source)


def _check_count(count: int, window: Size) -> None:
    if count > (limit := MAX_TILE_BYTES // math.prod(tile_size(window))):
        raise InputError(
            f"{count} objects exceed the limit of {limit} for a {window} window; "
            "give fewer, or choose some with --class"
        )


def _labelled_objects(source: Path, settings: Settings) -> list[LabelledPicture]:
    classes, window = settings.classes, settings.window or Size(USUAL_SIDE, USUAL_SIDE)
    check_count = None if classes else partial(_check_count, window=window)
    pictures = [
        picture._replace(labels=usable)
        for picture in read_labels(source, classes=classes, check_count=check_count)
        if (usable := tuple(label for label in picture.labels if not label.difficult))
    ]
    kinds = {label.kind.casefold() for picture in pictures for label in picture.labels}
    if pictures and (classes or len(kinds) == 1 or settings.learns_network):
        return pictures
    names = sorted({label.kind for picture in read_labels(source) for label in picture.labels})
    listed = _listed(names)
    if pictures:
        raise InputError(
            f"{source} labels several classes, and only a network tells them apart; "
            f"choose with --class from: {listed}"
        )
    if classes and listed:
        raise InputError(f"{source} has no {' or '.join(classes)}; its classes are: {listed}")
    raise InputError(f"{source} labels no objects")


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
