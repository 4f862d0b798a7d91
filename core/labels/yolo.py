"""YOLO: a text file a picture, of `class x y width height` about the centre, in fractions of it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import BaseModel, Field, ValidationError

from haarware.errors import InputError, first_problem
from haarware.labels.fields import (
    MAX_PART_BYTES,
    box_label,
    coordinate,
    label_lines,
    read_label_text,
)
from haarware.labels.types import Label, LabelledPicture
from haarware.media.folders import is_file, is_folder
from haarware.media.pictures import find_pictures, read_picture_size

MAX_YAML_BYTES = 1 << 20
NAME_FILES = ("data.yaml", "dataset.yaml", "classes.txt", "obj.names", "labels/classes.txt")


class _DataSet(BaseModel):
    names: dict[int, str] | list[str] = []
    path: str = "."
    train: Annotated[str | list[str], Field(min_length=1)] = "."

    @property
    def kinds(self) -> dict[int, str]:
        return self.names if isinstance(self.names, dict) else dict(enumerate(self.names))


def label_file(picture: Path) -> Path | None:
    """Beside the picture, or at the same place under `labels` as the picture is under `images`."""
    candidates = [picture.with_suffix(".txt")]
    parts = list(candidates[0].absolute().parts)
    if "images" in parts:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
        candidates.append(Path(*parts))
    return next(filter(is_file, candidates), None)


def read_yolo_folder(folder: Path) -> list[LabelledPicture]:
    """Read every picture under the folder. Class names are looked for there and two levels up."""
    homes = (folder, *folder.resolve().parents[:2])
    names = next((home / n for home in homes for n in NAME_FILES if is_file(home / n)), None)
    if names is None:
        kinds = {}
    elif names.suffix == ".yaml":
        kinds = _read_data_set(names).kinds
    else:
        kinds = dict(enumerate(line for _, line in label_lines(names, MAX_PART_BYTES)))
    return _read_pictures(find_pictures([folder]), kinds)


def read_yolo_data_set(path: Path) -> list[LabelledPicture]:
    """Read the `train` folders of a `data.yaml`."""
    data = _read_data_set(path)
    folders = []
    for name in [data.train] if isinstance(data.train, str) else data.train:
        # Exports often carry another machine's `path`, or a `../` too many.
        guesses = (Path(data.path, name), Path(name), Path(name.removeprefix("../")))
        found = list(filter(is_folder, (path.parent / guess for guess in guesses)))
        if not found:
            raise InputError(f"{path} trains on {name}, which is not a folder")
        folders.append(found[0])
    return _read_pictures(find_pictures(folders), data.kinds)


def _read_data_set(path: Path) -> _DataSet:
    try:
        # This loader builds no objects, and leaves names such as `no` and `010` as they are.
        fields = yaml.load(read_label_text(path, MAX_YAML_BYTES), yaml.BaseLoader)
        return _DataSet.model_validate(fields)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path} line {line} is not YAML: {error.problem}") from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{path} is not YAML") from None
    except ValidationError as error:
        raise InputError(f"{path} is not a YOLO data set: {first_problem(error)}") from None


def _read_pictures(pictures: Iterable[Path], kinds: dict[int, str]) -> list[LabelledPicture]:
    return [LabelledPicture(picture, _read_boxes(picture, kinds)) for picture in pictures]


def _read_boxes(picture: Path, kinds: dict[int, str]) -> tuple[Label, ...]:
    if (path := label_file(picture)) is None:
        return ()
    try:
        columns, rows = read_picture_size(picture)
    except InputError:  # Whoever reads the pixels will report it.
        columns = rows = 1
    labels = []
    for source, line in label_lines(path, MAX_PART_BYTES):
        kind, *values = (coordinate(cell, f"{source}: a value") for cell in line.split())
        if len(values) in (4, 5):  # A fifth is a confidence.
            x, y, width, height = values[:4]
            left, top = x - width / 2, y - height / 2
        elif len(values) > 5 and len(values) % 2 == 0:  # An outline.
            left, top = min(values[::2]), min(values[1::2])
            width, height = max(values[::2]) - left, max(values[1::2]) - top
        else:
            raise InputError(f"{source} is not `class x y width height`")
        if kind < 0 or not kind.is_integer():
            raise InputError(f"{source} must start with the number of a class, not {kind:g}")
        if max(values) > 2:
            raise InputError(f"{source} must give fractions of the picture, not pixels")
        box = (left * columns, top * rows, width * columns, height * rows)
        labels.append(box_label(box, source, kinds.get(int(kind), f"{kind:.0f}")))
    return tuple(labels)
