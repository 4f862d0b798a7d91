"""Detections as CSV, in a form that is also a label file."""

import csv
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from haarware.batch import Result
from haarware.grouping import Box
from haarware.runtime.files import replacing
from haarware.runtime.outputs import TABLE

HEADER = ("image", *Box._fields, "frame")
# Spreadsheets also split a row at these, which would let the rest of a name start a formula.
OTHER_SEPARATORS = re.compile(r"[;|\t]| [=+\-@]")


@contextmanager
def writing_csv(path: Path, with_class: bool = False) -> Iterator[Callable[[Result], None]]:
    """Yield a function that adds a result's rows. The file appears only if the block succeeds."""
    folder = path.parent.resolve()
    with (
        replacing(path, TABLE) as scratch,
        scratch.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
    ):
        plain, quoting = csv.writer(file), csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        header = (*HEADER, "class") if with_class else HEADER
        plain.writerow(header)

        def add(result: Result) -> None:
            image = _name_from(folder, Path(result.image))
            rows = [[image, *box, result.frame, _as_text(box.class_name)] for box in result.boxes]
            for row in rows or [[image, *[""] * len(Box._fields), result.frame, ""]]:
                writer = quoting if OTHER_SEPARATORS.search(f"{row[0]}{row[-1]}") else plain
                writer.writerow(row[: len(header)])

        yield add


def _as_text(name: str | None) -> str:
    return f"'{name}" if name and name[0] in "=+-@'" else name or ""


def _name_from(folder: Path, image: Path) -> str:
    image = image.parent.resolve() / image.name
    name = Path(os.path.relpath(image, folder) if image.drive == folder.drive else image).as_posix()
    # A spreadsheet would take a name such as =A1.png for a formula.
    return name if name[0].isalnum() or name[0] in "./" else f"./{name}"
