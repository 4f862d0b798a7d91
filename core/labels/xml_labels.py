"""Labels in XML: Pascal VOC, with a file a picture, and CVAT's export for pictures."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from haarware.errors import InputError
from haarware.labels.fields import (
    EXPORT_ADVICE,
    MAX_PART_BYTES,
    box_label,
    coordinate,
    coordinates,
    outline_label,
    own_picture_names,
    read_label_bytes,
    relative_path,
    stated_size,
    turned_corners,
)
from haarware.labels.sniffing import known_format
from haarware.labels.types import Entry, Label

MAX_CVAT_BYTES = 128 << 20
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]{0,99}encoding=["']([\w.-]+)""")


def read_xml_labels(path: Path) -> list[Entry]:
    root = _parse(path)
    if root.tag == "annotation":
        return [_voc_entry(path, root)]
    if root.tag == "annotations" and root.find("track") is None:
        return [_cvat_entry(path, image) for image in root.findall("image")]
    raise InputError(f"{path} is not a Pascal VOC file, or CVAT's for images; {EXPORT_ADVICE}")


def _parse(path: Path) -> Element:
    is_cvat = known_format(path) == "cvat"
    content = read_label_bytes(path, MAX_CVAT_BYTES if is_cvat else MAX_PART_BYTES)
    declared = _DECLARED_ENCODING.match(content)
    encoding = declared[1].decode() if declared else "UTF-8"
    try:
        # The parser knows a byte-order mark, but not encodings such as GB2312 and Shift JIS.
        marked = content.startswith((b"\xff\xfe", b"\xfe\xff"))
        return ElementTree.fromstring(content if marked else content.decode(encoding))
    except (UnicodeError, LookupError):
        raise InputError(f"{path} is not {encoding} text; save it as UTF-8") from None
    except (ParseError, ValueError) as error:
        raise InputError(f"{path} is not XML: {error}") from None


def _voc_entry(path: Path, root: Element) -> Entry:
    objects = enumerate(root.findall("object"), 1)
    labels = tuple(_voc_label(element, f"{path} object {number}") for number, element in objects)
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    return Entry(path, own_picture_names(path, root.findtext("filename", "")), labels, size)


def _voc_label(element: Element, source: str) -> Label:
    """Corners count from one, and both are inside the box."""
    names = ("xmin", "ymin", "xmax", "ymax")
    corners = [element.findtext(f"bndbox/{name}", "").strip() for name in names]
    left, top, right, bottom = coordinates(corners, names, source)
    x, y, width, height = min(left, right), min(top, bottom), abs(right - left), abs(bottom - top)
    box = (x - 1, y - 1, width and width + 1, height and height + 1)
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
    return box_label(box, source, element.findtext("name", ""))._replace(difficult=difficult)


def _cvat_entry(path: Path, image: Element) -> Entry:
    name = image.get("name", "")
    labels = tuple(
        outline_label(_cvat_points(shape, source), source, shape.get("label", ""))
        for number, shape in enumerate(image, 1)
        if shape.tag != "tag" and (source := f"{path} {name[:80]!r} shape {number}")
    )
    size = stated_size(image.get("width"), image.get("height"))
    return Entry(path, (relative_path(name),), labels, size)


def _cvat_points(shape: Element, source: str) -> list[tuple[float, float]]:
    """None for a shape that is no outline, such as a skeleton."""

    def numbers(*names: str) -> list[float]:
        return coordinates([shape.get(name, "") for name in names], names, source)

    match shape.tag:
        case "polygon":
            cells = re.split("[;,]", shape.get("points", ""))
            values = [coordinate(cell, f"{source}: a point") for cell in cells]
            return list(zip(values[::2], values[1::2], strict=False))
        case "box":
            x, y, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
            width, height = right - x, bottom - y
        case "ellipse":
            x, y, across, down = numbers("cx", "cy", "rx", "ry")
            x, y, width, height = x - across, y - down, 2 * across, 2 * down
        case "mask":
            x, y, width, height = numbers("left", "top", "width", "height")
        case _:
            return []
    degrees = coordinate(shape.get("rotation", 0), f"{source}: rotation")
    return turned_corners((x, y, width, height), degrees, (x + width / 2, y + height / 2))
