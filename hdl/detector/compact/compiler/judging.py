"""The program for a window that has passed every stump: its score, its network and its word."""

from collections.abc import Sequence
from math import isqrt

from haarware.hdl.detector.compact.capacity import Capacity
from haarware.hdl.detector.compact.compiler.arithmetic import Arithmetic
from haarware.hdl.detector.compact.compiler.assembler import Mark, Variable
from haarware.hdl.detector.compact.compiler.layers import PlacedLayer
from haarware.hdl.detector.compact.instructions import Outlet, Port, When
from haarware.model.cascade import FIRST_LEVEL_WEIGHT, MAX_HIT_SCORE, MAX_RANK, Cascade, Ranking
from haarware.model.network import (
    BONUS_LEVELS,
    CARRY_SHIFT,
    CORRECTION_BITS,
    MAX_NUDGE,
    MAX_OUTPUT,
    MAX_PIXEL_GAIN,
    MIN_OUTPUT,
    RATIO_BITS,
    TO_NEXT_LEVEL,
    TO_PREVIOUS_LEVEL,
    Network,
    NetworkStage,
)

# With more positions than this, a loop over them is shorter than a list.
_LISTED_POSITIONS = 16


class WindowPlace:
    """Where a window lies. `top_row` and `last_row` are addresses; the last is its level's."""

    def __init__(self) -> None:
        self.level, self.x, self.y = Variable(), Variable(), Variable()
        self.width, self.top_row, self.last_row = Variable(), Variable(), Variable()


