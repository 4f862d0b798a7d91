"""Tells from a file's contents which format it is in, or that it holds labels of some other."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from haarware.labels.csv_labels import count_csv_boxes, table_header
from haarware.labels.fields import read_label_bytes
from haarware.labels.locating import plain
from haarware.media.folders import is_file
from haarware.media.pictures import PICTURE_SUFFIXES

START_BYTES = 1 << 18
# The keys that tell JSON formats apart, in the order of trial.
JSON_KEYS = {
    "labelme": ("shapes", "imagePath"),
    "label-studio": ("data", "annotations", "result"),
    "coco-captions": ("images", "annotations", "caption"),
    "coco": ("images", "annotations"),
    "createml": ("coordinates", "label"),
}
# Tables and arrays whose contents cannot be searched as text.
PACKED_SUFFIXES = frozenset(
    {".arrow", ".h5", ".hdf5", ".mat", ".npy", ".npz", ".ods", ".parquet", ".pickle", ".pkl"}
    | {".record", ".sqlite", ".tfrecord", ".tfrecords", ".xls", ".xlsx"}
)
MIN_NUMBERS = 3  # What a circle takes, or a square.

_SUFFIX = "|".join(sorted((suffix[1:] for suffix in PICTURE_SUFFIXES), key=len, reverse=True))
_NUMBER = re.compile(r"(?<![\w./-])(?<!\d:)-?\d+(?:\.\d+)?(?:e-?\d+)?(?![\w.:/-])")
_WORD = re.compile(r"""[^\s,;"'<>/\\|=:\[\]{}]+""")
_OPENCV_LINE = re.compile(rf"""\.(?:{_SUFFIX})["']?\s+\d+(?:[ \t]+-?[\d.]+){{4}}""", re.IGNORECASE)
_WIDER_LINES = re.compile(rf"\.(?:{_SUFFIX})[ \t]*[\r\n]+\d+[ \t]*[\r\n]+\d+ \d", re.IGNORECASE)


def start_of(path: Path) -> str:
    """Text to search, whatever its encoding; none if the file is binary or cannot be read."""
    with suppress(OSError):
        if is_file(path):
            with path.open("rb") as file:
                start = file.read(START_BYTES).replace(b"\0", b"")  # As UTF-16 has them.
            if not re.search(rb"[\x01-\x08\x0e-\x19]", start[:1024]):
                return start.decode(errors="ignore").lstrip("\ufeff")
    return ""


def json_format(path: Path) -> str | None:
    content = read_label_bytes(path).replace(b"\0", b"")

    def has(key: str) -> bool:
        return re.search(rb'"%b"\s*:' % key.encode(), content) is not None

    for name, keys in JSON_KEYS.items():
        if all(map(has, keys)) and not (name == "coco-captions" and has("bbox")):
            return name
    return None


def count_boxes(path: Path) -> int:
    """A quick count of the objects in a table or a COCO file, crowds apart; 0 for any other."""
    if path.suffix.lower() != ".json":
        return count_csv_boxes(path) if table_header(start_of(path)) else 0
    content = read_label_bytes(path)
    crowds = len(re.findall(rb'"iscrowd"\s*:\s*(?:1|true)', content))
    return max(min(content.count(b'"bbox"'), content.count(b'"image_id"')) - crowds, 0)


def known_format(path: Path) -> str | None:
    """The format of a file in a folder, if it is one that is read and names its own pictures."""
    if path.suffix.lower() == ".json":
        name = json_format(path) if is_file(path) else None
        return None if name == "coco-captions" else name
    text = start_of(path)
    if text.lstrip().startswith("<"):
        root = re.search(r"<(annotations?)[\s>]", text)
        return root and {"annotation": "voc", "annotations": "cvat"}[root[1]]
    if header := table_header(text):
        return "detections" if {"score", "frame"} <= set(header) else "csv"
    return "list" if _OPENCV_LINE.search(text) or _WIDER_LINES.search(text) else None


def is_prose(path: Path) -> bool:
    """Such as a picture's caption."""
    text = start_of(path)
    return bool(text.strip()) and len(_NUMBER.findall(text)) < 2


def may_hold_labels(path: Path, names: Collection[str], stems: Collection[str]) -> bool:
    """Whether a file seems to give places in the pictures, which have these `plain` names.

    It does if it has numbers and is named after a picture, has numbers for each picture that it
    mentions, or is a table of numbers.
    """
    if path.suffix.lower() in PACKED_SUFFIXES:
        return True
    text = start_of(path)
    lines = [line for line in plain(text).replace("\\", "/").splitlines() if line.strip()]
    counts = [len(_NUMBER.findall(_without_last_name(line, names))) for line in lines]
    numbers, stem = sum(counts), plain(path.stem)
    if numbers < MIN_NUMBERS or re.search("haarware-|<opencv_storage", text[:1024]):
        return False
    if stem in names or stem in stems:
        return True
    words = set(_WORD.findall(plain(text)))
    # A name with spaces shows as its last word. A short number is seldom meant as a name.
    mentioned = [w for w in words if w in names or (w in stems and (len(w) > 4 or not w.isdigit()))]
    if mentioned and numbers >= MIN_NUMBERS * len(mentioned):
        return True
    is_markup = text.lstrip().startswith(("<", "{", "["))
    if is_markup:
        return re.search(r"(?i)\b(b(ounding_?|nd)?box(es)?|x_?min|polygon)\b", text) is not None
    return 2 * sum(count >= 4 for count in counts) >= len(lines)


def _without_last_name(line: str, names: Collection[str]) -> str:
    """In a list of pictures, numbers may be parts of names."""
    start, _, last = line.rpartition("/")
    return f"{start}/" if last.strip(" \t\"'") in names else line
