"""A network laid out for one array: the order of its steps, and the contents of its tables.

A step multiplies one word of inputs by one block of weights. A layer is six nested loops of steps:

    for y, for x                  each output position
      for word, for group         a group is the array's outputs; some groups fill one word
        for line, for tap         the words under the kernel, which make one sum for each output

One memory holds all words: two windows, interleaved, and then the layers' values. A layer's output
starts a little below its input, and grows over the words that it has finished with.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.hdl.detector.network.array import ArrayShape, weight_pairs
from haarware.hdl.detector.network.tiling import Tiling, choose_tiling, tile_ends
from haarware.hdl.lib.pipeline import signed_shape
from haarware.model.network import CORRECTIONS, Layer, Network, Shape

Integers = NDArray[np.int64]

WINDOW_SLOTS = 2
# No FPGA has the RAM for more, or the time.
MAX_WORDS = 2**16
MAX_STEPS = 2**22


class Loop(NamedTuple):
    """`step` is how far each turn moves the address that is read."""

    turns: int
    step: int = 0


class Loops(NamedTuple):
    """Innermost first."""

    tap: Loop
    line: Loop
    group: Loop
    word: Loop
    x: Loop
    y: Loop

    @property
    def steps(self) -> int:
        return math.prod(loop.turns for loop in self)

    @property
    def steps_a_sum(self) -> int:
        return self.tap.turns * self.line.turns

    @property
    def groups(self) -> int:
        return self.group.turns * self.word.turns

    @property
    def words_made(self) -> int:
        return self.word.turns * self.x.turns * self.y.turns

    @property
    def lead(self) -> int:
        """How far below its input the output must start, to stay below what is yet to be read."""
        rows, columns = np.ix_(np.arange(self.y.turns), np.arange(self.x.turns))
        written = (rows * self.x.turns + columns + 1) * self.word.turns
        return int((written - rows * self.y.step - columns * self.x.step).max())

    def jumps(self) -> list[int]:
        """For each loop, how the address moves when it turns and those inside start again."""
        return [
            loop.step - sum((inner.turns - 1) * inner.step for inner in self[:depth])
            for depth, loop in enumerate(self)
        ]


@dataclass(frozen=True, eq=False)
class LaidLayer:
    """`channels` names the layer's output for each of the array's, group by group; -1 is none.

    A stage's `final` layer sends its outputs on one at a time. So its `x` loop is a pass for each
    lane of the rescaler that has any, and it writes nothing.
    """

    layer: Layer
    stage: int
    first: bool
    final: bool
    loops: Loops
    # Where the first step reads, from the start of the layer's input.
    origin: int
    channels: Integers
    # Which of an output's weights each step gives to each input of the array; -1 is none.
    taps: Integers

    @cached_property
    def scales(self) -> Integers:
        return np.array([*self.layer.scales, 0])[self.channels]

    @cached_property
    def biases(self) -> Integers:
        return np.where(self.scales, np.array([*self.layer.biases, 0])[self.channels], 0)

    @cached_property
    def weights(self) -> Integers:
        """By output of the array, step and input. A scale of zero leaves nothing to add up."""
        padded = np.pad(np.array(self.layer.weights, np.int64), (0, 1))
        return np.where(self.scales[:, None, None], padded[self.channels][:, self.taps], 0)

    @cached_property
    def sum_bounds(self) -> Integers:
        """The least and the greatest that each output's bias and products can add up to."""
        extremes = np.minimum(self.weights, 0), np.maximum(self.weights, 0)
        return np.array([self.biases + 255 * side.sum(axis=(1, 2)) for side in extremes])

    def wait_for(self, source: "LaidLayer", write_latency: int) -> int:
        """The idle cycles after `source` that let every word be written before it is read."""
        tap, line, _, _, x, y = self.loops
        rows, columns, lines, taps = np.ix_(*(np.arange(loop.turns) for loop in (y, x, line, tap)))
        words = rows * y.step + columns * x.step + lines * line.step + taps * tap.step
        steps_a_position = self.loops.groups * self.loops.steps_a_sum
        first_read = (rows * x.turns + columns) * steps_a_position + lines * tap.turns + taps
        made = (words + 1) * source.loops.group.turns * source.loops.steps_a_sum
        return int((made - source.loops.steps + write_latency - first_read).max())


