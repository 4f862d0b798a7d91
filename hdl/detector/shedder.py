"""Drops the weakest windows while the core falls behind a source that cannot wait.

No score is known to be weak in advance, so the floor finds its own level. While the core is
`pressed`, each window that passes draws the floor towards its own score. The floor always sinks.
"""

from collections.abc import Callable

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.pipeline import register
from haarware.hdl.lib.words import SHED

# `pressed`: shed the weaker windows. `swamped`: shed all, so that the scan runs at full speed.
PRESSURE = data.StructLayout({"pressed": 1, "swamped": 1})

FRACTION_BITS = 4
# A window that passes closes a quarter of the gap.
RISE_SHIFT = 2
# The floor loses a sixteenth in this many cycles, which is about a line of VGA video.
SINK_CYCLES, SINK_SHIFT = 4096, 4


class Shedder(wiring.Component):
    """A stream of windows and ends, less those that are shed. It holds no word of its own.

    An end gains `SHED` in its `flags` field if any window of its frame was. Without a `score`,
    only swamping sheds. A word takes two cycles.

    A shedder `before_queue` may withdraw an offer, and keeps to its floor when no longer pressed:
    weak windows would fill the queue, and strong ones then be lost to the next swamping.
    """

    def __init__(
        self,
        layout: data.StructLayout,
        flags: str,
        score: Callable[[data.View], Value] | None,
        *,
        before_queue: bool,
    ) -> None:
        self.flags, self.score, self.before_queue = flags, score, before_queue
        super().__init__(
            {
                "pressure": In(PRESSURE),
                "i": In(stream.Signature(layout)),
                "o": Out(stream.Signature(layout)),
                "dropping": Out(1),
            }
        )

    @staticmethod
    def cost(score_bits: int) -> Cost:
        floor = adders(4, score_bits + FRACTION_BITS) + adders(1, 12) + Cost(luts=score_bits)
        return bool(score_bits) * floor + Cost(luts=10, flip_flops=5)

    def elaborate(self, platform: object) -> Module:
        m, word = Module(), self.i.payload
        pressure = PRESSURE(register(m, self.pressure.as_value(), "own_pressure"))
        passes = self.o.valid & self.o.ready
        unwanted = pressure.swamped
        if self.score:
            score = self.score(word)
            floor = self._floor(m, score, passes & ~word.end & pressure.pressed, passes & word.end)
            unwanted |= (pressure.pressed | self.before_queue) & (score < floor)

        waits = self.i.valid & ~self.i.ready
        drops = unwanted & ~word.end & (self.before_queue | ~self.o.valid)
        m.d.sync += [self.dropping.eq(waits & drops), self.o.valid.eq(waits & ~drops)]
        shed = Signal()
        m.d.sync += shed.eq(self.dropping | shed & ~(passes & word.end))
        m.d.comb += [
            self.i.ready.eq(self.dropping | passes),
            self.o.payload.eq(word),
            self.o.payload[self.flags].eq(word[self.flags] | Mux(shed, SHED, 0)),
        ]
        return m

    def _floor(self, m: Module, score: Value, rises: Value, restarts: Value) -> Value:
        floor = Signal(len(score) + FRACTION_BITS)
        cycles = Signal(range(SINK_CYCLES))
        m.d.sync += cycles.eq(cycles + 1)
        # A gap is a cycle or two old by the time it is used, but only part of it is closed.
        gap = register(m, (score << FRACTION_BITS) - floor, "gap")
        rising, sinking, restarting = Signal(), Signal(), Signal()
        m.d.sync += [
            rising.eq(rises & ~gap[-1]),
            sinking.eq(cycles == 0),
            restarting.eq(restarts),
        ]
        rise = register(m, gap[:-1] >> RISE_SHIFT, "rise")
        with m.If(restarting):
            m.d.sync += floor.eq(0)
        with m.Elif(rising):
            m.d.sync += floor.eq(floor + rise)
        with m.Elif(sinking):
            m.d.sync += floor.eq(floor - (floor >> SINK_SHIFT))
        return floor[FRACTION_BITS:]
