"""Runs a model's network on arrays of windows. Its kernels release the GIL."""

from functools import cache
from math import gcd

import numpy as np
from numpy.typing import NDArray

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.model.cascade import MAX_HIT_SCORE, Cascade
from haarware.model.network import (
    BONUS_LEVELS,
    CARRY_SHIFT,
    CORRECTION_BITS,
    MAX_NUDGE,
    MAX_OUTPUT,
    MIN_OUTPUT,
    TO_NEXT_LEVEL,
    TO_PREVIOUS_LEVEL,
    Layer,
    NetworkStage,
)
from haarware.reference import layers
from haarware.reference.layers import BLOCK, LANES, PIXEL_LANES, Bytes, Ints
from haarware.reference.simd import aligned_empty, dot_weights
from haarware.runtime.kernel import bare_kernel, inlined

# Windows are judged in batches of about this many pixels, which bounds the memory.
BATCH_PIXELS = 1 << 20


def normalise(windows: Bytes, *, contrast_shift: int, gain: int, damping: int) -> Bytes:
    """Return the network's input for windows by number, row and column, in the same shape."""
    if windows.dtype != np.uint8 or windows.ndim != 3 or min(windows.shape[1:]) < 4 or damping < 1:
        raise InputError("windows are uint8 by number, row and column, and damping is at least 1")
    count, height, width = windows.shape
    rows, inputs = _rows(windows), np.empty((count, height * width), np.uint8)
    area = (width - 2) * (height - 2)
    layers.normalise(rows, _inner_mask(width, height), area, contrast_shift, gain, damping, inputs)
    return inputs.reshape(windows.shape)


class StageRunner:
    """One stage, for windows of one size. It is safe to share among threads."""

    def __init__(self, stage: NetworkStage, window: Size) -> None:
        self.stage, self.window = stage, Size(*window)
        self._arrays, self._words = _stage_arrays(stage, self.window)

    def outputs(self, inputs: Bytes) -> Ints:
        """Return the last layer's outputs, by window, for what `normalise` returns."""
        if inputs.dtype != np.uint8 or inputs.shape[:0:-1] != self.window:
            raise InputError(f"the inputs must be {self.window} uint8, by number, row and column")
        outputs = np.empty((len(inputs), self.stage.outputs), np.int32)
        scratch = aligned_empty(2 * self._words * LANES, np.uint32).reshape(2, -1)
        layers.run_stage(_rows(inputs), self._arrays, scratch, outputs)
        return outputs


class Judge:
    """A model's whole network, which turns the stumps' hits into the model's."""

    def __init__(self, cascade: Cascade) -> None:
        assert cascade.network
        self.cascade, self.network = cascade, cascade.network
        self.stages = [StageRunner(stage, cascade.window) for stage in self.network.stages]
        self.columns = 5 if cascade.classes else 4
        self.batch = BATCH_PIXELS // (cascade.window.width * cascade.window.height)

    def decide(self, proposals: Ints, windows: Bytes) -> tuple[Ints, tuple[int, ...]]:
        """Return the hits among proposals with these pixels, and how many entered each stage."""
        if len(proposals) != len(windows):
            raise InputError(f"there are {len(windows)} windows for {len(proposals)} proposals")
        network, cascade, reached = self.network, self.cascade, []
        inputs = normalise(
            windows,
            contrast_shift=cascade.contrast_shift,
            gain=network.gain,
            damping=network.damping,
        )
        hits = np.empty((len(proposals), 5), np.int32)
        hits[:, :4] = proposals
        for runner in self.stages:
            reached.append(len(hits))
            stage, outputs = runner.stage, runner.outputs(inputs)
            classes = min(cascade.class_count, stage.outputs)
            _add_scores(hits, outputs, classes, stage.carry, stage.level_bonus)
            kept = np.flatnonzero(hits[:, 3] >= stage.floor)
            hits, inputs = hits.take(kept, axis=0), inputs.take(kept, axis=0)
        _square_margins(hits, stage.floor, network.score_shift)
        if network.corrects:
            _correct(hits, outputs[kept, classes:].copy(), *cascade.window)
        return hits[:, : self.columns], tuple(reached)


@bare_kernel
def _add_scores(hits: Ints, outputs: Ints, classes: int, carry: int, level_bonus: int) -> None:
    for hit in range(len(hits)):
        best = 0
        for kind in range(1, classes):
            if outputs[hit, kind] > outputs[hit, best]:
                best = kind
        score = (carry * hits[hit, 3] >> CARRY_SHIFT) + outputs[hit, best]
        score += level_bonus * min(hits[hit, 0], BONUS_LEVELS)
        hits[hit, 3], hits[hit, 4] = min(max(score, MIN_OUTPUT), MAX_OUTPUT), best


