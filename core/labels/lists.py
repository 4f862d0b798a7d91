"""Lists in plain text: OpenCV's and Darknet's, with a picture a line, and WIDER FACE's."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from haarware.errors import InputError
from haarware.labels.fields import (
    EXPORT_ADVICE,
    box_label,
    label_lines,
    relative_path,
    solid_label,
)
from haarware.labels.types import Entry, Label
from haarware.media.folders import is_file

# The name may hold spaces, so it runs to the last file extension.
_LINE = re.compile(r"""["']?(.*\.[A-Za-z]\w*)["']?(?:\s+(\d{1,9})(\s.*)?)?""")
_COUNT = re.compile(r"\d{1,9}")
WIDER_INVALID = 7  # The column that marks a face as too poor to count.


def read_list(path: Path) -> list[Entry]:
    """Read `picture count x y width height ...` a line, or only `picture` for no object."""
    start = [line for _, line in islice(_lines(path), 2)]
    if len(start) == 2 and _COUNT.fullmatch(start[1]):
        return list(_wider_entries(path))
    pictures: dict[str, list[Label]] = {}
    for source, line in _lines(path):
        if not (match := _LINE.fullmatch(line)):
            raise InputError(
                f"{source} is not `picture count x y width height ...`; {EXPORT_ADVICE}"
            )
        count, numbers = int(match[2] or 0), (match[3] or "").split()
        if len(numbers) != 4 * count:
            raise InputError(
                f"{source} counts {count} objects, so it needs {4 * count} numbers after that, "
                f"not {len(numbers)}"
            )
        pictures.setdefault(relative_path(match[1]), []).extend(
            solid_label(numbers[start : start + 4], source) for start in range(0, len(numbers), 4)
        )
    return [Entry(path, (name,), tuple(labels)) for name, labels in pictures.items()]


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    """A line that starts with `#` is a comment, unless there is a picture of that name."""
    for source, line in label_lines(path):
        match = line.startswith("#") and _LINE.fullmatch(line)
        name = relative_path(match[1]) if match else ""
        if not line.startswith("#") or is_file(path.parent / name) or is_file(name):
            yield source, line


def _wider_entries(path: Path) -> Iterator[Entry]:
    """A line for the picture, one for the count, and one for each box with six attributes."""
    lines = _lines(path)
    for source, name in lines:
        if not name.strip("0 "):  # What follows a count of 0.
            continue
        _, count = next(lines, ("", ""))
        rows = list(islice(lines, int(count))) if _COUNT.fullmatch(count) else []
        if not _LINE.fullmatch(name) or str(len(rows)) != count:
            raise InputError(f"{source} does not start a picture, its count and that many boxes")
        yield Entry(path, (relative_path(name),), tuple(_wider_label(*row) for row in rows))


def _wider_label(source: str, line: str) -> Label:
    if len(cells := line.split()) not in (4, 10):
        raise InputError(f"{source} is not `x y width height`, with or without six attributes")
    invalid = cells[WIDER_INVALID : WIDER_INVALID + 1] == ["1"]
    return box_label(cells[:4], source)._replace(difficult=invalid)
