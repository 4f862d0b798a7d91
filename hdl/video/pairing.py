"""Two beats to a word, so that a queue of bytes fills the 18 bits of a block RAM's words.

Nearly all beats have no flag, and go in pairs. Any other goes alone, with its flags in place of a
second beat.
"""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.pipeline import register
from haarware.hdl.lib.raster import video_beat

# A line's first and last beats go alone, and perhaps one between: each wastes a beat's room.
LINE_OVERHEAD = 3


def pair_layout(size: int) -> data.StructLayout:
    return data.StructLayout({"first": 8 * size, "second": 8 * size, "is_pair": 1})


def _flags(beat: data.View) -> Cat:
    return Cat(beat.user, beat.last, beat.lost)


class Pairer(wiring.Component):
    """Takes a beat whenever `o` is ready. One with no flag waits for the next."""

    def __init__(self, size: int) -> None:
        beats, pairs = stream.Signature(video_beat(size)), stream.Signature(pair_layout(size))
        super().__init__({"i": In(beats), "o": Out(pairs)})

    def elaborate(self, platform: object) -> Module:
        m, beat, word, holding = Module(), self.i.payload, self.o.payload, Signal()
        takes = self.i.valid & self.i.ready
        held = beat.shape()(register(m, beat.as_value(), "held", when=takes))
        flagged = register(m, _flags(beat).any(), "flagged", when=takes)
        pairs = ~flagged & ~_flags(beat).any()
        m.d.comb += [
            self.i.ready.eq(self.o.ready),
            self.o.valid.eq(holding & (flagged | self.i.valid)),
            word.is_pair.eq(pairs),
            word.first.eq(held.data),
            word.second.eq(Mux(pairs, beat.data, _flags(held))),
        ]
        with m.If(self.o.ready):
            m.d.sync += holding.eq(Mux(self.i.valid, ~(holding & pairs), holding & ~flagged))
        return m


class Unpairer(wiring.Component):
    """One beat a cycle, with no register."""

    def __init__(self, size: int) -> None:
        beats, pairs = stream.Signature(video_beat(size)), stream.Signature(pair_layout(size))
        super().__init__({"i": In(pairs), "o": Out(beats)})

    def elaborate(self, platform: object) -> Module:
        m, word, beat, at_second = Module(), self.i.payload, self.o.payload, Signal()
        m.d.comb += [
            self.o.valid.eq(self.i.valid),
            self.i.ready.eq(self.o.ready & (at_second | ~word.is_pair)),
            beat.data.eq(Mux(at_second, word.second, word.first)),
            _flags(beat).eq(Mux(word.is_pair, 0, word.second)),
        ]
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += at_second.eq(word.is_pair & ~at_second)
        return m
