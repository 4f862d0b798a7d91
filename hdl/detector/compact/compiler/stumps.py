"""A cascade's stumps as the words that the stump runner reads."""

from collections.abc import Iterator, Sequence
from itertools import product

from haarware.geometry import Size
from haarware.hdl.detector.compact.capacity import Capacity
from haarware.hdl.detector.compact.compiler.packing import split, trailing_zeros
from haarware.hdl.detector.compact.formats import (
    BOTTOM_EDGE,
    MAX_RECT_AREA,
    MAX_RECT_WEIGHT,
    MAX_RECT_WIDTH,
    SPARE_BITS,
    TOP_EDGE,
    least_rects,
    stump_record,
)
from haarware.hdl.detector.steps import StumpStep
from haarware.hdl.lib.pipeline import bits_for, signed_shape
from haarware.hdl.lib.roms import packer
from haarware.model.cascade import Cascade, Rect

_IDLE = Rect(0, 0, 0, 0, 1)
_pack_top, _pack_bottom = packer(TOP_EDGE), packer(BOTTOM_EDGE)


def strip_pitch(window: Size, capacity: Capacity) -> int:
    """The columns of sums in a row of the band."""
    return min(capacity.strip_columns, capacity.band_words // (window.height + 1))


def least_contrast(cascade: Cascade) -> int:
    return min(cascade.min_contrast, cascade.max_contrast + 1)


def stump_needs(cascade: Cascade, steps: Sequence[StumpStep], capacity: Capacity) -> dict[str, int]:
    """What the stumps need of a core with this one's `threshold_shift`, by `Capacity`'s fields."""
    shift, (width, height) = cascade.threshold_shift, cascade.window
    thresholds = [_threshold(cascade, step, capacity) for step in steps]
    gains = [gain for step in steps for gain in step.gains]
    most = max(max(step.max_slack, step.max_banked) for step in steps)
    return {
        "band_words": (width + 1) * (height + 1),
        "strip_columns": width + 1,
        "area_bits": bits_for(cascade.inner_area),
        "contrast_bits": bits_for(max(cascade.max_contrast, least_contrast(cascade))),
        "feature_bits": max(step.feature_bits for step in steps),
        "threshold_shift": max(shift - trailing_zeros(step.threshold, shift) for step in steps),
        "threshold_bits": signed_shape(min(thresholds), max(thresholds)).width,
        "gain_bits": signed_shape(min(gains), max(gains)).width,
        "slack_bits": signed_shape(min(gains), most).width,
    }


def _threshold(cascade: Cascade, step: StumpStep, capacity: Capacity) -> int:
    return step.threshold << capacity.threshold_shift >> cascade.threshold_shift


def runner_rects(step: StumpStep, capacity: Capacity) -> list[Rect]:
    """The stump's feature, in rectangles that are small and light enough for the runner."""
    rects = [piece for rect in step.rects for piece in _pieces(rect)]
    return [_IDLE] * (least_rects(capacity) - len(rects)) + rects


def _pieces(rect: Rect) -> Iterator[Rect]:
    width = min(rect.width, MAX_RECT_WIDTH)
    height, sign = MAX_RECT_AREA // width, -1 if rect.weight < 0 else 1
    for across, down, weight in product(
        range(0, rect.width, width),
        range(0, rect.height, height),
        range(abs(rect.weight), 0, -MAX_RECT_WEIGHT),
    ):
        size = min(width, rect.width - across), min(height, rect.height - down)
        yield Rect(rect.x + across, rect.y + down, *size, sign * min(weight, MAX_RECT_WEIGHT))


def stump_words(cascade: Cascade, steps: Sequence[StumpStep], capacity: Capacity) -> list[int]:
    layout, words = stump_record(capacity), []
    pack_record = packer(layout)
    for number, step in enumerate(steps, 1):
        rects = runner_rects(step, capacity)
        fields = {
            "threshold": _threshold(cascade, step, capacity),
            "gains": step.gains,
            "restart": step.restart,
            "banks": step.banks,
            "final": number == len(steps),
        }
        # The record ends with the last rectangle's spare bits.
        record = pack_record(fields) << SPARE_BITS * len(rects) - layout.size
        spares = split(record, SPARE_BITS, len(rects))
        for count, (rect, spare) in enumerate(zip(rects, spares, strict=True), 1):
            words += _rect_words(cascade.window, capacity, rect, spare, count == len(rects))
    # The runner reads on past the last stump, and must not seem to meet another too soon.
    return words + _rect_words(cascade.window, capacity, _IDLE, 0, closes=False)


def _rect_words(
    window: Size, capacity: Capacity, rect: Rect, spare: int, closes: bool
) -> list[int]:
    pitch, magnitude = strip_pitch(window, capacity), abs(rect.weight)
    top = (rect.y - window.height) * pitch + rect.x
    weight = dict(
        negative=rect.weight < 0,
        first_doubled=magnitude > 1,
        twice=magnitude > 2,
        second_doubled=magnitude > 3,
    )
    bottom, upper_spare = top + rect.height * pitch, spare >> TOP_EDGE["spare"].width
    return [
        _pack_top({"offset": top, "width": rect.width, "spare": spare}),
        _pack_bottom({"offset": bottom, "weight": weight, "closes": closes, "spare": upper_spare}),
    ]
