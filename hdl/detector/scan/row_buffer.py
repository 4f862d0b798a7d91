"""Holds the frame's newest rows until their pass, so that all lanes can read at once."""

from dataclasses import dataclass

from amaranth import Array, Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.scan.framer import row_beat
from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.memories import BankedRam
from haarware.hdl.lib.pipeline import bits_for, delay, register
from haarware.hdl.lib.raster import Raster
from haarware.hdl.lib.words import FAULT_BITS

# What a slot holds: rows for a pass or, with `end` set, the end of a frame.
SLOT = data.StructLayout({"end": 1, "faults": FAULT_BITS})


@dataclass(frozen=True)
class RowBufferSpec:
    raster: Raster
    lanes: int

    latency = BankedRam.LATENCY + 1

    @property
    def memory(self) -> tuple[int, int]:
        """Width and depth of each lane's."""
        return 8 * self.raster.pixels_per_clock, 2 << bits_for(self.raster.beats_per_line - 1)

    def cost(self, fabric: Fabric) -> Cost:
        width, depth = self.memory
        lane = BankedRam.cost(fabric, width, depth) + Cost(luts=width - 8, flip_flops=8)
        return self.lanes * lane + adders(1, bits_for(depth)) + Cost(luts=25, flip_flops=15)


class RowBuffer(wiring.Component):
    """Two slots: one fills while the other waits or is read. Accepting `slot` frees it.

    `pixels` gives the next column `latency` cycles after `read`, and is otherwise zero.
    `rewind` goes back to the first.
    """

    def __init__(self, spec: RowBufferSpec) -> None:
        self.spec = spec
        super().__init__(
            {
                "i": In(stream.Signature(row_beat(spec.raster, spec.lanes))),
                "slot": Out(stream.Signature(SLOT)),
                "read": In(1),
                "rewind": In(1),
                "pixels": Out(data.ArrayLayout(8, spec.lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, spec, row = Module(), self.spec, self.i.payload
        filling = Signal()
        reading = Signal()
        full = Signal(2)
        slots = Array(Signal(SLOT, name=f"slot{n}", reset_less=True) for n in range(2))
        accepted = self.i.valid & self.i.ready
        m.d.comb += [
            self.i.ready.eq(~full.bit_select(filling, 1)),
            self.slot.valid.eq(full.bit_select(reading, 1)),
            self.slot.payload.eq(slots[reading]),
        ]
        with m.If(self.i.ready):
            m.d.sync += slots[filling].eq(Cat(row.end, row.faults))
        with m.If(accepted & (row.closes_pass | row.end)):
            m.d.sync += [full.bit_select(filling, 1).eq(1), filling.eq(~filling)]

        per_beat = spec.raster.pixels_per_clock
        x = Signal.like(row.x)
        within_beat = Signal(bits_for(per_beat - 1))
        with m.If(self.read):
            m.d.sync += within_beat.eq(within_beat + (per_beat > 1))
            with m.If(within_beat == per_beat - 1):
                m.d.sync += [x.eq(x + 1), within_beat.eq(0)]
        with m.If(self.slot.ready):
            m.d.sync += [full.bit_select(reading, 1).eq(0), reading.eq(~reading)]
        with m.If(self.rewind):
            m.d.sync += x.eq(0)

        byte = delay(m, within_beat, BankedRam.LATENCY, "byte") if per_beat > 1 else 0
        for lane in range(spec.lanes):
            m.submodules[f"lane{lane}"] = ram = BankedRam(*spec.memory)
            m.d.comb += [
                ram.write.eq(accepted & row.lanes[lane]),
                ram.write_address.eq(Cat(row.x, filling)),
                ram.write_data.eq(row.data),
                ram.read_address.eq(Cat(x, reading)),
                ram.blank.eq(~self.read),
                self.pixels[lane].eq(
                    register(m, ram.read_data.word_select(byte, 8), f"pixel{lane}")
                ),
            ]
        return m
