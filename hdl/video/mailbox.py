"""Keeps one frame's boxes for a processor to read, so that it needs no DMA."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.memories import Ram
from haarware.hdl.lib.pipeline import bits_for, register
from haarware.hdl.video.register_map import MAILBOX_BOXES, REGISTERS_A_BOX

DEPTH = MAILBOX_BOXES * REGISTERS_A_BOX


class Mailbox(wiring.Component):
    """Watches the output's words, which come at least two cycles apart.

    It stores a frame if it is not `full` at that frame's first word, and pulses `filled` with its
    end word. `data` follows `address` by two cycles, and is zero where no stored box lies.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "sent": In(1),
                "last": In(1),
                "word": In(64),
                "full": In(1),
                "filled": Out(1),
                "address": In(bits_for(DEPTH - 1)),
                "data": Out(32),
            }
        )

    @staticmethod
    def cost(fabric: Fabric) -> Cost:
        return Ram.cost(fabric, 32, DEPTH) + Cost(luts=110, adder_bits=20, chains=2, flip_flops=200)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.boxes = boxes = Ram(32, DEPTH)
        in_frame, storing, stored = Signal(), Signal(), Signal(range(DEPTH + 1))
        stores = self.sent & Mux(in_frame, storing, ~self.full)
        m.d.comb += self.filled.eq(stores & self.last)
        with m.If(self.sent):
            m.d.sync += [in_frame.eq(~self.last), storing.eq(stores)]

        # Each word goes in as two halves.
        low_half, high_half = Signal(), Signal()
        m.d.sync += [low_half.eq(stores & ~self.last), high_half.eq(low_half)]
        waiting = register(m, self.word[32:], "high_word")
        m.d.comb += [
            boxes.write.eq((low_half | high_half) & ~stored[-1]),
            boxes.write_address.eq(stored),
            boxes.write_data.eq(register(m, Mux(low_half, waiting, self.word), "half_word", 32)),
            boxes.read_address.eq(self.address),
        ]
        with m.If(stores & ~in_frame):
            m.d.sync += stored.eq(0)
        with m.Elif(boxes.write):
            m.d.sync += stored.eq(stored + 1)

        held = register(m, self.full & (self.address < stored), "held")
        m.d.comb += self.data.eq(register(m, boxes.read_data, "word_read", only_if=held))
        return m
