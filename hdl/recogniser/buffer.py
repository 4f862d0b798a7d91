"""The double buffer that joins one block to the next."""

from amaranth import Cat, Module, Shape, ShapeLike, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.memories import Ram
from haarware.hdl.lib.pipeline import bits_for, history, register


class Burst(wiring.Signature):
    """A face's worth of values, in order. The sender `claim`s `free` room, and is never stalled."""

    def __init__(self, shape: ShapeLike) -> None:
        super().__init__({"free": In(1), "claim": Out(1), "valid": Out(1), "value": Out(shape)})


class FaceBuffer(wiring.Component):
    """Two banks of `words` words, each of `lanes` values; `words` is a power of two.

    While `full`, `word` comes `LATENCY` cycles after its `address`. `release` may come with the
    last address, and `full` then speaks of the other bank from the next cycle.
    """

    LATENCY = 2

    def __init__(self, shape: ShapeLike, words: int, lanes: int = 1) -> None:
        self.words, self.lanes = words, lanes
        super().__init__(
            {
                "i": In(Burst(shape)),
                "full": Out(1),
                "address": In(bits_for(words - 1)),
                "word": Out(Shape.cast(shape).width * lanes),
                "release": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = Ram(len(self.word), 2 * self.words)

        lane = Signal(self.lanes, init=1)
        with m.If(self.i.valid):
            m.d.sync += lane.eq(lane.rotate_left(1))
        values = history(m, Value.cast(self.i.value), self.lanes - 1, "lanes", when=self.i.valid)

        # Faces claimed, written and released, modulo 4: the low bit of each is a bank.
        claimed, released = Signal(2), Signal(2)
        place = Signal(len(self.address) + 2)
        m.d.sync += [
            claimed.eq(claimed + self.i.claim),
            place.eq(place + ram.write),
            released.eq(released + self.release),
        ]
        m.d.comb += [
            self.i.free.eq(claimed ^ released != 2),
            self.full.eq(place[-2:] != released),
            ram.write.eq(self.i.valid & lane[-1]),
            ram.write_address.eq(place),
            ram.write_data.eq(Cat(reversed(values))),
            ram.read.eq(self.full),
            ram.read_address.eq(Cat(self.address, released[0])),
            self.word.eq(register(m, ram.read_data, "fetched")),
        ]
        return m
