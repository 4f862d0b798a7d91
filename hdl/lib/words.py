"""The 64-bit words that circuits send."""

import enum

import numpy as np
from amaranth.lib import data
from numpy.typing import NDArray

HIT_WORD = data.StructLayout({"x": 16, "y": 16, "score": 16, "level": 8, "reserved": 8})
END_WORD = data.StructLayout({"count": 32, "faults": 8, "reserved": 24})
OUTPUT_BEAT = data.StructLayout({"data": 64, "last": 1})


class Fault(enum.IntFlag):
    """What was wrong with a frame, as its end word says."""

    SHORT_LINE = 1
    LONG_LINE = 2
    EARLY_START = 4
    OVERFLOW = 8


FAULT_BITS = len(Fault)

_HIT_FIELDS = [HIT_WORD[name] for name in ("level", "x", "y", "score")]


def hit_words(hits: NDArray[np.integer]) -> NDArray[np.uint64]:
    """Rows of (level, x, y, score) as words."""
    offsets = np.array([field.offset for field in _HIT_FIELDS], np.uint64)
    words: NDArray[np.uint64] = (hits.astype(np.uint64) << offsets).sum(axis=1, dtype=np.uint64)
    return words


def word_hits(words: NDArray[np.uint64]) -> NDArray[np.int32]:
    """Words as rows of (level, x, y, score). Reserved bits, if set, show in the level."""
    return np.column_stack([words >> field.offset & 0xFFFF for field in _HIT_FIELDS]).astype(
        np.int32
    )
