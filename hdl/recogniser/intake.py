"""Turns a pixel stream, however broken, into whole faces of gradients."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.pipeline import delay, history, register, strobes
from haarware.hdl.lib.words import FAULT_BITS, Fault
from haarware.hdl.recogniser.buffer import Burst
from haarware.recognition.tables import SIDE

PIXEL_BEAT = data.StructLayout({"data": 8, "user": 1, "last": 1})
# Of the eight gradient channels, a pixel feeds one along an axis and one along a diagonal.
GRADIENT = data.StructLayout(
    {"axis": 2, "along_axis": 8, "diagonal": 2, "along_diagonal": 8, "pixel": 8}
)


class Intake(wiring.Component):
    """One pixel a cycle. At a face's first fault, it pads the face and waits for the next.

    Each pixel sends the gradient of the one above it. `faults` gets one word a face.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(PIXEL_BEAT)),
                "o": Out(Burst(GRADIENT)),
                "faults": Out(stream.Signature(FAULT_BITS)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, beat = Module(), self.i.payload
        place, advance, started = Signal(range(SIDE * SIDE)), Signal(), Signal()
        at_line_end = place[: (SIDE - 1).bit_length()].all()
        with m.If(advance):
            m.d.sync += [place.eq(place + 1), started.eq(1)]

        def give_up(fault: Fault) -> None:
            m.d.sync += self.faults.payload.eq(int(fault))
            m.next = "pad"

        with m.FSM():
            with m.State("outside"):
                m.d.comb += self.i.ready.eq(~beat.user)
                m.d.sync += [started.eq(0), self.faults.payload.eq(0)]
                with m.If(self.i.valid & beat.user & self.o.free):
                    m.d.comb += self.o.claim.eq(1)
                    m.next = "copy"
            with m.State("copy"), m.If(self.i.valid):
                with m.If(beat.user & started):
                    give_up(Fault.EARLY_START)
                with m.Else():
                    m.d.comb += [self.i.ready.eq(1), advance.eq(1)]
                    with m.If(beat.last & ~at_line_end):
                        give_up(Fault.SHORT_LINE)
                    with m.Elif(~beat.last & at_line_end):
                        give_up(Fault.LONG_LINE)
                    with m.If(place.all()):
                        m.next = "end"
            with m.State("pad"):
                m.d.comb += advance.eq(1)
                with m.If(place.all()):
                    m.next = "end"
            with m.State("end"):
                m.d.comb += self.faults.valid.eq(1)
                with m.If(self.faults.ready):
                    m.next = "outside"

        valid = strobes(m, advance, 4)
        pixel = register(m, beat.data, "pixel", only_if=self.i.valid)
        past = history(m, pixel, 2 * SIDE, "lines", when=valid[1])
        gx = register(m, past[SIDE - 1] - past[SIDE + 1], "gx")
        gy = register(m, past[0] - past[2 * SIDE], "gy")
        across, down = register(m, abs(gx), "across", 8), register(m, abs(gy), "down", 8)
        signs = register(m, Cat(gx[-1], gy[-1]), "signs")
        level = across > down
        larger, smaller = Mux(level, across, down), Mux(level, down, across)
        gradient = self.o.value
        m.d.comb += [
            self.o.valid.eq(valid[4]),
            gradient.axis.eq(register(m, Mux(level, signs[0], Cat(signs[1], 1)), "axis")),
            gradient.diagonal.eq(register(m, signs, "diagonal")),
            gradient.along_diagonal.eq(register(m, smaller, "smaller")),
            gradient.along_axis.eq(register(m, larger, "larger") - gradient.along_diagonal),
            gradient.pixel.eq(delay(m, past[SIDE], 3, "middle")),
        ]
        return m
