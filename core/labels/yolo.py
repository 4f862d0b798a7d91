"""YOLO: a text file a picture, of `class x y width height` about the centre, in fractions of it."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from haarware.errors import InputError
from haarware.labels.fields import (
    EXPORT_ADVICE,
    MAX_PART_BYTES,
    box_label,
    coordinate,
    label_lines,
    outline_label,
)
from haarware.labels.locating import PICTURE_FOLDERS, closest, index_by_stem, look_up
from haarware.labels.types import Entry, Label
from haarware.media.folders import is_file, is_folder

Row = tuple[str, int, list[float]]  # Its source, its class and the numbers after that.


def label_files(pictures: Sequence[Path], texts: Sequence[Path] = ()) -> list[Path | None]:
    """Each picture's file; failing the usual places, the one of its name among `texts`."""

    @cache
    def usual_folders(own: tuple[str, ...]) -> list[Path]:
        return list(filter(_may_hold_texts, _usual_folders(own)))

    def usual_file(picture: Path) -> Path | None:
        names = (f"{folder}/{picture.stem}.txt" for folder in usual_folders(picture.parts[:-1]))
        return next(map(Path, filter(is_file, names)), None)

    files = list(map(usual_file, pictures))
    if any(files) or not texts:
        return files
    index = index_by_stem(texts)
    return [
        closest(look_up(index, x.parent.name, x.stem), x.parent, (), f"the labels of {x}")
        for x in pictures
    ]


def _usual_folders(own: tuple[str, ...]) -> list[Path]:
    """A picture's own, and the same place under `labels` as that is under `images`."""
    beside = Path(*own)
    parts, candidates = beside.absolute().parts, [beside]
    if places := [at for at, part in enumerate(parts) if part.lower() in PICTURE_FOLDERS]:
        before, after = parts[: places[-1]], parts[places[-1] + 1 :]
        candidates += [Path(*before, name, *after) for name in ("labels", "Labels", "annotations")]
    return candidates


def _may_hold_texts(folder: Path) -> bool:
    """One listing spares a folder of crops a look for each picture's file."""
    try:
        return any(name.lower().endswith(".txt") for name in os.listdir(folder))  # noqa: PTH208
    except OSError:
        return is_folder(folder)


def read_yolo(
    pictures: Sequence[Path], files: Sequence[Path | None], kinds: dict[int, str], pose: bool
) -> list[Entry]:
    """With `pose`, or if the numbers show it, what follows a box is keypoints, not an outline."""
    rows = [_rows(file) if file else [] for file in files]
    pose = pose or _have_keypoints([x for some in rows for _, _, x in some if len(x) > 5])
    return [
        Entry(
            file or picture,
            (str(picture),),
            tuple(_label(row, kinds, pose) for row in some),
            fractions=True,
        )
        for picture, file, some in zip(pictures, files, rows, strict=True)
    ]


def _rows(path: Path) -> list[Row]:
    rows = []
    for source, line in label_lines(path, MAX_PART_BYTES):
        if line.startswith("#"):
            continue
        try:
            kind, *values = (coordinate(cell, source) for cell in line.split())
        except InputError:
            values = []
        if len(values) < 4:
            raise InputError(f"{source} is not YOLO's `class x y width height`; {EXPORT_ADVICE}")
        if kind < 0 or not kind.is_integer():
            raise InputError(f"{source} must start with the number of a class, not {kind:g}")
        rows.append((source, int(kind), values))
    return rows


def _have_keypoints(rows: list[list[float]]) -> bool:
    if len({len(row) for row in rows}) != 1:
        return False
    if len(rows[0]) % 3 == 1 and all(set(row[6::3]) <= {0, 1, 2} for row in rows):
        return True  # Each has its visibility.
    return len(rows[0]) % 2 == 0 and len(rows[0]) > 8 and all(map(_is_box_with_points, rows))


def _is_box_with_points(row: list[float]) -> bool:
    """Keypoints lie in their box, whose size, taken for a point of an outline, is far from them."""
    x, y, width, height = row[:4]
    points = [point for point in zip(row[4::2], row[5::2], strict=True) if max(point) > 0]
    if any(abs(a - x) > 0.6 * width or abs(b - y) > 0.6 * height for a, b in points):
        return False
    reach = max((max(abs(a - x), abs(b - y)) for a, b in points), default=0)
    return max(abs(width - x), abs(height - y)) > 2 * reach


def _label(row: Row, kinds: dict[int, str], pose: bool) -> Label:
    source, number, values = row
    values = values[:4] if pose or len(values) == 5 else values  # A fifth is a confidence.
    if len(values) % 2:
        raise InputError(f"{source} is not a box or an outline; for keypoints, give a `kpt_shape`")
    if max(values) > 2:
        raise InputError(f"{source} must give fractions of the picture, not pixels")
    kind = kinds.get(number, str(number))
    if len(values) > 4:
        return outline_label(list(zip(values[::2], values[1::2], strict=True)), source, kind)
    x, y, width, height = values
    return box_label((x - width / 2, y - height / 2, width, height), source, kind)
