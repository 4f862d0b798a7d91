"""Pascal VOC: an XML file a picture, with corners that count from one and are inclusive."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from haarware.errors import InputError
from haarware.labels.fields import (
    MAX_PART_BYTES,
    box_label,
    coordinate,
    locate_picture,
    read_label_bytes,
    relative_path,
)
from haarware.labels.types import Label, LabelledPicture

PICTURE_FOLDERS = (".", "../JPEGImages", "../images", "..")


def read_voc(path: Path) -> LabelledPicture:
    content = read_label_bytes(path, MAX_PART_BYTES)
    try:
        root = ElementTree.fromstring(content)
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} is not XML: {error}") from None
    if root.tag != "annotation":
        raise InputError(f"{path} is not a Pascal VOC file: it has no <annotation>")
    written = Path(relative_path(root.findtext("filename", ""))).name
    # Files are often renamed after labelling, and the name inside goes stale.
    names = [path.stem + suffix for suffix in (Path(written).suffix, ".jpg", ".png", ".jpeg")]
    names = [name for name in (names[0], written, *names[1:]) if Path(name).suffix]
    places = [f"{folder}/{name}" for name in names for folder in PICTURE_FOLDERS]
    labels = (
        _label(element, f"{path} object {number}")
        for number, element in enumerate(root.findall("object"), 1)
    )
    return LabelledPicture(locate_picture(path.parent, places), tuple(labels))


def _label(element: Element, source: str) -> Label:
    left, top, right, bottom = (
        coordinate(element.findtext(f"bndbox/{name}", "").strip(), f"{source}: {name}")
        for name in ("xmin", "ymin", "xmax", "ymax")
    )
    box = (left - 1, top - 1, right - left + 1, bottom - top + 1)
    label = box_label(box, source, element.findtext("name", ""))
    difficult = element.findtext("difficult", "").strip().lower()
    return label._replace(difficult=difficult in ("1", "true"))
