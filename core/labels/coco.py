"""COCO: one JSON file of images, annotations and categories."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, FailFast, ValidationError

from haarware.errors import InputError, first_problem
from haarware.labels.fields import box_label, locate_picture, read_label_text, relative_path
from haarware.labels.types import Label, LabelledPicture

Id = int | str


class _Image(BaseModel):
    id: Id
    file_name: str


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


def read_coco(path: Path) -> list[LabelledPicture]:
    try:
        coco = _Coco.model_validate_json(read_label_text(path))
    except ValidationError as error:
        raise InputError(f"{path} is not a COCO file: {first_problem(error)}") from None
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
    split = path.stem.rpartition("_")[2]  # instances_train2017.json describes train2017/.
    folders = (".", "images", "data", split, f"../{split}", f"../images/{split}", "../images", "..")
    pictures = []
    for image in coco.images:
        name = relative_path(image.file_name)
        places = [os.path.join(folder, name) for folder in folders]  # noqa: PTH118 (Far quicker.)
        found = locate_picture(path.parent, places)
        pictures.append(LabelledPicture(found, tuple(labels[str(image.id)])))
    return pictures