class HitProgram:
    """docs/arithmetic.md gives each formula. A hit's level has its class in the byte above."""

    def __init__(
        self,
        assembler: Arithmetic,
        cascade: Cascade,
        capacity: Capacity,
        stages: Sequence[Sequence[PlacedLayer]],
        place: WindowPlace,
    ) -> None:
        self.code, self.cascade, self.capacity = assembler, cascade, capacity
        self.stages, self.place, self.normalising, self.nudging = stages, place, Mark(), Mark()
        self.score, self.y, self.level, self.winner = (Variable() for _ in range(4))
        self.best, self.first, self.second, self.count = (Variable() for _ in range(4))

    def hit(self) -> None:
        code, cascade, rejected = self.code, self.cascade, Mark()
        y, level = self.place.y, self.place.level
        if cascade.ranking:
            self._rank(cascade.ranking)
        else:
            code.read(Outlet.SLACK)
            code.halve(cascade.score_shift)
            code.add(cascade.score_base)
        code.store(self.score)
        if cascade.network:
            y, level = self.y, self.level
            self._network(cascade.network, rejected)
        for quarter in self.place.x, y, self.score:
            code.send(Port.QUARTER, quarter)
        code.send(Port.SEND_HIT, level)
        code.here(rejected)

    def _rank(self, ranking: Ranking) -> None:
        code, level, weight = self.code, self.place.level, self.first
        code.let(weight, level, FIRST_LEVEL_WEIGHT)
        code.sum(level, -ranking.thinned_levels)
        with code.unless(When.NOT_NEGATIVE):
            code.let(weight, weight, weight)
        code.read(Outlet.BANKED)
        code.store(self.score)
        code.read(Outlet.SLACK)
        code.add(self.score)
        code.halve(self.cascade.score_shift)
        code.subtract(ranking.offset)
        code.at_least(0)
        code.add(self.cascade.score_base)
        code.at_most(MAX_RANK)
        code.scale(weight)

    def _network(self, network: Network, rejected: Mark) -> None:
        code = self.code
        code.read(Outlet.PIXEL_SUM)
        code.divide(self.cascade.inner_area)
        code.store(self.first)
        code.send(Port.MEAN, self.first)
        code.read(Outlet.CONTRAST)
        code.add(network.damping)
        code.store(self.first)
        code.load(network.gain)
        code.divide(self.first)
        code.at_most(MAX_PIXEL_GAIN)
        code.store(self.first)
        code.send(Port.GAIN, self.first)
        code.load(self.place.level)
        code.at_most(BONUS_LEVELS)
        code.store(self.level)
        for stage, layers in zip(network.stages, self.stages, strict=True):
            self._stage(stage, layers, self.cascade.class_count if layers is self.stages[-1] else 1)
            code.subtract(stage.floor)
            code.jump(rejected, When.NEGATIVE)

        # Any larger margin gives the highest score too, and its square might not fit.
        code.at_most(isqrt(MAX_HIT_SCORE << network.score_shift) + 1)
        code.store(self.first)
        code.scale(self.first, network.score_shift)
        code.add(1)
        code.at_most(MAX_HIT_SCORE)
        code.store(self.score)
        code.let(self.y, self.place.y)
        code.let(self.level, self.place.level)
        if network.corrects:
            self._correct(self.stages[-1][-1])
        if self.cascade.classes:
            code.let(self.level, self.level, self.winner)

    def _stage(self, stage: NetworkStage, layers: Sequence[PlacedLayer], classes: int) -> None:
        """Leave the new score in the accumulator."""
        code = self.code
        code.call(self.normalising)
        for placed in layers[:-1]:
            self._hidden_layer(placed)
        self._kernel(layers[-1])
        self._output(layers[-1], 0)
        code.store(self.best)
        if classes > 1:
            code.let(self.winner, 0)
        for number in range(1, classes):
            self._output(layers[-1], number)
            code.subtract(self.best, 1)
            with code.unless(When.NEGATIVE):
                code.add(self.best, 1)
                code.store(self.best)
                code.let(self.winner, number << 8)
        if stage.level_bonus:
            code.load(stage.level_bonus)
            code.scale(self.level)
            code.add(self.best)
            code.store(self.best)
        code.load(self.score if stage.carry else 0)
        if stage.carry:
            code.scale(stage.carry, CARRY_SHIFT)
        code.add(self.best)
        if stage.floor == MIN_OUTPUT:  # Any other floor rejects what would be clamped.
            code.at_least(MIN_OUTPUT)
        code.at_most(MAX_OUTPUT)
        code.store(self.score)

    def _kernel(self, placed: PlacedLayer) -> None:
        width, height = placed.layer.kernel
        run = width * placed.shape.channels
        self.code.send(Port.LAST_OF_RUN, run - 1)
        self.code.send(Port.LAST_RUN, height - 1)
        if height > 1:
            self.code.send(Port.SKIP, placed.pitch - run + 1)

    def _hidden_layer(self, placed: PlacedLayer) -> None:
        code, layer, positions = self.code, placed.layer, placed.positions
        self._kernel(placed)
        code.send(Port.LAST_OUTPUT, layer.outputs - 1)
        code.send(Port.WEIGHTS, placed.weights)
        code.send(Port.TARGET, placed.target)
        if len(positions) <= _LISTED_POSITIONS:
            for address in positions:
                code.send(Port.CONVOLVE, address)
            return
        across, down, channels = *layer.output_shape(placed.shape)[:2], placed.shape.channels
        position = self.first
        code.let(position, placed.source)
        code.load(down - 1)
        with code.counting_down(self.count):
            code.load(across - 1)
            with code.counting_down(self.second):
                code.send(Port.CONVOLVE, position)
                code.let(position, position, layer.stride * channels)
            code.let(position, position, layer.stride * (placed.pitch - across * channels))

    def _output(self, placed: PlacedLayer, number: int) -> None:
        """Read one output of a last layer, by running its group as far as that one."""
        self._aim(placed, number)
        self._run(placed)

    def _aim(self, placed: PlacedLayer, number: int) -> None:
        group, lane = divmod(number, self.capacity.lanes)
        self.code.send(Port.LAST_OUTPUT, lane)
        if lane == 0:
            self.code.send(Port.WEIGHTS, placed.weights + group * placed.group_words(self.capacity))

    def _run(self, placed: PlacedLayer) -> None:
        self.code.send(Port.TARGET, placed.target)
        self.code.send(Port.CONVOLVE, placed.source)
        self.code.read(Outlet.OUTPUT)

    def _correct(self, placed: PlacedLayer) -> None:
        code, classes, ratio = self.code, self.cascade.class_count, self.first
        axes = self.place.x, self.y
        for number, axis in enumerate(axes):
            self._aim(placed, classes + number)
            code.call(self.nudging)
            code.add(axis)
            code.store(axis)
        self._aim(placed, classes + 2)
        code.call(self.nudging)
        code.at_least(-1)
        code.at_most(1)
        with code.unless(When.EVEN) as done:
            code.store(self.second)
            code.add(self.level)
            code.jump(done, When.NEGATIVE)
            code.store(self.level)
            code.load(self.second)
            code.load(TO_NEXT_LEVEL, When.NOT_NEGATIVE)
            code.load(TO_PREVIOUS_LEVEL, When.NEGATIVE)
            code.store(ratio)
            for axis, side in zip(axes, self.cascade.window, strict=True):
                code.sum(axis, axis, side)
                code.scale(ratio, RATIO_BITS)
                code.add(1 - side)
                code.halve()
                code.store(axis)

    def routines(self) -> None:
        if network := self.cascade.network:
            self._normalise()
            if network.corrects:
                self._nudge()

    def _nudge(self) -> None:
        """The output that was aimed at, as a whole correction."""
        code = self.code
        code.here(self.nudging)
        self._run(self.stages[-1][-1])
        code.add(1 << CORRECTION_BITS - 1)
        code.halve(CORRECTION_BITS)
        code.at_least(-MAX_NUDGE)
        code.at_most(MAX_NUDGE)
        code.leave()

    def _normalise(self) -> None:
        """A stage's layers overwrite its input, so each stage normalises the window afresh."""
        code, place, row, address = self.code, self.place, self.first, self.second
        code.here(self.normalising)
        code.send(Port.TARGET, 0)
        code.send(Port.FIRST_COLUMN, place.x)
        code.send(Port.LAST_STEP, self.cascade.window.width - 1)
        code.let(row, place.top_row)
        code.load(self.cascade.window.height - 1)
        with code.counting_down(self.count):
            code.load(row)
            code.at_least(0)
            code.at_most(place.last_row)
            code.store(address)
            code.send(Port.UPPER, address)
            code.send(Port.NORMALISE)
            code.let(row, row, place.width)
        code.leave()
