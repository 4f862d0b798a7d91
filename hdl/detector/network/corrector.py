"""Gives an accepted hit its final score and place. Hits are few, so it works a bit at a time."""

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.geometry import Size
from haarware.hdl.detector.network.ports import HitRange
from haarware.hdl.detector.network.referee import verdict_layout
from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.pipeline import bits_for, register, signed_shape, strobes
from haarware.hdl.lib.serial import SerialProduct
from haarware.model.network import (
    MAX_NUDGE,
    MAX_OUTPUT,
    TO_NEXT_LEVEL,
    TO_PREVIOUS_LEVEL,
    Network,
)

RATIO_BITS = bits_for(TO_PREVIOUS_LEVEL)
FRACTION_BITS = 16
SAME_LEVEL = 2**FRACTION_BITS


class Corrector(wiring.Component):
    """Holds one hit or end at a time, and offers it `LATENCY` cycles after taking it."""

    # To take it, to nudge it, to scale it, and to round it.
    LATENCY = 1 + 1 + (RATIO_BITS + 1) + 1

    def __init__(self, network: Network, window: Size, hits: HitRange, classes: int) -> None:
        self.network, self.window, self.hits = network, window, hits
        super().__init__(
            {
                "i": In(stream.Signature(verdict_layout(hits, classes))),
                "o": Out(stream.Signature(hits.result)),
            }
        )

    @staticmethod
    def cost(network: Network, hits: HitRange) -> Cost:
        bits = hits.header["x"].width + 3
        moving = SerialProduct.cost(bits, RATIO_BITS) + adders(2, bits) + Cost(luts=10)
        holding = Cost(luts=30, flip_flops=hits.header.size + 40)
        return SerialProduct.cost(16, 16) + adders(1, 16) + holding + 2 * network.corrects * moving

    def elaborate(self, platform: object) -> Module:
        m, result, busy = Module(), self.o.payload, Signal()
        taking = self.i.valid & self.i.ready
        held = self.i.payload.shape()(register(m, self.i.payload.as_value(), "held", when=~busy))
        taken = strobes(m, taking, self.LATENCY - 1, "taken_at")
        m.d.comb += [
            self.i.ready.eq(~busy),
            result.end.eq(held.header.end),
            result.mark.eq(held.header.mark),
            result.class_index.eq(held.class_index),
            result.score.eq(self._score(m, held.excess, taken[1])),
        ]
        with m.If(taking):
            m.d.sync += busy.eq(1)
        with m.If(taken[-1]):
            m.d.sync += self.o.valid.eq(1)
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += [self.o.valid.eq(0), busy.eq(0)]

        level, x, y = held.header.level, held.header.x, held.header.y
        if self.network.corrects:
            dx, dy, dz = held.nudges
            up = register(m, dz > 0, "to_next_level")
            down = register(m, (dz < 0) & level.any(), "to_previous_level")
            ratio = Mux(up, TO_NEXT_LEVEL, Mux(down, TO_PREVIOUS_LEVEL, SAME_LEVEL))
            level = register(m, level + up - down, "moved_level", bits_for(self.hits.levels))
            x = self._moved(m, "x", x + dx, self.window.width, ratio, taken[2])
            y = self._moved(m, "y", y + dy, self.window.height, ratio, taken[2])
        m.d.comb += [result.level.eq(level), result.x.eq(x), result.y.eq(y)]
        return m

    def _score(self, m: Module, excess: Value, start: Value) -> Value:
        m.submodules.square = square = SerialProduct(excess.shape(), len(excess))
        m.d.comb += [square.start.eq(start), square.value.eq(excess), square.factor.eq(excess)]
        shifted, bits = square.product[:-1] >> self.network.score_shift, bits_for(MAX_OUTPUT)
        too_large = register(m, shifted[bits:].any() | shifted[:bits].all(), "too_large")
        return register(m, Mux(too_large, MAX_OUTPUT, shifted[:bits] + 1), "score", bits)

    def _moved(
        self, m: Module, name: str, nudged: Value, side: int, ratio: Value, start: Value
    ) -> Value:
        """The corner of the window that has the same centre in a level `ratio` times as large."""
        places = getattr(self.hits, name)
        ends = (2 * (places[0] - MAX_NUDGE) + side, 2 * (places[-1] + MAX_NUDGE) + side)
        centre = register(m, 2 * nudged + side, f"{name}_centre", signed_shape(*ends))
        m.submodules[f"{name}_scaling"] = scaling = SerialProduct(centre.shape(), RATIO_BITS)
        m.d.comb += [scaling.start.eq(start), scaling.value.eq(centre), scaling.factor.eq(ratio)]
        corner = ((scaling.product >> FRACTION_BITS) + (1 - side)) >> 1
        return register(m, corner, f"moved_{name}", signed(len(centre) + 1))
