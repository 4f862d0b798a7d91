"""LabelMe: a JSON file a picture, of shapes that are lists of points."""

import math
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from haarware.labels.fields import outline_label, own_picture_names, read_json, stated_size
from haarware.labels.types import Entry, Label

# These mark a place on an object, not its extent.
LANDMARKS = ("point", "points", "line", "linestrip")


class _Shape(BaseModel):
    label: str = ""
    points: list[tuple[float, float]]
    shape_type: str | None = None
    difficult: bool | None = None


class _LabelMe(BaseModel):
    shapes: list[_Shape]
    imagePath: str = ""
    imageWidth: float | None = None
    imageHeight: float | None = None


_FILE = TypeAdapter(_LabelMe)


def read_labelme(path: Path) -> list[Entry]:
    file = read_json(path, _FILE, "LabelMe")
    labels = (_label(shape, f"{path} shape {n}") for n, shape in enumerate(file.shapes, 1))
    size = stated_size(file.imageWidth, file.imageHeight)
    return [Entry(path, own_picture_names(path, file.imagePath), tuple(labels), size)]


def _label(shape: _Shape, source: str) -> Label:
    points = [] if shape.shape_type in LANDMARKS else shape.points
    if shape.shape_type == "circle" and len(points) == 2:  # Its centre, and a point on it.
        (x, y), radius = points[0], math.dist(*points)
        points = [(x - radius, y - radius), (x + radius, y + radius)]
    return outline_label(points, source, shape.label)._replace(difficult=bool(shape.difficult))
