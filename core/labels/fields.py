"""What the label formats share: their text, their numbers and where their pictures are."""

import math
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from haarware.errors import InputError
from haarware.labels.types import Label
from haarware.media.folders import is_file
from haarware.runtime.files import read_bytes

# A file for a whole data set, such as COCO's own, and one for a single picture or for settings.
MAX_SET_BYTES = 512 << 20
MAX_PART_BYTES = 4 << 20
MAX_COORDINATE = 10**6


def read_label_bytes(path: Path, limit: int = MAX_SET_BYTES) -> bytes:
    return read_bytes(path, what="label file", limit=limit)


def read_label_text(path: Path, limit: int = MAX_SET_BYTES) -> str:
    try:
        return read_label_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def text_lines(text: str) -> Iterator[str]:
    """Lines with their ends, one at a time, so that a large wrong file is refused at once."""
    return (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n|\Z)", text))


def label_lines(path: Path, limit: int = MAX_SET_BYTES) -> Iterator[tuple[str, str]]:
    """Yield each line that is not blank or a `#` comment, after its place for messages."""
    for number, line in enumerate(text_lines(read_label_text(path, limit)), 1):
        if (text := line.strip()) and not text.startswith("#"):
            yield f"{path} line {number}", text


def relative_path(name: str) -> str:
    """A picture's name as written on any system, in one spelling."""
    return os.path.normpath(name.strip().replace("\\", "/"))


def locate_picture(home: Path, names: Sequence[str]) -> Path:
    """The first of `names` that exists; failing that the first, which its reader will report."""
    for name in names:
        # macOS and other systems spell accented letters differently.
        composed, decomposed = (unicodedata.normalize(form, name) for form in ("NFC", "NFD"))
        for spelling in dict.fromkeys((name, composed, decomposed)):
            if is_file(path := home / spelling):
                return path
    return home / names[0]


def class_name(text: str) -> str:
    """One spelling for names that look the same."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def box_label(box: Sequence[str | float], source: str, kind: str = "") -> Label:
    """Check an x, y, width and height."""
    x, y, width, height = (
        coordinate(value, f"{source}: {name}")
        for value, name in zip(box, ("x", "y", "width", "height"), strict=True)
    )
    if width <= 0 or height <= 0:
        raise InputError(f"{source}: a box of {width:g}x{height:g} has no area")
    return Label(x, y, width, height, source, class_name(kind))


def coordinate(value: str | float, what: str) -> float:
    text = str(value)
    if "," in text and re.fullmatch(r"-?[1-9]\d?,\d{3}", text):
        raise InputError(f"{what} is {text}, whose comma could mark thousands or decimals")
    try:
        number = float(text.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        number = math.nan
    if not abs(number) <= MAX_COORDINATE:
        raise InputError(f"{what} must be a number of pixels, not {text[:40]!r}")
    return number
