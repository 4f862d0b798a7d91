"""What every label format is read into."""

from pathlib import Path
from typing import NamedTuple


class Label(NamedTuple):
    """One object, in pixels from its picture's top left.

    `source` says where the label was written, such as `faces.csv line 12`, for messages. `kind`
    is its class, if the format has classes. A `difficult` object, such as a crowd, is neither an
    example to learn from nor background.
    """

    x: float
    y: float
    width: float
    height: float
    source: str = ""
    kind: str = ""
    difficult: bool = False


class LabelledPicture(NamedTuple):
    """A picture with all of its objects; one with no labels has no object."""

    path: Path
    labels: tuple[Label, ...]


class Entry(NamedTuple):
    """What a label `file` says of one picture, before that picture has been looked for.

    `names` are what the picture may be called, the likeliest first. `size` is its width and height
    as the file states them. With `fractions`, the labels are in fractions of those.
    """

    file: Path
    names: tuple[str, ...]
    labels: tuple[Label, ...]
    size: tuple[float, float] | None = None
    fractions: bool = False
