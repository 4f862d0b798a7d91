"""How long a compact core takes over a frame. Its blocks take turns, so their times add up."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from haarware.geometry import Level
from haarware.hdl.detector.compact.blocks.frame_taker import SerialMixer
from haarware.hdl.detector.compact.blocks.measurer import Measurer
from haarware.hdl.detector.compact.blocks.stump_runner import VERDICT_LATENCY, word_cycles
from haarware.hdl.detector.compact.compiler.layers import PlacedLayer
from haarware.hdl.detector.compact.compiler.scanning import strip_reach
from haarware.hdl.detector.compact.compiler.stumps import runner_rects
from haarware.hdl.detector.compact.formats import output_record_words
from haarware.hdl.detector.compact.image import ModelImage
from haarware.hdl.detector.steps import StumpStep
from haarware.media.pictures import Grey
from haarware.model.cascade import Cascade
from haarware.reference.pyramid import shrink
from haarware.reference.scanner import Hits, Scanner

# The program's share, in cycles, from simulation. A row's is spent between the blocks' turns.
_LEVEL, _STRIP, _ROW, _ROW_OF_WINDOWS, _NORMALISED_ROW = 1400, 330, 20, 45, 12
_HIT, _NETWORK, _STAGE, _LAYER = 100, 450, 300, 20
# The program prepares a row while a block works on the last, so a short one takes this long.
_LEAST_ROW, _LEAST_NORMALISED_ROW = 100, 26
# Neither a hit nor a stage of its network spends more than this in the processor.
_SLOWEST_HIT, _SLOWEST_ARITHMETIC = 1000, 6000
# The sweeper's cycles for a column.
_INTEGRATING, _SHRINKING = 2, 3


class CycleModel:
    def __init__(
        self,
        cascade: Cascade,
        steps: Sequence[StumpStep],
        levels: Sequence[Level],
        image: ModelImage,
    ) -> None:
        self.cascade, self.steps = cascade.model_copy(update={"colour": None}), steps
        self.levels, self.capacity, self.stages = levels, image.capacity, image.stages

    def estimate(self, frame: Grey, *, clutter: float = 1) -> int:
        """For the channel that the model scans, with the network's work multiplied by `clutter`."""
        cycles, picture, proposals = self._overhead, frame, []
        for level in self.levels:
            if level.scanned:
                depths, hits = self._scanner.depths_and_hits(picture)
                rows = depths[:: self.cascade.row_step(level.number)]
                cycles += int(self._window_cycles[rows].sum()) + _HIT * len(hits)
                proposals.append(np.insert(hits, 0, level.number, axis=1))
            picture = shrink(picture) if level is not self.levels[-1] else picture
        if self.stages:
            cycles += round(clutter * self._network_cycles(frame, np.vstack(proposals)))
        return cycles

    def _network_cycles(self, frame: Grey, proposals: Hits) -> int:
        batches = self._scanner.judged(self._scanner.scene(frame), proposals)
        layers = sum(int(np.dot(reached, self._stage_cycles)) for _, reached in batches)
        return _NETWORK * len(proposals) + layers

    @property
    def worst_case(self) -> int:
        """A bound for a frame in which every window is a hit. Estimated parts count double."""
        grids = (self.cascade.grid(level.size) for level in self.levels if level.scanned)
        arithmetic = _SLOWEST_ARITHMETIC * (1 + len(self.stages)) if self.stages else _SLOWEST_HIT
        window = int(self._window_cycles[-1]) + 2 * sum(self._stage_cycles) + arithmetic
        return 2 * self._overhead + window * sum(across * down for across, down in grids)

    @cached_property
    def _scanner(self) -> Scanner:
        return Scanner(self.cascade)

    @cached_property
    def _window_cycles(self) -> np.ndarray:
        """By the number of stumps that the window meets."""
        capacity = self.capacity
        rects = [len(runner_rects(step, capacity)) for step in self.steps]
        running = 2 * word_cycles(capacity) * np.cumsum([0, *rects]) + VERDICT_LATENCY
        return np.asarray(np.maximum(running, Measurer.interval(capacity)))

    @cached_property
    def _overhead(self) -> int:
        """Taking the frame, shrinking it and integrating it."""
        cascade, width, frame = self.cascade, self.cascade.window.width, self.levels[0]
        cycles = frame.width * frame.height * (SerialMixer.CYCLES if self.capacity.rgb else 1)
        for level, smaller in zip(self.levels, self.levels[1:], strict=False):
            cycles += smaller.height * (_SHRINKING * level.width + _ROW)
        for level in self.levels:
            across, down = cascade.grid(level.size) if level.scanned else (0, 0)
            per_strip = strip_reach(cascade, self.capacity) // cascade.stride + 1
            for first in range(0, across, per_strip):
                columns = (min(across - first, per_strip) - 1) * cascade.stride + width + 1
                rows = level.height + 2 * cascade.border + 1
                row = max(_INTEGRATING * columns + _ROW, _LEAST_ROW)
                cycles += rows * row + down * _ROW_OF_WINDOWS + _STRIP
        return cycles + _LEVEL * len(self.levels)

    @cached_property
    def _stage_cycles(self) -> list[int]:
        width, height = self.cascade.window
        normalising = height * max(width + _NORMALISED_ROW, _LEAST_NORMALISED_ROW)
        return [_STAGE + normalising + self._layers_cycles(stage) for stage in self.stages]

    def _layers_cycles(self, stage: Sequence[PlacedLayer]) -> int:
        *hidden, last = stage
        lanes, record = self.capacity.lanes, output_record_words(self.capacity)
        cycles = last.layer.outputs * (last.inputs + lanes * record + 2 * _LAYER)
        for placed in hidden:
            outputs = placed.layer.outputs
            position = -(-outputs // lanes) * (placed.inputs + 1) + outputs * record
            cycles += len(placed.positions) * max(position, _LAYER) + _LAYER
        return cycles
