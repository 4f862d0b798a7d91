"""What a detector with `--boxes` sends: two words for each box, then an end word."""

import enum
from collections.abc import Sequence

import numpy as np
from amaranth.lib import data
from numpy.typing import NDArray

from haarware.grouping import Box
from haarware.hdl.lib.words import Fault

PLACE_WORD = data.StructLayout({"x": 16, "y": 16, "width": 16, "height": 16})
SCORE_WORD = data.StructLayout({"score": 32, "reserved": 32})
# The overlay draws this many boxes.
MAX_DRAWN_BOXES = 256


class Flag(enum.IntFlag):
    """The flags of an end word: the core's faults, and capacities that the frame exceeded."""

    SHORT_LINE = Fault.SHORT_LINE
    LONG_LINE = Fault.LONG_LINE
    EARLY_START = Fault.EARLY_START
    OVERFLOW = Fault.OVERFLOW
    TOO_MANY_HITS = 16
    TOO_MANY_BOXES = 32


def box_words(boxes: Sequence[Box]) -> NDArray[np.uint64]:
    """A row of two words for each box."""
    fields = np.array(boxes, np.uint64).reshape(-1, 5)
    offsets = np.array([field.offset for _, field in PLACE_WORD], np.uint64)
    return np.column_stack([(fields[:, :4] << offsets).sum(axis=1, dtype=np.uint64), fields[:, 4]])


def word_boxes(words: NDArray[np.uint64]) -> list[Box]:
    """Pairs of words as boxes. Reserved bits, if set, show in the score."""
    return [
        Box._make([*(place >> field.offset & 0xFFFF for _, field in PLACE_WORD), score])
        for place, score in zip(words[::2].tolist(), words[1::2].tolist(), strict=False)
    ]


def by_score(boxes: Sequence[Box]) -> list[Box]:
    """The circuit sends boxes in the order of their seeds; software lists them by score."""
    return sorted(boxes, key=lambda box: -box.score)
