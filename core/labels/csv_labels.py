"""CSV labels: a column for the picture and four for the box, in any order, among any others."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from haarware.errors import InputError
from haarware.labels.fields import (
    coordinates,
    outline_label,
    read_label_text,
    relative_path,
    solid_label,
    stated_size,
    text_lines,
)
from haarware.labels.types import Entry, Label
from haarware.media.folders import is_file

# Names are compared in lower case, with only their letters and digits. The first match counts.
IMAGE_COLUMNS = "image filename imagename imagepath imagefile filepath file path img imageid"
CLASS_COLUMNS = "class classname label labelname category categoryname classid categoryid"
BOX_COLUMNS = {
    "x y w h": "size",
    "x y width height": "size",
    "bboxx bboxy bboxwidth bboxheight": "size",
    "xmin ymin xmax ymax": "corners",
    "x1 y1 x2 y2": "corners",
    "x0 y0 x1 y1": "corners",
    "left top right bottom": "corners",
    "left top width height": "size",
    "xmin ymin width height": "size",
    "xcenter ycenter width height": "centre",
    "cx cy w h": "centre",
}
SIZE_COLUMNS = ("imagewidth imageheight", "imgwidth imgheight", "width height")
SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 50

Rows = Iterator[tuple[int, list[str]]]


class _Layout(NamedTuple):
    """The names of the columns to read; `style` says what the box's four hold."""

    image: str
    box: list[str]
    style: str
    kind: str
    size: list[str]

    @classmethod
    def of(cls, header: list[str]) -> "_Layout | None":
        present = set(header)
        image = next((name for name in IMAGE_COLUMNS.split() if name in present), None)
        box = next((names for names in BOX_COLUMNS if present.issuperset(names.split())), None)
        if not image or not box:
            return None
        kind = next((name for name in CLASS_COLUMNS.split() if name in present), "class")
        sizes = (names for names in SIZE_COLUMNS if set(names.split()) <= present - {*box.split()})
        size = next(sizes, SIZE_COLUMNS[0])
        if "x3" in present and box == "x1 y1 x2 y2":  # Two of a quadrilateral's four corners.
            return None
        return cls(image, box.split(), BOX_COLUMNS[box], kind, size.split())

    def label(self, box: Sequence[str], source: str, kind: str) -> Label:
        x, y, third, fourth = coordinates(box, self.box, source)
        if self.style == "corners":
            return outline_label([(x, y), (third, fourth)], source, kind)
        if self.style == "centre":
            x, y = x - third / 2, y - fourth / 2
        return solid_label((x, y, third, fourth), source, kind)


def table_header(text: str) -> list[str]:
    """The names of the columns, or none if the text does not start like a table of boxes."""
    found = _find_header(Path(), text)
    return found[1] if found else []


def count_csv_boxes(path: Path) -> int:
    """The rows that have one, in a fifth of the time that reading them takes."""
    if not (found := _find_header(path, read_label_text(path))):
        return 0
    _, header, layout, rows = found
    place = header.index(layout.box[0])
    return sum(any(cells[place : place + 1]) for _, cells in rows)


def read_csv_labels(path: Path) -> list[Entry]:
    """Read a row for each object. A row with an empty box is a picture with no object."""
    if not (found := _find_header(path, read_label_text(path))):
        raise InputError(
            f"{path} has no header row that says what its columns are, such as "
            "image,x,y,width,height,class or image,xmin,ymin,xmax,ymax,class"
        )
    separator, header, layout, rows = found
    if repeated := [name for name in (layout.image, *layout.box) if header.count(name) > 1]:
        raise InputError(f"{path} has two columns named {repeated[0]}")
    wanted = (layout.image, layout.kind, *layout.size, *layout.box)
    places = [header.index(name) if name in header else len(header) for name in wanted]
    pictures: dict[str, tuple[tuple[float, float] | None, list[Label]]] = {}
    points = _Points()
    for line, cells in rows:
        if not any(cells):
            continue
        source = f"{path} line {line}"
        if any(cells[len(header) :]):
            raise InputError(f"{source} has more values than the header has columns")
        image, kind, width, height, *box = (cells[at] if at < len(cells) else "" for at in places)
        if not image:
            raise InputError(f"{source} names no image")
        if (name := relative_path(image)) not in pictures:
            if _names(cells) == header:
                continue
            # A row of totals, or a remark, must not pass for a picture that is missing.
            if not Path(name).suffix and not _may_lack_suffix(path, name, pictures):
                raise InputError(f"{source} has {name[:40]!r} in place of a picture's name")
            pictures[name] = stated_size(width, height), []
        if any(box):
            pictures[name][1].append(layout.label(box, source, _unescaped(kind)))
            if separator != ",":
                points.note(box, source)
    if not pictures:
        raise InputError(f"{path} has no rows under its header")
    points.check()
    boxes = [label[:4] for _, labels in pictures.values() for label in labels]
    if boxes and max(map(max, boxes)) <= 1:
        raise InputError(f"{path} must give pixels, not fractions of the picture")
    return [Entry(path, (name,), tuple(labels), size) for name, (size, labels) in pictures.items()]


def _may_lack_suffix(table: Path, name: str, earlier: Iterable[str]) -> bool:
    """Some tables give every picture by its stem."""
    return not Path(next(iter(earlier), "")).suffix or is_file(table.parent / name)


def _unescaped(kind: str) -> str:
    """Spreadsheets, and `detect`, put an apostrophe before text that looks like a formula."""
    return kind[1:] if re.match(r"'[=+\-@']", kind) else kind


class _Points:
    """Where commas mark decimals, 1.200 is twelve hundred. Only other numbers can tell which."""

    def __init__(self) -> None:
        self._doubt = ""
        self._decimal = False

    def note(self, numbers: list[str], source: str) -> None:
        for number in numbers:
            if re.fullmatch(r"-?[1-9]\d?\.\d{3}", number):
                self._doubt = self._doubt or f"{source} has {number}"
            elif "." in number:
                self._decimal = True

    def check(self) -> None:
        if self._doubt and not self._decimal:
            raise InputError(f"{self._doubt}, whose point could mark thousands or decimals")


def _find_header(path: Path, text: str) -> tuple[str, list[str], _Layout, Rows] | None:
    """The header is the first row that some separator splits into known names."""
    for separator in SEPARATORS:
        rows = _rows(path, text, separator)
        with suppress(InputError):  # The wrong separator makes nonsense of quotes.
            for _, cells in islice(rows, MAX_TITLE_ROWS):
                if layout := _Layout.of(header := _names(cells)):
                    return separator, header, layout, rows
    return None


def _rows(path: Path, text: str, separator: str) -> Rows:
    """Yield each row with the number of its first line."""
    # The blank line at the end makes an empty row, unless a quote has swallowed it.
    lines = chain(text_lines(text), ["\n"])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    first, line = 1, 1
    cells: list[str] = []
    try:
        for cells in reader:
            first, line = line, reader.line_num + 1
            yield first, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(f"{path} line {line} is not CSV: {error}") from None
    if cells:
        raise InputError(f"{path} line {first} opens a quote that is never closed")


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