class NetworkProgram:
    """For an array of `multipliers`, a power of two."""

    def __init__(self, network: Network, window: Size, multipliers: int) -> None:
        self.network, self.window = network, window
        self._outputs = 1 << (multipliers.bit_length() - 1) // 2
        self._inputs = multipliers // self._outputs
        first_layers = [stage.layers[0] for stage in network.stages]
        self.tiling = choose_tiling(window, first_layers, self._inputs)
        placed = [
            (layer, number, depth, *self._reading(layer, source, depth == 0))
            for number, stage in enumerate(network.stages)
            for depth, (layer, source) in enumerate(
                zip(stage.layers, stage.shapes(window), strict=False)
            )
        ]
        # A group's sums leave the array `lanes` at a time, and must be gone before the next.
        shortest_sum = min(loops.steps_a_sum for *_, loops, _, _ in placed)
        self.beats = min(1 << shortest_sum.bit_length() - 1, self._outputs)
        self.lanes = self._outputs // self.beats
        self.layers = [self._lay(*parts) for parts in placed]
        self._place_words()
        self._check_size(multipliers)

        weights = np.concatenate([laid.weights.ravel() for laid in self.layers])
        pairs = weight_pairs(int(weights.min()), int(weights.max()))
        self.array = ArrayShape(self._inputs, self._outputs, pairs)
        sums = np.hstack([laid.sum_bounds for laid in self.layers])
        scaled = sums * np.hstack([laid.scales for laid in self.layers])
        self.sum_bits, self.scaled_bits = (
            signed_shape(int(bounds.min()), int(bounds.max())).width for bounds in (sums, scaled)
        )

    @property
    def blocks(self) -> int:
        return sum(laid.loops.groups * laid.loops.steps_a_sum for laid in self.layers)

    @property
    def groups(self) -> int:
        return sum(laid.loops.groups for laid in self.layers)

    @property
    def class_outputs(self) -> int:
        """How many of the last stage's outputs come before its corrections, with the repeats."""
        loops = self.layers[-1].loops
        return loops.x.turns * loops.groups * self.beats - CORRECTIONS * self.network.corrects

    def shifts(self, *, final: bool) -> list[int]:
        return sorted({laid.layer.shift for laid in self.layers if laid.final == final}) or [0]

    def weight_codes(self) -> list[list[int]]:
        """The blocks of every layer, in the order of their steps."""
        blocks = []
        for laid in self.layers:
            by_group = laid.weights.reshape(-1, self._outputs, *laid.taps.shape)
            codes = self.array.codes(by_group.swapaxes(1, 2))
            blocks += codes.reshape(-1, self._outputs * self._inputs).tolist()
        return blocks

    def _reading(self, layer: Layer, source: Shape, first: bool) -> tuple[Loops, int, Integers]:
        """The loops that move through a layer's input, their origin, and the taps."""
        made = layer.output_shape(source)
        if first:
            return _read_tiles(layer, made, self.tiling, self._inputs)
        return _read_channels(layer, source, made, self._inputs)

    def _lay(
        self, layer: Layer, stage: int, depth: int, loops: Loops, origin: int, taps: Integers
    ) -> LaidLayer:
        final = depth == len(self.network.stages[stage].layers) - 1
        if final:
            corrects = self.network.corrects and stage == len(self.network.stages) - 1
            channels, passes = self._final_channels(layer.outputs, CORRECTIONS * corrects)
            loops = loops._replace(group=Loop(len(channels) // self._outputs), x=Loop(passes))
        else:
            words = -(-layer.outputs // self._inputs)
            channels = _padded(np.arange(layer.outputs), words * self._inputs)
            loops = loops._replace(group=Loop(self._inputs // self._outputs), word=Loop(words))
        return LaidLayer(layer, stage, depth == 0, final, loops, origin, channels, taps)

    def _final_channels(self, outputs: int, corrections: int) -> tuple[Integers, int]:
        """The last class is repeated to fill the passes: a repeat is never the first largest."""
        a_pass = -(-outputs // self._outputs) * self.beats
        passes, classes = -(-outputs // a_pass), outputs - corrections
        sent = np.minimum(np.arange(passes * a_pass - corrections), classes - 1)
        sent = np.append(sent, np.arange(classes, outputs))
        return _padded(sent, self.lanes * a_pass).reshape(self.lanes, a_pass).T.ravel(), passes

    def _place_words(self) -> None:
        """Set where each layer reads and writes, and the `words` of the whole memory."""
        windows = WINDOW_SLOTS * self.tiling.words
        self.sources: list[int] = []
        self.targets: list[int] = []
        self.words = target = windows
        for laid in reversed(self.layers):
            if laid.final:
                target = windows
            else:
                self.words = max(self.words, target + laid.loops.words_made)
            self.targets.insert(0, target)
            target += 0 if laid.final else laid.loops.lead
            self.sources.insert(0, 0 if laid.first else target)

    def _check_size(self, multipliers: int) -> None:
        steps = sum(laid.loops.steps for laid in self.layers)
        for count, most, what in (
            (self.blocks, MAX_WORDS, "words of weights"),
            (self.words, MAX_WORDS, "words of values between layers"),
            (steps, MAX_STEPS, "cycles a window"),
        ):
            if count > most:
                raise InputError(
                    f"with {multipliers} multipliers this network takes {count:,} {what}, "
                    f"and a circuit allows {most:,}"
                )


def _padded(indices: Integers, length: int) -> Integers:
    """Lengthen the last axis with -1."""
    widths = [(0, 0)] * (indices.ndim - 1) + [(0, length - indices.shape[-1])]
    return np.pad(indices, widths, constant_values=-1)


def _read_channels(
    layer: Layer, source: Shape, made: Shape, inputs: int
) -> tuple[Loops, int, Integers]:
    """A layer's output runs by row, column and word, so a kernel's line is one run of words."""
    (width, height), words = layer.kernel, -(-source.channels // inputs)
    pitch = source.width * words
    loops = Loops(
        tap=Loop(width * words, 1),
        line=Loop(height, pitch),
        group=Loop(1),
        word=Loop(1),
        x=Loop(made.width, layer.stride * words),
        y=Loop(made.height, layer.stride * pitch),
    )
    taps = np.arange(width * height * source.channels).reshape(-1, source.channels)
    return loops, 0, _padded(taps, words * inputs).reshape(-1, inputs)


def _read_tiles(
    layer: Layer, made: Shape, tiling: Tiling, inputs: int
) -> tuple[Loops, int, Integers]:
    """Addresses are multiples of `WINDOW_SLOTS`, to which the slot is added."""
    (width, height), tile = layer.kernel, tiling.tile
    columns, rows = tile_ends(width, tile.width), tile_ends(height, tile.height)

    def down(turns: int, pixels: int) -> Loop:
        return Loop(turns, WINDOW_SLOTS * (pixels // tiling.rows.step))

    def across(turns: int, pixels: int) -> Loop:
        return Loop(turns, WINDOW_SLOTS * (pixels // tiling.columns.step) * len(tiling.rows))

    loops = Loops(
        tap=down(len(rows), tile.height),
        line=across(len(columns), tile.width),
        group=Loop(1),
        word=Loop(1),
        x=across(made.width, layer.stride),
        y=down(made.height, layer.stride),
    )
    overhang = (-width % tile.width, 0), (-height % tile.height, 0)
    by_column = np.arange(width * height).reshape(height, width).T
    covered = np.pad(by_column, overhang, constant_values=-1)
    tiles = covered.reshape(len(columns), tile.width, len(rows), tile.height).swapaxes(1, 2)
    taps = _padded(tiles.reshape(-1, tile.width * tile.height), inputs)
    return loops, WINDOW_SLOTS * tiling.index(columns[0], rows[0]), taps
