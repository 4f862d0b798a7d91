"""COCO: one JSON file of images, annotations and categories."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, FailFast, TypeAdapter

from haarware.errors import InputError
from haarware.labels.fields import box_label, read_json, relative_path, stated_size
from haarware.labels.types import Entry, Label

Id = int | str


class _Image(BaseModel):
    id: Id
    file_name: str
    width: float | str | None = None
    height: float | str | None = None


class _Annotation(BaseModel):
    image_id: Id
    bbox: tuple[float, float, float, float]
    category_id: Id = ""
    iscrowd: bool | None = None


class _Category(BaseModel):
    id: Id
    name: str


class _Coco(BaseModel):
    images: Annotated[list[_Image], FailFast()]
    annotations: Annotated[list[_Annotation], FailFast()]
    categories: Annotated[list[_Category], FailFast()] = []


def read_coco(path: Path) -> list[Entry]:
    coco = read_json(path, TypeAdapter(_Coco), "COCO")
    kinds = {str(category.id): category.name for category in coco.categories}
    labels: dict[str, list[Label]] = {str(image.id): [] for image in coco.images}
    if len(labels) < len(coco.images):
        raise InputError(f"{path} gives two images the same id")
    for number, annotation in enumerate(coco.annotations, 1):
        source, kind = f"{path} annotation {number}", str(annotation.category_id)
        if str(annotation.image_id) not in labels:
            raise InputError(f"{source} names image {annotation.image_id}, which is not listed")
        label = box_label(annotation.bbox, source, kinds.get(kind, kind))
        labels[str(annotation.image_id)].append(label._replace(difficult=bool(annotation.iscrowd)))
    return [
        Entry(
            path,
            (relative_path(image.file_name),),
            tuple(labels[str(image.id)]),
            stated_size(image.width, image.height),
        )
        for image in coco.images
    ]