@bare_kernel
def _square_margins(hits: Ints, floor: int, shift: int) -> None:
    for hit in range(len(hits)):
        margin = hits[hit, 3] - floor
        hits[hit, 3] = min((margin * margin >> shift) + 1, MAX_HIT_SCORE)


@bare_kernel
def _correct(hits: Ints, corrections: Ints, width: int, height: int) -> None:
    for hit in range(len(hits)):
        x = hits[hit, 1] + _whole(corrections[hit, 0], MAX_NUDGE)
        y = hits[hit, 2] + _whole(corrections[hit, 1], MAX_NUDGE)
        step = max(_whole(corrections[hit, 2], 1), -hits[hit, 0])
        if step:
            ratio = TO_NEXT_LEVEL if step > 0 else TO_PREVIOUS_LEVEL
            x, y = _moved(x, width, ratio), _moved(y, height, ratio)
        hits[hit, 0], hits[hit, 1], hits[hit, 2] = hits[hit, 0] + step, x, y


@inlined
def _whole(correction: int, limit: int) -> int:
    rounded = correction + (1 << CORRECTION_BITS - 1) >> CORRECTION_BITS
    return min(max(rounded, -limit), limit)


@inlined
def _moved(position: int, side: int, ratio: int) -> int:
    """The position in a neighbouring level of the window with the same centre."""
    return ((2 * position + side) * ratio + (1 << 16) >> 16) - side >> 1


def _rows(windows: Bytes) -> Bytes:
    count, height, width = windows.shape
    return np.ascontiguousarray(windows).reshape(count, height * width)


@cache
def _inner_mask(width: int, height: int) -> Ints:
    """For `layers.normalise`, whose last vector must not count a pixel for the second time."""
    inner = np.pad(np.full((height - 2, width - 2), -1, np.int32), 1).ravel()
    whole = inner.size // PIXEL_LANES * PIXEL_LANES
    return np.insert(inner, whole, np.zeros(-inner.size % PIXEL_LANES, np.int32))


def _stage_arrays(stage: NetworkStage, window: Size) -> tuple[layers.StageArrays, int]:
    """A stage as the arrays that its kernel reads, and the most words that a layer takes up."""
    first, (_, *shapes) = stage.layers[0], stage.shapes(window)
    if shapes[-1][:2] != (1, 1):
        raise InputError(f"the stage does not reduce a {window} window to 1x1")
    # An input word starts at every pixel where a kernel, or its next four weights, can start.
    spacing = gcd(first.stride, 4)
    columns = np.arange(0, window.width, spacing)
    starts = np.add.outer(np.arange(window.height) * window.width, columns).ravel()
    # In words: a row of the layer's input, the step to its next output, and a kernel row's taps.
    pitch, step = len(columns), first.stride // spacing
    across = np.arange(0, first.kernel[0], 4) // spacing
    channels, most = first.kernel[0], len(starts) + 2
    rows: list[tuple[int, ...]] = []
    taps: list[int] = []
    constants: list[int] = []
    for layer, shape, after in zip(stage.layers, shapes, [*stage.layers[1:], None], strict=True):
        own = np.add.outer(np.arange(layer.kernel[1]) * pitch, across).ravel().tolist()
        blocks = -(-layer.outputs // BLOCK)
        places = len(taps), len(own), len(constants)
        rows.append((*shape[:2], step, layer.stride * pitch, blocks, layer.shift, *places))
        taps += own
        constants += _constants(layer, channels).ravel().tolist()
        depth, channels = blocks * (BLOCK // 4 if after else BLOCK), layer.outputs
        most = max(most, shape.width * shape.height * depth)
        if after:
            pitch, step = shape.width * depth, after.stride * depth
            across = np.add.outer(np.arange(after.kernel[0]) * depth, range(-(-channels // 4)))
    arrays = (np.array(values, np.int32) for values in (starts, rows, taps, constants))
    return layers.StageArrays(*arrays), most


def _constants(layer: Layer, run: int) -> NDArray[np.int32]:
    """A row for each block of outputs. Each `run` of weights is filled up to whole words."""
    spare = -layer.outputs % BLOCK
    weights = np.array(layer.weights, np.int8).reshape(layer.outputs, -1, run)
    weights = np.pad(weights, ((0, spare), (0, 0), (0, -run % 4)))
    blocks = len(weights) // BLOCK
    words = dot_weights(weights.reshape(blocks, BLOCK, -1, 4).swapaxes(1, 2))
    heads = (
        np.pad(head, (0, spare)).reshape(blocks, BLOCK) for head in (layer.biases, layer.scales)
    )
    return np.hstack([*heads, words.reshape(blocks, -1)]).astype(np.int32)
