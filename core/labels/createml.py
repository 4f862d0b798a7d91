"""Create ML: a JSON list of pictures, with boxes about their centres."""

from pathlib import Path
from typing import Annotated

from pydantic import AliasChoices, BaseModel, FailFast, Field, TypeAdapter

from haarware.labels.fields import box_label, read_json, relative_path
from haarware.labels.types import Entry, Label


class _Box(BaseModel):
    x: float
    y: float
    width: float
    height: float


class _Object(BaseModel):
    label: str = ""
    coordinates: _Box


class _Picture(BaseModel):
    image: str = Field(validation_alias=AliasChoices("image", "imagefilename"))
    annotations: list[_Object] = Field(validation_alias=AliasChoices("annotations", "annotation"))


_FILE: TypeAdapter[list[_Picture]] = TypeAdapter(Annotated[list[_Picture], FailFast()])


def read_createml(path: Path) -> list[Entry]:
    entries = []
    for number, picture in enumerate(read_json(path, _FILE, "Create ML"), 1):
        labels = (_label(found, f"{path} picture {number}") for found in picture.annotations)
        entries.append(Entry(path, (relative_path(picture.image),), tuple(labels)))
    return entries


def _label(found: _Object, source: str) -> Label:
    box = found.coordinates
    corner = (box.x - box.width / 2, box.y - box.height / 2)
    return box_label((*corner, box.width, box.height), source, found.label)
