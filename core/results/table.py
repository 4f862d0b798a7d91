"""Detections as CSV, in a form that is also a label file."""

import csv
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from haarware.batch import Result
from haarware.grouping import Box
from haarware.runtime.files import check_replaceable, replacing

HEADER = ("image", *Box._fields, "frame")


@contextmanager
def writing_csv(path: Path) -> Iterator[Callable[[Result], None]]:
    """Yield a function that adds a result's rows. The file appears only if the block succeeds."""
    header = ",".join(HEADER).encode()
    check_replaceable(path, mark=b"^" + header, what="a table that `detect` wrote")
    folder = path.parent.resolve()
    with (
        replacing(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(HEADER)

        def add(result: Result) -> None:
            image = _name_from(folder, Path(result.image))
            writer.writerows([image, *box, result.frame] for box in result.boxes)
            if not result.boxes:
                writer.writerow([image, *[""] * len(Box._fields), result.frame])

        yield add


def _name_from(folder: Path, image: Path) -> str:
    image = image.parent.resolve() / image.name
    name = Path(os.path.relpath(image, folder) if image.drive == folder.drive else image).as_posix()
    # A spreadsheet would take a name such as =A1.png for a formula.
    return name if name[0].isalnum() or name[0] in "./" else f"./{name}"
