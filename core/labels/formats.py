"""Tells the label formats apart. Their parsers are imported only when needed."""

import re
from collections.abc import Callable, Collection
from pathlib import Path

from haarware.errors import InputError
from haarware.labels.csv_labels import read_csv_labels
from haarware.labels.fields import class_name, read_label_bytes, read_label_text
from haarware.labels.info_list import read_info_list
from haarware.labels.types import LabelledPicture
from haarware.media.folders import is_folder
from haarware.media.pictures import PICTURE_SUFFIXES, find_pictures
from haarware.runtime.files import PathLike

_CSV_HEADER = re.compile(r"^(?=.*\bimage\b)(?=.*\bwidth\b)", re.IGNORECASE | re.MULTILINE)


def read_labels(path: PathLike, *, classes: Collection[str] = ()) -> list[LabelledPicture]:
    """Read CSV, Pascal VOC, COCO, YOLO or an OpenCV list, from a file or a data set's folder.

    Pictures come in the order of their first mention. With `classes`, other objects are left out;
    labels that have no class always stay.
    """
    path = Path(path)
    if not is_folder(path):
        pictures = _read_file(path)
    elif read := _folder_reader(path):
        pictures = read()
    else:
        raise InputError(f"the folder {path} holds no Pascal VOC, COCO or YOLO labels")
    if not pictures:
        raise InputError(f"{path} lists no pictures")
    if not classes:
        return pictures
    wanted = {"", *(class_name(name).casefold() for name in classes)}
    return [
        picture._replace(labels=tuple(x for x in picture.labels if x.kind.casefold() in wanted))
        for picture in pictures
    ]


def holds_labels(path: Path) -> bool:
    """Whether this is for `read_labels`, rather than a picture or a folder of plain pictures."""
    if is_folder(path):
        return _folder_reader(path) is not None
    return path.suffix.lower() not in PICTURE_SUFFIXES


def _read_file(path: Path) -> list[LabelledPicture]:
    match path.suffix.lower():
        case ".json":
            from haarware.labels.coco import read_coco

            return read_coco(path)
        case ".xml":
            from haarware.labels.voc import read_voc

            return [read_voc(path)]
        case ".yaml" | ".yml":
            from haarware.labels.yolo import read_yolo_data_set

            return read_yolo_data_set(path)
        case ".csv" | ".tsv":
            return read_csv_labels(path)
    is_table = _CSV_HEADER.search(read_label_text(path), endpos=10_000)
    return read_csv_labels(path) if is_table else read_info_list(path)


def _folder_reader(folder: Path) -> Callable[[], list[LabelledPicture]] | None:
    from haarware.labels.yolo import label_file, read_yolo_folder

    files = find_pictures([folder], suffixes=PICTURE_SUFFIXES | {".xml", ".json"})
    for suffix, mark in ((".xml", b"<annotation"), (".json", b'"annotations"')):
        if found := [
            f for f in files if f.suffix.lower() == suffix and mark in read_label_bytes(f)
        ]:
            return lambda: [picture for file in found for picture in _read_file(file)]
    if any(map(label_file, files)):
        return lambda: read_yolo_folder(folder)
    return None
