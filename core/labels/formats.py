"""Reads a label file or a data set's folder in any format. Parsers are imported when needed."""

import logging
import os
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from haarware.errors import InputError
from haarware.labels.csv_labels import read_csv_labels, table_header
from haarware.labels.fields import (
    EXPORT_ADVICE,
    MAX_PART_BYTES,
    class_name,
    label_lines,
    listed_classes,
)
from haarware.labels.fitting import fit_labels
from haarware.labels.folders import ONE_FILE_A_PICTURE, DataSet
from haarware.labels.lists import read_list
from haarware.labels.locating import locate_pictures, plain
from haarware.labels.sniffing import count_boxes, is_prose, json_format, start_of
from haarware.labels.splits import Purpose
from haarware.labels.types import Entry, LabelledPicture
from haarware.labels.yolo import label_files
from haarware.media.folders import is_file, is_folder, note_skipped
from haarware.media.pictures import PICTURE_SUFFIXES
from haarware.runtime.files import PathLike

Located = list[tuple[Entry, Path]]
CountCheck = Callable[[int], None] | None

log = logging.getLogger(__name__)


def read_labels(
    path: PathLike,
    *,
    classes: Collection[str] = (),
    purpose: Purpose = "training",
    check_count: CountCheck = None,
) -> list[LabelledPicture]:
    """Read a label file, or a data set's folder; of one with splits, that for the `purpose`.

    Pictures come in the order of their first mention. With `classes`, other objects are left out;
    labels that have no class always stay. Empty boxes are left out, and counted in the log.

    Parsing a huge table or COCO file takes seconds, so `check_count` is first given its number of
    boxes, of every class, and may refuse it.
    """
    path, classes = Path(path), listed_classes(classes)
    if is_folder(path):
        located = _read_folder(DataSet(path), purpose, check_count)
    else:
        if check_count:
            check_count(count_boxes(path))
        located = _read_file(path, purpose)
    if not located:
        raise InputError(f"{path} lists no pictures")
    boxes = [label for entry, _ in located for label in entry.labels]
    if empty := [label for label in boxes if min(label.width, label.height) <= 0]:
        if len(empty) == len(boxes):
            raise InputError(f"{empty[0].source}: the box has no area, nor has any other")
        log.warning("Empty boxes skipped: %d; the first is %s", len(empty), empty[0].source)
    wanted = {"", *(class_name(name).casefold() for name in classes)}
    pictures = []
    for entry, picture in located:
        labels = (x for x in entry.labels if min(x.width, x.height) > 0)
        kept = tuple(x for x in labels if not classes or x.kind.casefold() in wanted)
        pictures.append(LabelledPicture(picture, fit_labels(entry._replace(labels=kept), picture)))
    return pictures


def holds_labels(path: Path) -> bool:
    """Whether this is for `read_labels`, rather than a picture or a folder of plain pictures.

    So is a folder with labels in an unknown format, which `read_labels` then refuses.
    """
    if not is_folder(path):
        return path.suffix.lower() not in PICTURE_SUFFIXES
    found = DataSet(path)
    return bool(found.format or "detections" in found.by_format or _outside(found) or found.unread)


def _read_file(path: Path, purpose: Purpose) -> Located:
    if path.suffix.lower() in (".yaml", ".yml", ".data") and _is_description(path):
        from haarware.labels.yolo_sets import read_yolo_set

        return _as_named(read_yolo_set(path, purpose))
    if "ImageSets" in path.absolute().parts[-3:-1]:
        return _located(_voc_image_set(path))
    located = _located([path])
    if any(entry.labels for entry, _ in located) or path.suffix.lower() not in (".txt", ".list"):
        return located
    pictures = [picture for _, picture in located]  # Darknet's list leaves the boxes to YOLO files.
    files = label_files(pictures)
    if all(map(is_prose, filter(None, files))):
        return located
    from haarware.labels.yolo_sets import read_yolo_pictures

    return _as_named(read_yolo_pictures(pictures, files, path.parent))


def _is_description(path: Path) -> bool:
    """OpenCV's lists are sometimes called `.data` too."""
    return path.suffix.lower() != ".data" or bool(re.search(r"(?m)^\w+\s*=", start_of(path)))


def _voc_image_set(path: Path) -> list[Path]:
    """A line is a file's stem; in a list for one class, with 1, 0 or -1 after it."""
    top = next(folder for folder in path.absolute().parents if folder.name == "ImageSets").parent

    def file(line: str) -> Path:
        stems = line, re.sub(r"\s+(-1|0|1)$", "", line)  # A stem may itself end in " 1".
        whole, short = (top / "Annotations" / f"{stem}.xml" for stem in stems)
        return whole if is_file(whole) else short

    return list(dict.fromkeys(file(line) for _, line in label_lines(path)))


