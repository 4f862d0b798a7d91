"""Runs one stage's layers on a stored window.

    walker -> values (RAM) -> array -> rescaler -+-> outputs
       |         ^   ^          ^                |
       |       tiles +----------|----------------+
       +-> weights (ROM) -------+

Nothing in it ever waits. Where a layer could overtake the one before, the walker pauses for a
number of cycles that is worked out here.
"""

from functools import cached_property
from itertools import pairwise

from amaranth import Cat, Module, Mux, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.network.array import ProductArray
from haarware.hdl.detector.network.program import NetworkProgram
from haarware.hdl.detector.network.rescaler import (
    GROUP_LEAD,
    OUTPUT,
    PACKED,
    SCALED,
    SENT,
    Rescaler,
)
from haarware.hdl.detector.network.walker import LEAST_GAP, LayerWalker, step_layout
from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.delays import DelayLines, delay_cost
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.memories import Ram
from haarware.hdl.lib.pipeline import bits_for, delay, register, strobes
from haarware.hdl.lib.roms import ROM_LATENCY, TightRom

# Cycles from a step to its word of inputs: the RAM, and a register.
FETCHED = 2


class LayerTiming:
    """Cycles from the last step of a sum to what becomes of it."""

    def __init__(self, program: NetworkProgram) -> None:
        self.program = program
        self.summed = FETCHED + program.array.latency
        self.packed = self.summed + PACKED + program.beats - 1
        self.written = self.packed + 1
        self.last_sent = self.summed + SENT + program.beats - 1

    @cached_property
    def gaps(self) -> list[int]:
        """The idle cycles after each layer; 0 where a stage ends."""
        return [
            0 if source.final else max(reader.wait_for(source, self.written), LEAST_GAP)
            for source, reader in pairwise(self.program.layers)
        ] + [0]

    def stage_cycles(self, stage: int) -> int:
        """From `start` to the stage's last output."""
        layers = zip(self.program.layers, self.gaps, strict=True)
        walking = sum(laid.loops.steps + gap for laid, gap in layers if laid.stage == stage)
        return LayerWalker.LATENCY + walking - 1 + self.last_sent


def tile_write(program: NetworkProgram) -> data.StructLayout:
    address = bits_for(program.words - 1)
    return data.StructLayout({"valid": 1, "address": address, "word": program.array.word})


STAGE_OUTPUT = data.StructLayout({"valid": 1, "last": 1, "value": OUTPUT})


class Layers(wiring.Component):
    """`start`, `rewind` and `slot` are the walker's.

    A `tile` may be written only `notice` cycles after one in which `free` was high.
    """

    def __init__(self, timing: LayerTiming, notice: int) -> None:
        self.program, self.timing, self.notice = timing.program, timing, notice
        super().__init__(
            {
                "start": In(1),
                "rewind": In(1),
                "slot": In(1),
                "free": Out(1),
                "tile": In(tile_write(self.program)),
                "output": Out(STAGE_OUTPUT),
            }
        )

    @staticmethod
    def cost(fabric: Fabric, timing: LayerTiming) -> Cost:
        program, step = timing.program, step_layout(timing.program)
        port = tile_write(program).size
        return (
            LayerWalker.cost(program)
            + Ram.cost(fabric, program.array.word.size, program.words)
            + TightRom.cost(fabric, program.array.block.size, program.blocks)
            + ProductArray.cost(program.array, program.sum_bits)
            + Rescaler.cost(fabric, program)
            + delay_cost(fabric, step["group"].width, timing.summed - GROUP_LEAD)
            + delay_cost(fabric, step["target"].width, timing.packed)
            + Cost(luts=port + 10, flip_flops=2 * port + 3 * timing.last_sent)
        )

    def elaborate(self, platform: object) -> Module:
        m, program, timing = Module(), self.program, self.timing
        m.submodules.walker = walker = LayerWalker(program, timing.gaps)
        m.submodules.values = values = Ram(program.array.word.size, program.words)
        m.submodules.weights = weights = TightRom(
            "blocks", program.array.block, program.weight_codes()
        )
        m.submodules.array = array = ProductArray(program.array, program.sum_bits)
        m.submodules.rescaler = rescaler = Rescaler(program)
        m.submodules.lines = lines = DelayLines()

        step, announced = walker.step, timing.summed - GROUP_LEAD
        ends_sum = strobes(m, step.ends_sum, announced, "ends_sum_at")
        lane = lines.delay(step.target[: len(rescaler.lane)], timing.summed + SCALED - 1, "lane")
        m.d.comb += [
            walker.start.eq(self.start),
            walker.rewind.eq(self.rewind),
            walker.slot.eq(self.slot),
            values.read_address.eq(step.source),
            weights.address.eq(delay(m, step.block, FETCHED + 1 - ROM_LATENCY, "block")),
            array.valid.eq(strobes(m, step.valid, FETCHED)[-1]),
            array.last.eq(ends_sum[FETCHED]),
            array.word.eq(register(m, values.read_data, "word_read")),
            array.weights.eq(weights.word),
            rescaler.announce.eq(ends_sum[announced]),
            rescaler.group.eq(lines.delay(step.group, announced, "group")),
            rescaler.sums.eq(array.sums),
        ]

        sends = strobes(m, step.sends_sum, timing.last_sent - 1, "sends_at")
        held_lane = register(m, lane, "held_lane", when=sends[timing.summed + SCALED - 1])
        sending = strobes(m, Cat(sends[-program.beats :]).any(), 1, "sending")[-1]
        m.d.comb += [
            rescaler.lane.eq(held_lane),
            self.output.valid.eq(sending),
            self.output.last.eq(strobes(m, step.ends_stage, timing.last_sent, "closes_at")[-1]),
            self.output.value.eq(rescaler.output),
        ]

        writes = strobes(m, step.ends_word, timing.packed, "writes_at")
        target = lines.delay(step.target, timing.packed, "target")
        m.d.comb += self.free.eq(~writes[timing.packed - self.notice])
        self._write(m, values, writes[-1], target, rescaler.word.as_value())
        return m

    def _write(self, m: Module, values: Ram, writing: Value, target: Value, word: Value) -> None:
        """The layers and the tiles share the RAM's one write port."""
        tile = self.tile
        m.d.comb += [
            values.write.eq(strobes(m, writing | tile.valid, 1, "write")[-1]),
            values.write_address.eq(register(m, Mux(writing, target, tile.address), "written_at")),
            values.write_data.eq(register(m, Mux(writing, word, tile.word), "word_written")),
        ]
