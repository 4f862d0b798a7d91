"""Puts labels into the pixels of the upright picture, which is what the detector sees."""

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.labels.types import Entry, Label
from haarware.media.pictures import read_size_and_orientation
from haarware.runtime.files import PathLike

# By EXIF orientation: whether x and y run backwards once they have changed places.
REVERSED = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


def fit_labels(entry: Entry, picture: PathLike) -> tuple[Label, ...]:
    """A stated size that is not the picture's shows that the boxes were drawn on other pixels."""
    if not entry.labels or not (entry.size or entry.fractions):
        return entry.labels
    try:
        size, orientation = read_size_and_orientation(picture)
    except InputError:  # Whoever reads the pixels will report it.
        return entry.labels
    stated, labels = entry.size or size, entry.labels
    # Some tools ignore the EXIF tag, and show the picture on its side.
    sideways = orientation in REVERSED and stated != size and stated[::-1] == size
    if entry.fractions:
        across, down = stated if sideways else size
        labels = tuple(
            Label(x * across, y * down, width * across, height * down, source, kind, difficult)
            for x, y, width, height, source, kind, difficult in labels
        )
    elif stated != size and not sideways:
        raise InputError(
            f"{entry.file} gives the size of {picture} as {stated[0]:g}x{stated[1]:g}, but it is "
            f"{size}, so the boxes would miss; use the pictures that were labelled"
        )
    # Others show it upright, and still state the stored size.
    if not sideways or (_within(labels, size) and not _within(labels, stated)):
        return labels
    return tuple(_upright(label, size, orientation) for label in labels)


def _within(labels: tuple[Label, ...], size: tuple[float, float]) -> bool:
    return all(x.x + x.width / 2 < size[0] and x.y + x.height / 2 < size[1] for x in labels)


def _upright(label: Label, size: Size, orientation: int) -> Label:
    y, x, height, width = label[:4]
    across, down = REVERSED[orientation]
    return label._replace(
        x=size.width - x - width if across else x,
        y=size.height - y - height if down else y,
        width=width,
        height=height,
    )