def _read_folder(found: DataSet, purpose: Purpose, check_count: CountCheck) -> Located:
    if found.format == "yolo":
        return _read_yolo_folder(found, purpose)
    if found.format:
        files = found.by_format[found.format]
        by_stem = found.format not in ONE_FILE_A_PICTURE and not _named_after_pictures(found, files)
        chosen = found.choose(files, purpose, by_stem)
        if check_count and found.format in ("coco", "csv"):
            check_count(sum(map(count_boxes, chosen)))
        located = _located(chosen, found.folder)
        _check_labelled_once(located, found.folder)
        if chosen == files and (spare := len(found.pictures) - len(located)) > 0:
            log.warning(
                "Pictures in %s that no label file names, left out: %d", found.folder, spare
            )
        return located
    if tables := found.by_format.get("detections"):
        raise InputError(
            f"{tables[0]} has boxes that `detect` found in {found.folder}: give that file instead "
            "of the folder, or move it away to use each picture whole"
        )
    if located := _outside(found):
        files = list(dict.fromkeys(entry.file for entry, _ in located))
        if not _named_after_pictures(found, files):
            kept = set(found.choose(files, purpose, by_stem=True))
            located = [(entry, picture) for entry, picture in located if entry.file in kept]
        _check_labelled_once(located, found.folder)
        return located
    if found.unread:
        raise InputError(
            f"{found.unread} seems to label the pictures in {found.folder}, in a format that is "
            f"not read{_header_advice(found.unread)}; {EXPORT_ADVICE}, or move it away to use each "
            "picture whole"
        )
    raise InputError(f"the folder {found.folder} holds no labels")


def _header_advice(file: Path) -> str:
    if file.suffix.lower() not in (".csv", ".tsv"):
        return ""
    return " (a table needs a header row, such as image,xmin,ymin,xmax,ymax,class)"


def _named_after_pictures(found: DataSet, files: list[Path]) -> bool:
    return {file.stem for file in files} <= {picture.stem for picture in found.pictures}


def _read_yolo_folder(found: DataSet, purpose: Purpose) -> Located:
    from haarware.labels.yolo_sets import read_description, read_yolo_pictures, read_yolo_set

    for file in found.descriptions[:1]:
        if read_description(file).splits:
            return _as_named(read_yolo_set(file, purpose))
    note_skipped(found.folder, found.files, PICTURE_SUFFIXES)
    files = dict(zip(found.pictures, found.yolo_files, strict=True))
    pictures = found.choose(found.pictures, purpose, by_stem=False)
    chosen = [files[picture] for picture in pictures]
    if not any(chosen):
        raise InputError(f"no picture for {purpose} in {found.folder} has a .txt file of labels")
    return _as_named(read_yolo_pictures(pictures, chosen, found.folder))


def _outside(found: DataSet) -> Located:
    """The labels of a folder such as `images` lie next to it."""
    if not found.outside:
        return []
    names = {plain(x.name) for x in found.pictures} | {plain(x.stem) for x in found.pictures}
    entries = [entry for file in found.outside for entry in _entries(file)]
    entries = [x for x in entries if any(plain(Path(name).name) in names for name in x.names)]
    inside = {os.path.realpath(picture) for picture in found.pictures}
    located = zip(entries, locate_pictures(entries), strict=True)
    return [(entry, path) for entry, path in located if os.path.realpath(path) in inside]


def _check_labelled_once(located: Located, folder: Path) -> None:
    first: dict[str, Path] = {}
    for entry, picture in located:
        if (other := first.setdefault(os.path.normpath(picture), entry.file)) != entry.file:
            raise InputError(
                f"{other} and {entry.file} both label {picture}: give one of them instead of "
                f"{folder}, or move the other away"
            )


def _located(files: Iterable[Path], folder: Path | None = None) -> Located:
    entries = [entry for file in files for entry in _entries(file)]
    return list(zip(entries, locate_pictures(entries, folder), strict=True))


def _as_named(entries: list[Entry]) -> Located:
    return [(entry, Path(entry.names[0])) for entry in entries]


def _entries(path: Path) -> list[Entry]:
    """Read a file in a format that names its own pictures."""
    suffix = path.suffix.lower()
    if suffix == ".json":
        from haarware.labels import coco, createml, label_studio, labelme

        readers = {
            "labelme": labelme.read_labelme,
            "label-studio": label_studio.read_label_studio,
            "createml": createml.read_createml,
        }
        name = json_format(path)
        # COCO's reader says where a file goes wrong, but only after parsing all of it.
        if not name and path.stat().st_size > MAX_PART_BYTES:
            raise InputError(f"{path} is cut short, or in no format that is read; {EXPORT_ADVICE}")
        return readers.get(name or "", coco.read_coco)(path)
    if suffix == ".xml":
        from haarware.labels.xml_labels import read_xml_labels

        return read_xml_labels(path)
    if suffix in (".csv", ".tsv") or table_header(start_of(path)):
        return read_csv_labels(path)
    return read_list(path)
