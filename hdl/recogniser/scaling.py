"""Scales a projected face to a fixed length, with a bit-serial root and division."""

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.pipeline import register, strobes
from haarware.hdl.recogniser.buffer import Burst, FaceBuffer
from haarware.hdl.recogniser.projection import COORDINATE
from haarware.recognition.tables import DIMENSIONS, UNIT_SHIFT

UNIT = signed(UNIT_SHIFT + 1)
LENGTH_BITS = COORDINATE.width - 1 + (DIMENSIONS - 1).bit_length() // 2


class Scaling(wiring.Component):
    """A face takes about 900 cycles."""

    def __init__(self) -> None:
        super().__init__({"i": In(Burst(COORDINATE)), "o": Out(Burst(UNIT))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.face = face = FaceBuffer(COORDINATE, DIMENSIONS)
        wiring.connect(m, wiring.flipped(self.i), face.i)

        index, step = Signal(range(DIMENSIONS)), Signal(range(LENGTH_BITS))
        m.d.comb += face.address.eq(index)
        negative = register(m, face.word[-1], "negative")
        magnitude = register(m, abs(face.word.as_signed()), "magnitude", COORDINATE.width - 1)
        fetch_cycles = FaceBuffer.LATENCY + 1

        squaring = Signal()
        *_, adding, added = strobes(m, squaring, fetch_cycles + 2)
        square = register(m, magnitude * magnitude, "square")
        squares = Signal(2 * LENGTH_BITS, reset_less=True)
        with m.If(adding):
            m.d.sync += squares.eq(squares + square)

        root = Signal(LENGTH_BITS, reset_less=True)
        root_rest = Signal(LENGTH_BITS + 1, reset_less=True)
        length = register(m, root + 1, "length", LENGTH_BITS)
        quotient, rest = Signal(UNIT_SHIFT, reset_less=True), Signal(LENGTH_BITS, reset_less=True)

        def after(cycles: int, state: str) -> None:
            m.d.sync += step.eq(step + 1)
            with m.If(step == cycles - 1):
                m.d.sync += step.eq(0)
                m.next = state

        m.d.sync += self.o.valid.eq(0)
        with m.FSM():
            with m.State("idle"):
                m.d.sync += [squares.eq(0), root.eq(0), root_rest.eq(0)]
                with m.If(face.full & self.o.free):
                    m.d.comb += self.o.claim.eq(1)
                    m.next = "square"
            with m.State("square"):
                m.d.comb += squaring.eq(1)
                m.d.sync += index.eq(index + 1)
                with m.If(index.all()):
                    m.next = "drain"
            with m.State("drain"), m.If(~added):
                m.next = "root"
            with m.State("root"):
                widened = Cat(squares[-2:], root_rest)
                trial = widened - Cat(Const(1, 2), root)
                m.d.sync += [
                    squares.eq(squares << 2),
                    root_rest.eq(Mux(trial[-1], widened, trial)),
                    root.eq(Cat(~trial[-1], root)),
                ]
                after(LENGTH_BITS, "fetch")
            with m.State("fetch"):
                m.d.sync += rest.eq(magnitude)
                after(fetch_cycles + 1, "divide")
            with m.State("divide"):
                trial = (rest << 1) - length
                m.d.sync += [
                    rest.eq(Mux(trial[-1], rest << 1, trial)),
                    quotient.eq(Cat(~trial[-1], quotient)),
                ]
                after(UNIT_SHIFT, "send")
            with m.State("send"):
                m.d.comb += face.release.eq(index.all())
                m.d.sync += [
                    self.o.valid.eq(1),
                    self.o.value.eq(Mux(negative, -quotient, quotient)),
                    index.eq(index + 1),
                ]
                m.next = "fetch"
                with m.If(index.all()):
                    m.next = "idle"
        return m
