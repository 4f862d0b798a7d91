"""Many windows at once, laid out so that a feature is a few vector additions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarware.geometry import Size
from haarware.media.pictures import Grey
from haarware.model.cascade import Cascade, Rect, Stage, Stump
from haarware.runtime.kernel import kernel

CONTRAST_BITS = 11
# contrast_shift + threshold_shift. It keeps a feature over its contrast within 16 bits.
FRACTION_BITS = 13
MIN_DEVIATION = 6
_BLOCK = 1024


class Split(NamedTuple):
    """A stump without votes. It says +1 where its feature is not below the threshold."""

    rects: tuple[Rect, ...]
    threshold: int

    @classmethod
    def of(cls, stump: Stump) -> "Split":
        return cls(stump.rects, stump.threshold)


def blank_cascade(window: Size, *, stride: int = 1, border: int = 0) -> Cascade:
    """The untrained model: it has its number formats, and accepts every window that is not flat."""
    area = (window.width - 2) * (window.height - 2)
    shift = max((area * 255 // 2).bit_length() - CONTRAST_BITS, 0)
    stump = Stump(rects=(Rect(0, 0, 1, 1, 1),), threshold=0, votes=(0, 0), floor=0)
    return Cascade(
        window=window,
        stride=stride,
        border=border,
        contrast_shift=shift,
        threshold_shift=FRACTION_BITS - shift,
        min_contrast=MIN_DEVIATION * area >> shift,
        stages=(Stage(carry=False, stumps=(stump,)),),
    )


class Windows:
    """The integral images of `pixels[n, y, x]`, each divided by its window's contrast.

    `sums[corner, n]` is in units of a stump's threshold, rounded, and wraps at 16 bits; the wrap
    cancels in a zero-sum feature. The rounding can turn a near tie, so accuracy is always measured
    with the reference.
    """

    def __init__(self, pixels: Grey) -> None:
        count, height, width = pixels.shape
        self.size = Size(width, height)
        blank = blank_cascade(self.size)
        self.sums = np.empty(((height + 1) * (width + 1), count), np.int16)
        contrasts = np.empty(count, np.int32)
        # No copy is made if the caller already keeps `n` as the fastest axis.
        by_pixel = np.ascontiguousarray(pixels.transpose(1, 2, 0))
        _integrate(by_pixel, blank.contrast_shift, self.sums, contrasts)
        self.flat = contrasts < blank.min_contrast

    def __len__(self) -> int:
        return len(self.flat)

    def outputs(self, splits: Sequence[Split]) -> NDArray[np.int8]:
        """`[split, window]`: +1 or -1."""
        outputs = np.empty((len(splits), len(self)), np.int8)
        thresholds = np.array([split.threshold for split in splits], np.int16)
        _compare(self.sums, self.size.width + 1, feature_table(splits), thresholds, outputs)
        return outputs

    def run(self, cascade: Cascade) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
        """Each window's final score, had it not been rejected, and whether it is a hit."""
        scores, alive = np.zeros(len(self), np.int32), ~self.flat
        for stage in cascade.stages:
            scores *= stage.carry
            steps = [(*s.votes, -(2**30) if s.floor is None else s.floor) for s in stage.stumps]
            outputs = self.outputs([Split.of(stump) for stump in stage.stumps])
            _vote(outputs, np.array(steps, np.int32), scores, alive)
        return scores, alive


def feature_table(splits: Sequence[Split]) -> NDArray[np.int64]:
    """`[split, rectangle, (x, y, width, height, weight)]`; an unused rectangle is all zeros."""
    unused = [(0,) * 5] * 2
    rows = [[*split.rects, *unused][:3] for split in splits]
    return np.array(rows, np.int64).reshape(-1, 3, 5)


@kernel
def _integrate(
    pixels: Grey, contrast_shift: int, sums: NDArray[np.int16], contrasts: NDArray[np.int32]
) -> None:
    height, width, count = pixels.shape
    area = (height - 2) * (width - 2)
    totals, squares = np.empty(_BLOCK, np.int32), np.empty(_BLOCK, np.int32)
    means, gains = np.empty(_BLOCK, np.int32), np.empty(_BLOCK, np.float32)
    row, above = np.empty(_BLOCK, np.int32), np.empty((width, _BLOCK), np.int32)
    sums[: width + 1] = 0
    sums[:: width + 1] = 0
    for start in range(0, count, _BLOCK):
        size = min(_BLOCK, count - start)
        totals[:] = squares[:] = above[:] = 0
        for y in range(1, height - 1):
            for x in range(1, width - 1):
                line = pixels[y, x, start : start + size]
                for i in range(size):
                    pixel = np.int32(line[i])
                    totals[i] += pixel
                    squares[i] += pixel * pixel
        for i in range(size):
            spread = area * np.int64(squares[i]) - np.int64(totals[i]) ** 2
            contrast = np.int64(np.sqrt(spread)) >> contrast_shift
            contrasts[start + i] = contrast
            means[i] = totals[i] // area
            gains[i] = (1 << FRACTION_BITS - contrast_shift) / max(float(contrast), 1.0)
        for y in range(height):
            row[:] = 0
            for x in range(width):
                out = sums[(y + 1) * (width + 1) + x + 1, start : start + size]
                line = pixels[y, x, start : start + size]
                for i in range(size):
                    row[i] += line[i] - means[i]
                for i in range(size):
                    above[x, i] += row[i]
                    out[i] = np.int32(np.rint(np.float32(above[x, i]) * gains[i]))


@kernel
def _compare(
    sums: NDArray[np.int16],
    stride: int,
    features: NDArray[np.int64],
    thresholds: NDArray[np.int16],
    outputs: NDArray[np.int8],
) -> None:
    values = np.empty(sums.shape[1], np.int16)
    for n in range(len(features)):
        values[:] = 0
        for k in range(3):
            x, y, width, height, weight = features[n, k]
            top, bottom = y * stride + x, (y + height) * stride + x
            a, b, c, d = sums[top], sums[top + width], sums[bottom], sums[bottom + width]
            for i in range(len(values) if weight else 0):
                values[i] += weight * (a[i] - b[i] - c[i] + d[i])
        threshold = thresholds[n]
        for i in range(len(values)):
            outputs[n, i] = -1 if values[i] < threshold else 1


@kernel
def _vote(
    outputs: NDArray[np.int8],
    steps: NDArray[np.int32],
    scores: NDArray[np.int32],
    alive: NDArray[np.bool_],
) -> None:
    for n in range(len(steps)):
        below, otherwise, floor = steps[n, 0], steps[n, 1], steps[n, 2]
        for i in range(len(scores)):
            score = np.int32(scores[i] + (below if outputs[n, i] < 0 else otherwise))
            scores[i] = score
            alive[i] &= score >= floor
