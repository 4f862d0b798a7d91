"""CSV labels: the columns image, x, y, width and height, in any order, among any others."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from haarware.errors import InputError
from haarware.labels.fields import (
    box_label,
    locate_picture,
    read_label_text,
    relative_path,
    text_lines,
)
from haarware.labels.types import Label, LabelledPicture
from haarware.media.folders import is_file

COLUMNS = ("image", "x", "y", "width", "height")
CLASS_COLUMNS = ("class", "label", "category")
SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 50

Rows = Iterator[tuple[int, list[str]]]


def read_csv_labels(path: Path) -> list[LabelledPicture]:
    """Read a row for each object. A row with an empty box is a picture with no object."""
    separator, header, rows = _find_header(path, read_label_text(path))
    if repeated := [name for name in COLUMNS if header.count(name) > 1]:
        raise InputError(f"{path} has two columns named {repeated[0]}")
    places = [header.index(column) for column in COLUMNS]
    places.append(
        next((header.index(name) for name in CLASS_COLUMNS if name in header), len(header))
    )
    pictures: dict[str, tuple[Path, list[Label]]] = {}
    points = _Points()
    for line, cells in rows:
        if not any(cells) or _names(cells) == header:
            continue
        source = f"{path} line {line}"
        if any(cells[len(header) :]):
            raise InputError(f"{source} has more values than the header has columns")
        image, *box, kind = (cells[place] if place < len(cells) else "" for place in places)
        if not image:
            raise InputError(f"{source} names no image")
        if (name := relative_path(image)) not in pictures:
            pictures[name] = _picture(path.parent, name, source), []
        if any(box):
            pictures[name][1].append(box_label(box, source, kind))
            if separator != ",":
                points.note(box, source)
    if not pictures:
        raise InputError(f"{path} has no rows under its header")
    points.check()
    boxes = [label[:4] for _, labels in pictures.values() for label in labels]
    if boxes and max(map(max, boxes)) <= 1:
        raise InputError(f"{path} must give pixels, not fractions of the picture")
    return [LabelledPicture(picture, tuple(labels)) for picture, labels in pictures.values()]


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


def _picture(home: Path, name: str, source: str) -> Path:
    """A row of totals, or a remark, must not pass for a picture that is missing."""
    picture = locate_picture(home, [name])
    if not picture.suffix and not is_file(picture):
        raise InputError(f"{source} has {name[:40]!r} in place of a picture's name")
    return picture


def _find_header(path: Path, text: str) -> tuple[str, list[str], Rows]:
    """The header is the first row that some separator splits into the five names."""
    for separator in SEPARATORS:
        rows = _rows(path, text, separator)
        with suppress(InputError):  # The wrong separator makes nonsense of quotes.
            for _, cells in islice(rows, MAX_TITLE_ROWS):
                if set(COLUMNS) <= set(header := _names(cells)):
                    return separator, header, rows
    raise InputError(f"{path} has no header row with the columns {', '.join(COLUMNS)}")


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
    return [cell.lower() for cell in cells]
